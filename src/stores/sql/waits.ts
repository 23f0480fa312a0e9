// Lets a transaction's callback give up its wait for the pool. No library offers that for a single
// request, so the method that hands out connections is wrapped. For other callers it works as before.
import { processWide } from '../../runtime/process-wide.js';
import { beginWait } from '../../store/connection-waits.js';

type Connection = { release(): void };
type Answer = (error: unknown, connection?: Connection, ...more: unknown[]) => void;

/** Several stores may share a pool. */
const watched = processWide('watched-pools', () => new WeakSet<object>());

function isFirstSight(pool: object): boolean {
  return !watched.has(pool) && Boolean(watched.add(pool));
}

/** For a pool of pg or mysql2. Their `query` takes its connection through the same method. */
export function watchPool(given: object): void {
  // mysql2's pool for promises is a cover over its pool for callbacks.
  const pool = Object(given).pool ?? given;
  const method = 'getConnection' in pool ? 'getConnection' : 'connect';
  if (!isFirstSight(pool)) return;
  const take = pool[method].bind(pool);

  /** What to call with the pool's answer. A connection that comes too late goes straight back. */
  function inTime(answer: Answer): Answer {
    const endWait = beginWait(answer);
    if (!endWait) return answer;
    return (error, connection, ...more) =>
      endWait() ? answer(error, connection, ...more) : connection?.release();
  }

  pool[method] = (answer?: Answer) =>
    answer
      ? take(inTime(answer))
      : new Promise((resolve, reject) => {
          const settle = inTime((error, taken) => (error ? reject(error) : resolve(taken)));
          take().then((taken: Connection) => settle(undefined, taken), settle);
        });
}

/**
 * Prisma's adapter makes its pool on first use, so the waits of a client that is already connected
 * go unseen. The pool of its MariaDB adapter has a time limit of its own.
 */
export function watchPrisma(client: object): void {
  const adapter = Object(client)._engineConfig?.adapter;
  if (adapter?.provider !== 'postgres' || !isFirstSight(adapter)) return;
  const connect = adapter.connect.bind(adapter);
  adapter.connect = async () => {
    const connected = await connect();
    const pool = connected.underlyingDriver?.();
    if ('totalCount' in Object(pool)) watchPool(pool);
    return connected;
  };
}

interface KyselyExecutor {
  provideConnection(use: (connection: unknown) => Promise<unknown>): Promise<unknown>;
}

/** Kysely keeps its pool private. */
export function watchKysely(db: object): void {
  const executor: KyselyExecutor = Object(db).getExecutor();
  if (!isFirstSight(executor)) return;
  const provide = executor.provideConnection.bind(executor);
  executor.provideConnection = (use) =>
    new Promise((resolve, reject) => {
      const endWait = beginWait(reject) ?? (() => true);
      provide(async (connection) => endWait() && use(connection))
        .finally(endWait)
        .then(resolve, reject);
    });
}
