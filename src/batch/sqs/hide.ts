import pMap from 'p-map';
import { type AwsClient, entryError, lazySqs } from '../../messaging/aws/clients.js';
import { queueUrlAt } from '../../messaging/aws/queue.js';
import type { HideMessages, HidingSender } from '../../messaging/port.js';
import type { Invocation } from '../../operation/run-attempt.js';
import { inBatches } from '../../runtime/batches.js';
import { within } from '../../runtime/environment.js';
import type { DelayedMessage } from './visibility.js';

/** The first call may also load the SQS client, which is slow on a small function. */
const HIDE_LIMIT_MS = 5000;
const ENTRIES_PER_REQUEST = 10;
const REQUESTS_AT_ONCE = 25;

/** Hides with the user's client, or else with the store's sender if that can, or else with the SDK. */
export function hider(
  client: AwsClient | undefined,
): (messages: readonly DelayedMessage[], invocation: Invocation) => Promise<void> {
  const withSdk = sdkHide(client);
  return (messages, invocation) => {
    const sender: Partial<HidingSender> | undefined = invocation.storeClient.store.sender;
    return hide(messages, (!client && sender?.hideSqsMessages) || withSdk, invocation);
  };
}

/** Best effort: a message that is not hidden comes back after the queue's visibility timeout. */
async function hide(
  messages: readonly DelayedMessage[],
  hideMessages: HideMessages,
  { storeClient, env, definition }: Invocation,
): Promise<void> {
  const [first] = messages;
  if (!first) return;
  // A batch comes from one queue.
  const queueArn = first.eventSourceARN ?? '';
  const report = (error: unknown): void =>
    storeClient.emit({ type: 'hide-failed', operation: definition.name, error });

  async function hideChunk(chunk: readonly DelayedMessage[], signal: AbortSignal): Promise<void> {
    const entries = chunk.map(({ receiptHandle, seconds }, index) => ({
      Id: String(index),
      ReceiptHandle: receiptHandle,
      VisibilityTimeout: seconds,
    }));
    const { Failed = [] } = await hideMessages(queueArn, entries, signal);
    if (Failed[0]) throw entryError(Failed[0].Code);
  }

  await within(env, storeClient.budgetMs(HIDE_LIMIT_MS), async (signal) => {
    if (env.hide) return env.hide(messages);
    const chunks = inBatches(messages, { maxCount: ENTRIES_PER_REQUEST });
    await pMap(chunks, (chunk) => hideChunk(chunk, signal).catch(report), {
      concurrency: REQUESTS_AT_ONCE,
      signal,
    });
  }).catch(report);
}

function sdkHide(given: AwsClient | undefined): HideMessages {
  const loadSqs = lazySqs(given);
  return async (queueArn, Entries, abortSignal) => {
    const { client, ChangeMessageVisibilityBatchCommand } = await loadSqs();
    const input = { QueueUrl: await queueUrlOf(queueArn), Entries };
    return client.send(new ChangeMessageVisibilityBatchCommand(input), { abortSignal });
  };
}

const endpointsByRegion = new Map<string, URL>();

/** The domain differs between partitions, and the SDK knows them all. This makes no request. */
export async function queueUrlOf(arn: string): Promise<string> {
  const { SQSClient } = await import('@aws-sdk/client-sqs');
  const [, , , region = ''] = arn.split(':');
  // A client that the user gave need only have `send`, so it cannot be asked.
  const endpoint =
    endpointsByRegion.get(region) ??
    new SQSClient({ region }).config.endpointProvider({ Region: region }).url;
  endpointsByRegion.set(region, endpoint);
  return queueUrlAt(endpoint, arn);
}
