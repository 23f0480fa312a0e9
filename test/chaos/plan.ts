// The messages and the faults of a run. They follow from the seed, and know of no library.
import { hash } from 'node:crypto';

export interface Order {
  readonly orderId: string;
  readonly amountCents: number;
}

/**
 * - `claim`: the first DynamoDB call of an invocation that holds the order.
 * - `write`: an invocation's first conditional write, for a process that reads before it.
 * - `provider`: the call to the provider about the order.
 * - `report`: that process's next DynamoDB call after the provider has answered.
 * - `anytime`: `delayMs` after the first of these, whatever the process is doing.
 */
export type Moment = 'claim' | 'write' | 'provider' | 'report' | 'anytime';

/**
 * - `kill-before`, `kill-after`: SIGKILL, before the service hears the call or after it has acted.
 * - `pause`: SIGSTOP, and SIGCONT after `delayMs`.
 * - `freeze`: SIGSTOP, until the invocation's timeout kills the process.
 * - `drop-request`, `drop-reply`: the connection is cut.
 * - `blackout`: every DynamoDB reply is dropped until the invocation ends, which defeats retries.
 */
export type Action =
  'kill-before' | 'kill-after' | 'pause' | 'freeze' | 'drop-request' | 'drop-reply' | 'blackout';

export interface Fault {
  readonly moment: Moment;
  readonly action: Action;
  readonly delayMs: number;
}

export interface Plan {
  readonly orders: readonly Order[];
  /** Each order three times, in the order of sending. */
  readonly messages: readonly Order[];
  /** By order id. Tied to orders and not to the clock, so that a faster library meets as many. */
  readonly faults: ReadonlyMap<string, Fault>;
}

const ORDERS_PER_FAULT = 25;
const MAX_PAUSE_MS = 1500;
const MAX_ANYTIME_MS = 60;
/** How many orders later a copy may come: often in the same batch, racing it, or long after. */
const COPY_SPREADS = [0, 12, 400];

const ON_ANY_CALL: Action[] = [
  'kill-before',
  'kill-after',
  'pause',
  'freeze',
  'drop-request',
  'drop-reply',
];
const kinds = (moment: Moment, actions: Action[]) => actions.map((action) => ({ moment, action }));
export const FAULT_KINDS = [
  ...kinds('claim', [...ON_ANY_CALL, 'blackout']),
  ...kinds('provider', ON_ANY_CALL),
  ...kinds('report', [...ON_ANY_CALL, 'blackout']),
  ...kinds('anytime', ['kill-after']),
];

export function planOf(operations: number, seed: number): Plan {
  let draws = 0;
  const random = () => hash('sha256', `${seed}:${draws++}`, 'buffer').readUInt32BE() / 2 ** 32;
  const sortedBy = <T>(entries: [number, T][]) =>
    entries.sort(([a], [b]) => a - b).map(([, item]) => item);

  const orders = Array.from({ length: operations }, (_, index) => ({
    orderId: `order-${index + 1}`,
    amountCents: 100 + Math.floor(random() * 9900),
  }));
  const messages = sortedBy(
    orders.flatMap((order, index) =>
      COPY_SPREADS.map((spread): [number, Order] => [index + random() * spread, order]),
    ),
  );
  // The kinds take turns, so that even a short run has them all.
  const victims = sortedBy(orders.map((order): [number, Order] => [random(), order]))
    .slice(0, Math.max(FAULT_KINDS.length, Math.floor(operations / ORDERS_PER_FAULT)))
    .map(({ orderId }, index): [string, Fault] => {
      const kind = FAULT_KINDS[index % FAULT_KINDS.length];
      const maxDelayMs = kind.moment === 'anytime' ? MAX_ANYTIME_MS : MAX_PAUSE_MS;
      return [orderId, { ...kind, delayMs: Math.floor(random() * maxDelayMs) }];
    });
  return { orders, messages, faults: new Map(victims) };
}

const RECONCILER_FAULTS = [
  ...kinds('provider', ['kill-after', 'drop-reply']),
  ...kinds('report', ['kill-after', 'kill-before', 'drop-reply', 'pause']),
];
/** With faults much closer together, no pass would finish. */
const LOOKUPS_PER_FAULT = 40;

/** The fault that meets the reconciler's nth question to the provider, counted from 0. */
export function reconcilerFault(lookup: number): Fault | undefined {
  if (lookup % LOOKUPS_PER_FAULT !== 0) return undefined;
  const kind = RECONCILER_FAULTS[(lookup / LOOKUPS_PER_FAULT) % RECONCILER_FAULTS.length];
  return { ...kind, delayMs: MAX_PAUSE_MS };
}
