import { inBatches } from '../../runtime/batches.js';
import type { Envelope, Sender } from '../port.js';
import type { PutEvents } from './clients.js';
import { putEvents } from './event-bridge.js';
import { type SendMessageBatch, sendToQueue } from './queue.js';

/** The one action of each service that a sender calls. */
interface Services {
  readonly sendMessageBatch: SendMessageBatch;
  readonly putEvents: PutEvents;
}

/** Both services take ten entries and about 1 MB in one request. */
const REQUEST_LIMITS = {
  maxCount: 10,
  size: { maxBytes: 950_000, bytesOf: (each: Envelope) => Buffer.byteLength(JSON.stringify(each)) },
};

/** Sends to all destinations at once, and to each in order. */
export function batchingSender(services: Services): Sender {
  async function sendBatch(
    queueUrl: string | undefined,
    batch: Envelope[],
    signal?: AbortSignal,
  ): Promise<(Error | undefined)[]> {
    try {
      return queueUrl === undefined
        ? await putEvents(services.putEvents, batch, signal)
        : await sendToQueue(services.sendMessageBatch, queueUrl, batch, signal);
    } catch (error) {
      return batch.map(() => error as Error);
    }
  }

  return {
    async send(envelopes, { signal } = {}) {
      const errors = new Map<Envelope, Error | undefined>();
      const destinations = [...new Set(envelopes.map(queueUrlOf))].map(async (queueUrl) => {
        const own = envelopes.filter((envelope) => queueUrlOf(envelope) === queueUrl);
        for (const batch of inBatches(own, REQUEST_LIMITS)) {
          const results = await sendBatch(queueUrl, batch, signal);
          for (const [index, envelope] of batch.entries()) errors.set(envelope, results[index]);
        }
      });
      await Promise.all(destinations);
      return envelopes.map((envelope) => errors.get(envelope));
    },
  };
}

function queueUrlOf({ message }: Envelope): string | undefined {
  return 'queueUrl' in message ? message.queueUrl : undefined;
}
