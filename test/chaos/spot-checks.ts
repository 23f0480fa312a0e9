import type { Store } from 'semel';
import { spotCheckFor } from '../../src/core/spot-check.js';
import { twoStepOrder } from './handlers/two-steps.js';
import type { Order } from './plan.js';

export interface SpotChecks {
  /** Checks in which `verify` answered for every step. */
  readonly answered: number;
  /** Ids of orders that a check has listed. The ledger has them all, so each is a false alarm. */
  readonly flagged: string[];
}

/** Reads from the table what came of the spot checks of a `--steps` run. */
export async function spotChecksIn(store: Store, orders: readonly Order[]): Promise<SpotChecks> {
  const operation = twoStepOrder(store);
  const flagged: string[] = [];
  let answered = 0;
  for (const { orderId } of orders) {
    const record = await store.get(operation.idFor({ scope: 'sqs', key: orderId }));
    if (record?.state !== 'completed') continue;
    if (record.concern === 'effect-differs') flagged.push(orderId);
    const { id } = spotCheckFor(record, { nowMs: 0, revision: '', by: '' });
    if ((await store.get(id))?.state === 'completed') answered++;
  }
  return { answered, flagged };
}
