import type { SQSRecord } from 'aws-lambda';
import { checkOptions } from '../../checks/options.js';
import {
  definitionOf,
  type IdentifiedRequest,
  identifyRequest,
  type RequestReader,
} from '../../operation/run-attempt.js';
import type { AnyOperation } from '../../operation/types.js';
import { ownedByFunction } from '../function-owner.js';
import type { Consumer } from '../source.js';
import { contentOf, stampedContentOf } from './content.js';
import { isS3TestEvent, messageIdKey } from './keys.js';
import { SQS_RULES, type SqsOptions } from './options.js';
import { sqsSource } from './source.js';

const DEFAULT_SCOPE = 'sqs';

/** What `sqsHandler` and `idempotentSqs` share. `where` names the one that was called, for errors. */
export function sqsConsumer(
  where: string,
  operation: AnyOperation,
  options: SqsOptions,
): Consumer<SQSRecord> {
  const definition = definitionOf(operation, where);
  checkOptions(where, options, SQS_RULES);
  const reader = readerOf(options);
  return {
    definition,
    options,
    source: sqsSource(options),
    identify(record, { context }) {
      const own = ownedByFunction(reader, options, context);
      return identifyMessage(definition.name, own, record).catch((error: unknown) => {
        if (isS3TestEvent(record)) return undefined;
        throw error;
      });
    },
  };
}

export function readerOf(options: SqsOptions): RequestReader<SQSRecord> {
  const { key, scope = DEFAULT_SCOPE, fingerprint, subject } = options;
  return { key, scope, fingerprint, subject, content };
}

export function identifyMessage(
  operationName: string,
  reader: RequestReader<SQSRecord>,
  delivered: SQSRecord,
): Promise<IdentifiedRequest> {
  // The user's functions see the first `messageId`, so that a key made from it survives a redrive.
  const record = { ...delivered, messageId: messageIdKey(delivered) };
  return identifyRequest(operationName, record, reader);
}

function content(record: SQSRecord): { payload: unknown; formerPayload: unknown } {
  return { payload: contentOf(record), formerPayload: stampedContentOf(record) };
}
