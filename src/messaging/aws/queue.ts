import type { SendMessageBatchRequest, SendMessageBatchResult } from '@aws-sdk/client-sqs';
import type { QueueMessage } from '../../core/record.js';
import { MESSAGE_ID_FIELD } from '../messages.js';
import { attributesWithParent } from '../parent-id.js';
import type { Envelope } from '../port.js';
import { entryError } from './clients.js';

export type SendMessageBatch = (
  input: SendMessageBatchRequest,
  signal: AbortSignal | undefined,
) => Promise<Partial<SendMessageBatchResult>>;

export async function sendToQueue(
  sendMessageBatch: SendMessageBatch,
  QueueUrl: string,
  batch: readonly Envelope[],
  signal: AbortSignal | undefined,
): Promise<(Error | undefined)[]> {
  const fifo = QueueUrl.endsWith('.fifo');
  const Entries = batch.map(({ id, deduplicationId, parentId, message }, index) => {
    const { body, groupId, attributes } = message as QueueMessage;
    const named = Object.entries({
      ...attributesWithParent(attributes, parentId),
      [MESSAGE_ID_FIELD]: id,
    });
    return {
      Id: String(index),
      MessageBody: body,
      MessageAttributes: Object.fromEntries(
        named.map(([name, StringValue]) => [name, { DataType: 'String', StringValue }]),
      ),
      MessageGroupId: groupId ?? (fifo ? id : undefined),
      MessageDeduplicationId: fifo ? deduplicationId : undefined,
    };
  });
  const { Successful = [], Failed = [] } = await sendMessageBatch({ QueueUrl, Entries }, signal);
  return Entries.map(({ Id }) =>
    Successful.some((entry) => entry.Id === Id)
      ? undefined
      : entryError(Failed.find((entry) => entry.Id === Id)?.Code),
  );
}

export function queueUrlAt({ origin }: URL, queueArn: string): string {
  const [, , , , account, name] = queueArn.split(':');
  return `${origin}/${account}/${name}`;
}
