import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { SQSRecord } from 'aws-lambda';
import type { Admin } from '../../admin/admin.js';
import { valueAt } from '../../admin/filter.js';
import type { Addressee } from '../../admin/redrive-check.js';
import { identifyMessage, readerOf } from '../../batch/sqs/consumer.js';
import { members, parsed, published } from '../../batch/sqs/envelopes.js';
import {
  attributeKey,
  eventBridgeKey,
  messageIdKey,
  outboxKey,
  s3Key,
  snsKey,
} from '../../batch/sqs/keys.js';
import { SQS_RULES, type SqsOptions } from '../../batch/sqs/options.js';
import { checkOptions } from '../../checks/options.js';
import { invalidInput } from '../../core/errors.js';
import { isOperationId } from '../../core/identity.js';
import { sentence } from '../../core/sentence.js';
import { messageOf } from '../terminal.js';
import { named } from '../values.js';
import { suggester } from './suggest.js';

export interface LocateOptions {
  readonly operation?: string;
  readonly keyFrom?: string;
  readonly scope?: string;
  readonly scopeFrom?: string;
  readonly module?: string;
  readonly ignorePayload?: boolean;
}

/** Throws, with the reason, for a message whose operation it cannot tell. */
export type Locate = (record: SQSRecord) => Addressee | Promise<Addressee>;

const NAME_OPERATION = "Add --operation, with the name of the consumer's operation.";

type Selector = (record: SQSRecord) => string;

const SELECTORS: Record<string, Selector> = {
  'message-id': messageIdKey,
  outbox: outboxKey,
  sns: snsKey,
  eventbridge: eventBridgeKey,
  s3: s3Key,
};

/** Reads keys with the consumer's own code, so that the two cannot disagree. */
export async function locator(options: LocateOptions, admin: Admin): Promise<Locate> {
  const { operation, keyFrom, scope, scopeFrom, module, ignorePayload } = options;
  if ((operation ?? keyFrom ?? scope ?? scopeFrom ?? module) === undefined) return locateJob;
  if (operation === undefined) throw invalidInput(NAME_OPERATION);
  const scoped = scopeFrom === undefined ? scope : selectorOf(scopeFrom);
  const keyedBy = (source: string): SqsOptions => ({
    key: selectorOf(source),
    ...(scoped !== undefined && { scope: scoped }),
  });
  const read = async (consumer: SqsOptions, record: SQSRecord): Promise<Addressee> => {
    const { identity } = await identifyMessage(operation, readerOf(consumer), record);
    const { id, fingerprint, formerFingerprint } = identity;
    return { operationId: id, ...(!ignorePayload && { fingerprint, formerFingerprint }) };
  };
  const given = keyFrom === undefined ? undefined : keyedBy(keyFrom);
  const consumer = module === undefined ? given : await load(module);
  if (consumer) return (record) => read(consumer, record);
  const suggest = suggester(admin, Object.keys(SELECTORS), (source, record) =>
    read(keyedBy(source), record),
  );
  return async (record) => {
    throw invalidInput(sentence`${await suggest(record)}`);
  };
}

function locateJob({ body }: SQSRecord): Addressee {
  const { operation, operationId, ...others } = members(parsed(body));
  // A message of the user's may quote the id of the operation that sent it.
  const isJob = typeof operation === 'string' && Object.keys(others).length === 0;
  if (isJob && isOperationId(operationId)) return { operationId, job: true };
  throw invalidInput(`It is not a job. ${NAME_OPERATION}`);
}

function selectorOf(source: string): Selector {
  const plain = SELECTORS[named(Object.keys(SELECTORS), source) ?? ''];
  if (plain) return plain;
  const [, kind, name = ''] = /^(attribute|body)\s*[:.=]\s*(\S.*)$/i.exec(source) ?? [];
  if (kind === undefined) {
    throw invalidInput(
      sentence`"${source}" is not one of body:PATH, attribute:NAME, ${Object.keys(SELECTORS).join(', ')}.`,
    );
  }
  if (kind.toLowerCase() === 'attribute') return attributeKey(name);
  const path = name
    .replace(/^\$\./, '')
    .replace(/\[(\d+)\]/g, '.$1')
    .replace(/^\./, '');
  // `identify` refuses a value that is no key.
  return ({ body }) => (valueAt(parsed(body), path) ?? valueAt(published(body), path)) as string;
}

async function load(file: string): Promise<SqsOptions> {
  const loaded = await import(pathToFileURL(resolve(file)).href).catch((cause: unknown) => {
    throw invalidInput(sentence`The module cannot be loaded (${messageOf(cause)}).`);
  });
  checkOptions("The module's default export", loaded.default, SQS_RULES);
  return loaded.default;
}
