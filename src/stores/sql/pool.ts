import { executeAll, type SqlDatabase, type SqlSession, type Statement } from './database.js';
import { lendConnection } from './handles.js';

/** What differs between pg's pool and mysql2's. */
export interface PoolDriver<TConnection> {
  take(): Promise<TConnection>;
  /** A connection that is not fit for use is closed, which also rolls its transaction back. */
  giveBack(connection: TConnection, isFit: boolean): void;
  sessionOn(connection: TConnection, isInTransaction: boolean): SqlSession;
  readonly begin: readonly Statement[];
  readonly commit: readonly Statement[];
  readonly rollback: readonly Statement[];
  /** Whether a statement that failed in this way has left its connection usable. */
  isHarmless(error: unknown): boolean;
  close(): Promise<void>;
}

/** A driver's pool as a database. A connection that stops answering is closed, never reused. */
export function poolDatabase<TConnection>(
  driver: PoolDriver<TConnection>,
): SqlDatabase<TConnection> {
  async function borrow<T>(
    signal: AbortSignal | undefined,
    use: (connection: TConnection, keep: () => void) => Promise<T>,
  ): Promise<T> {
    const connection = await driver.take();
    let isFit = true;
    let isBorrowed = true;
    const giveBack = (): void => {
      if (isBorrowed) driver.giveBack(connection, isFit);
      isBorrowed = false;
    };
    try {
      signal?.throwIfAborted();
      isFit = false;
      signal?.addEventListener('abort', giveBack);
      const result = await use(connection, () => {
        isFit = true;
      });
      isFit = true;
      return result;
    } finally {
      signal?.removeEventListener('abort', giveBack);
      giveBack();
    }
  }

  function alone<T>(
    signal: AbortSignal | undefined,
    run: (session: SqlSession) => Promise<T>,
  ): Promise<T> {
    return borrow(signal, (connection, keep) =>
      run(driver.sessionOn(connection, false)).catch((error: unknown) => {
        if (driver.isHarmless(error)) keep();
        throw error;
      }),
    );
  }

  return {
    session: ({ signal }) => ({
      rows: (statement) => alone(signal, (session) => session.rows(statement)),
      execute: (statement) => alone(signal, (session) => session.execute(statement)),
    }),
    transaction: (work, { signal }) =>
      borrow(signal, async (connection, keep) => {
        const session = driver.sessionOn(connection, true);
        await executeAll(session, driver.begin);
        const result = await work(connection, session).catch(async (error: unknown) => {
          await executeAll(session, driver.rollback).then(keep, () => {});
          throw error;
        });
        await executeAll(session, driver.commit);
        return result;
      }),
    lend: lendConnection,
    close: () => driver.close(),
  };
}
