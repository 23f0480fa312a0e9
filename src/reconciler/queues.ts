import type { Lane, OperationRecord } from '../core/record.js';
import { SPOT_CHECK } from '../core/spot-check.js';
import { Gate } from './gate.js';
import type { Pass } from './pass.js';
import { isLarge } from './reader.js';
import { ownerOf } from './services.js';

/** Records of one operation in hand at first. Each that ends well makes room for one more. */
const FIRST_WIDTH = 10;

/** Works on one record, and says whether that went well. It must not reject. */
export type Work = (
  id: string,
  read: () => Promise<OperationRecord | undefined>,
) => Promise<boolean>;

/**
 * One queue for each operation, so that a slow one delays only itself. A record that has to wait
 * is let go and read again, so a long queue holds only ids. Large records go one at a time.
 */
export class OperationQueues {
  readonly #pass: Pass;
  readonly #gates = new Map<string, Gate>();
  readonly #unfinished = new Set<Promise<void>>();

  constructor(pass: Pass) {
    this.#pass = pass;
  }

  add(lane: Lane, record: OperationRecord, work: Work): void {
    const large = isLarge(record);
    const maxWidth = large ? 1 : this.#pass.concurrency;
    // Spot checks are many and can wait, so they must not stand before unfinished work.
    const isSpotCheck = record.operation === SPOT_CHECK;
    const name = JSON.stringify([lane, ownerOf(record), large, isSpotCheck]);
    const gate = this.#gates.get(name) ?? new Gate(Math.min(FIRST_WIDTH, maxWidth));
    this.#gates.set(name, gate);
    this.#start(gate, maxWidth, record.id, gate.isOpen ? record : undefined, work);
  }

  async drain(): Promise<void> {
    await Promise.all(this.#unfinished);
  }

  #start(
    gate: Gate,
    maxWidth: number,
    id: string,
    inHand: OperationRecord | undefined,
    work: Work,
  ): void {
    const done: Promise<void> = gate
      .run(async () => {
        const wentWell = await work(
          id,
          async () => inHand ?? this.#pass.storeClient.get(id, { withoutPayload: true }),
        );
        if (wentWell) gate.width = Math.min(gate.width + 1, maxWidth);
      })
      .then(() => void this.#unfinished.delete(done));
    this.#unfinished.add(done);
  }
}
