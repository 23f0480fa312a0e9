import type { OperationRecord } from '../core/record.js';
import type { StoreClient } from '../store/client.js';
import { Gate } from './gate.js';

export const MAX_READS_AT_ONCE = 8;
const LARGE_LENGTH = 256 * 1024;

/** The characters in those parts of a record whose size the user decides. */
export function lengthOf({ delivery, outcome, steps = {} }: OperationRecord): number {
  const message = delivery?.message;
  return [
    delivery?.payloadJson,
    message && 'body' in message ? message.body : undefined,
    outcome?.resultJson,
    ...Object.values(steps).map((step) => step.resultJson),
  ].reduce((sum, text) => sum + (text?.length ?? 0), 0);
}

export function isLarge(record: OperationRecord): boolean {
  return lengthOf(record) > LARGE_LENGTH;
}

/**
 * Reads the records of one pass. The index does not tell their sizes, so it reads one at a time
 * at first and after each large one, and one more at once for each that is not large. It leaves
 * out a job's payload where the store can.
 */
export class Reader {
  readonly #storeClient: StoreClient;
  readonly #gate = new Gate(1);

  constructor(storeClient: StoreClient) {
    this.#storeClient = storeClient;
  }

  get(id: string): Promise<OperationRecord | undefined> {
    const gate = this.#gate;
    return gate.run(async () => {
      const record = await this.#storeClient.get(id, { withoutPayload: true }).finally(() => {
        gate.width = Math.min(gate.width + 1, MAX_READS_AT_ONCE);
      });
      if (record && isLarge(record)) gate.width = 1;
      return record;
    });
  }
}
