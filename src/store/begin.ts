import { within } from '../runtime/environment.js';
import type { StoreClient } from './client.js';
import type { TransactionRecords } from './port.js';

/** How long Semel's own statements and the COMMIT may take. They may queue behind a FIFO group. */
const END_LIMIT_MS = 20_000;

/** A transaction that has begun. It must be ended in one of the two ways. */
export interface Begun {
  readonly tx: unknown;
  /** Runs `last` in the transaction, and commits. If this rejects, the commit may still land. */
  commitAfter(last: (inside: StoreClient) => Promise<void>): Promise<void>;
  /** Never rejects. */
  rollBack(reason: unknown): Promise<void>;
  /** Once it has ended: whether the database failed, and not the data or the user's code. */
  readonly isFault: boolean;
  /** Whether the user's statements may have committed by themselves. */
  readonly mayHaveCommitted: boolean;
}

/** Begins a transaction. Nothing has run in it yet, so this much is retried like any store call. */
export function begin(
  storeClient: StoreClient,
  untilMs: number | undefined,
  isUnclaimed: boolean,
): Promise<Begun> {
  return storeClient.call((signal) => beginOnce(storeClient, signal, isUnclaimed), untilMs);
}

function beginOnce(
  storeClient: StoreClient,
  beginSignal: AbortSignal,
  isUnclaimed: boolean,
): Promise<Begun> {
  const { store, env } = storeClient;
  const controller = new AbortController();
  const { signal } = controller;
  const abandonWith = (source: AbortSignal): void =>
    source.addEventListener('abort', () => controller.abort(source.reason));
  abandonWith(beginSignal);
  let isFault = false;
  const onFault = (): void => {
    isFault = true;
  };
  let mayHaveCommitted = false;
  const onDoubt = (isInDoubt: boolean): void => {
    mayHaveCommitted = isInDoubt;
  };

  return new Promise((resolve, reject) => {
    async function holdOpen(tx: unknown, records: TransactionRecords): Promise<void> {
      signal.throwIfAborted();
      return new Promise((release) => {
        const end = (last: () => Promise<void>): Promise<void> =>
          within(env, storeClient.budgetMs(END_LIMIT_MS), (endSignal) => {
            abandonWith(endSignal);
            release(last());
            return ended;
          });
        resolve({
          tx,
          commitAfter: (last) =>
            end(async () => {
              await last(storeClient.inside(records, signal)).catch((error: unknown) => {
                onFault();
                throw error;
              });
              signal.throwIfAborted();
            }),
          rollBack: (reason) => end(() => Promise.reject(reason)).catch(() => {}),
          get isFault() {
            return isFault || signal.aborted;
          },
          get mayHaveCommitted() {
            return mayHaveCommitted;
          },
        });
      });
    }
    const ended = store.transaction?.(holdOpen, { signal, onFault, onDoubt, isUnclaimed });
    ended?.catch(reject);
  });
}
