// A transaction's callback that uses the pool may be waiting for the connection that it holds itself.
// To time the callback out would not do: the rollback frees that connection, so the waiting statement
// would commit alone, and again with each retry. It is the wait that has to be given up.
import { AsyncLocalStorage } from '../core/builtins.js';
import { invalidUse } from '../core/errors.js';
import { processWide } from '../runtime/process-wide.js';

const STARVED =
  'attempt.transaction: the callback waited in vain for a second connection of the pool, and was rolled back. Run every statement on tx, and steps before the transaction.';

/** Starts the time limit of one wait, and returns a function that cancels it. */
type Limit = (onExpiry: () => void) => () => void;

const limits = processWide('connection-waits', () => new AsyncLocalStorage<Limit>());

/** Runs a transaction's callback. It fails if a wait was given up, even one whose error it caught. */
export async function limitingWaits<T>(limit: Limit, work: () => T): Promise<T> {
  let isRunning = true;
  let isStarved = false;
  const waits = new Set<() => void>();
  // All go at once, or the rest would get the connection after the rollback.
  function giveUpAll(): void {
    // A statement that nobody awaited gets its connection once the transaction has ended.
    if (!isRunning) return;
    isStarved = true;
    for (const giveUp of waits) giveUp();
    waits.clear();
  }
  const whileRunning: Limit = (giveUp) => {
    waits.add(giveUp);
    if (isStarved) queueMicrotask(giveUpAll);
    const cancel = limit(giveUpAll);
    return () => {
      waits.delete(giveUp);
      cancel();
    };
  };
  try {
    const result = await limits.run(whileRunning, work);
    if (!isStarved) return result;
  } catch (error) {
    if (!isStarved) throw error;
  } finally {
    isRunning = false;
  }
  throw invalidUse(STARVED);
}

/**
 * For a store to call as a wait for a connection begins. Outside a transaction's callback it returns
 * nothing. Inside, it returns a function to call when the pool answers, which tells whether the
 * connection is still wanted.
 */
export function beginWait(fail: (error: Error) => void): (() => boolean) | undefined {
  let isWanted = true;
  const cancel = limits.getStore()?.(() => {
    isWanted = false;
    // A plain error, so that store calls which merely share a batch with the callback's are retried.
    fail(new Error(STARVED));
  });
  if (!cancel) return undefined;
  return () => {
    cancel();
    return isWanted;
  };
}
