import type { SQSEvent, SQSRecord } from 'aws-lambda';
import { invalidUse } from '../../core/errors.js';
import { refuseDurable } from '../../runtime/context.js';
import type { Source } from '../source.js';
import { hider } from './hide.js';
import type { QueueOptions } from './options.js';
import { checkPartialResponses, partialResponse } from './partial-batch.js';
import { delaysOf } from './visibility.js';

export function sqsSource({ client, reportBatchItemFailures }: QueueOptions): Source<SQSRecord> {
  const hide = hider(client);
  return {
    recordsOf,
    idOf: (record) => record.messageId,
    groupOf: fifoGroupOf,
    scheduleRetries: (unfinished, invocation) =>
      hide(delaysOf(unfinished, invocation.env), invocation),
    respond(unfinished, records) {
      const response = partialResponse(unfinished);
      checkPartialResponses(response, records, reportBatchItemFailures);
      return response;
    },
  };
}

/** Messages of a standard queue can carry a group id too, but have no order. */
export function fifoGroupOf(record: SQSRecord): string | undefined {
  return record.eventSourceARN?.endsWith('.fifo')
    ? (record.attributes?.MessageGroupId ?? '')
    : undefined;
}

function recordsOf(event: unknown): SQSRecord[] {
  const records: unknown = (event as SQSEvent | undefined)?.Records;
  if (Array.isArray(records) && records.every((record) => typeof record?.messageId === 'string'))
    return records;
  refuseDurable(event);
  throw invalidUse('The event is not an SQS batch. Use semel/http for requests, or operation.run.');
}
