import pMap from 'p-map';
import { entryError, type Sqs } from '../../messaging/aws/clients.js';
import type { Invocation } from '../../operation/run-attempt.js';
import { within } from '../../runtime/environment.js';
import type { DelayedMessage } from './visibility.js';

/** The first call also loads the SQS client, which is slow on a small function. */
const HIDE_LIMIT_MS = 5000;
const ENTRIES_PER_REQUEST = 10;
const REQUESTS_AT_ONCE = 25;

/** Best effort: a message that is not hidden comes back after the queue's visibility timeout. */
export async function hide(
  messages: readonly DelayedMessage[],
  loadSqs: () => Promise<Sqs>,
  { storeClient, env, definition }: Invocation,
): Promise<void> {
  const [first] = messages;
  if (!first) return;
  const report = (error: unknown): void =>
    storeClient.emit({ type: 'hide-failed', operation: definition.name, error });
  await within(env, storeClient.budgetMs(HIDE_LIMIT_MS), async (signal) => {
    if (env.hide) return env.hide(messages);
    const sqs = await loadSqs();
    // A batch comes from one queue.
    const queueUrl = await queueUrlOf(first.eventSourceARN ?? '');
    await pMap(
      chunksOf(messages),
      (chunk) => hideChunk(sqs, queueUrl, chunk, signal).catch(report),
      {
        concurrency: REQUESTS_AT_ONCE,
        signal,
      },
    );
  }).catch(report);
}

function* chunksOf(messages: readonly DelayedMessage[]): Generator<DelayedMessage[]> {
  for (let from = 0; from < messages.length; from += ENTRIES_PER_REQUEST)
    yield messages.slice(from, from + ENTRIES_PER_REQUEST);
}

async function hideChunk(
  { client, ChangeMessageVisibilityBatchCommand }: Sqs,
  QueueUrl: string,
  chunk: readonly DelayedMessage[],
  abortSignal: AbortSignal,
): Promise<void> {
  const Entries = chunk.map(({ receiptHandle, seconds }, index) => ({
    Id: String(index),
    ReceiptHandle: receiptHandle,
    VisibilityTimeout: seconds,
  }));
  const command = new ChangeMessageVisibilityBatchCommand({ QueueUrl, Entries });
  const { Failed = [] } = await client.send(command, { abortSignal });
  if (Failed[0]) throw entryError(Failed[0].Code);
}

const endpointsByRegion = new Map<string, URL>();

/** The domain differs between partitions, and the SDK knows them all. This makes no request. */
export async function queueUrlOf(arn: string): Promise<string> {
  const [, , , region = '', account, name] = arn.split(':');
  let endpoint = endpointsByRegion.get(region);
  if (!endpoint) {
    // A client that the user gave need only have `send`, so it cannot be asked.
    const { SQSClient } = await import('@aws-sdk/client-sqs');
    endpoint = new SQSClient({ region }).config.endpointProvider({ Region: region }).url;
    endpointsByRegion.set(region, endpoint);
  }
  return `${endpoint.origin}/${account}/${name}`;
}
