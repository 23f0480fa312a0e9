import { hash } from '../../../core/builtins.js';
import { hasMethods, plain, type SqlDatabase, type Statement } from '../database.js';
import { isNameRefused, isRefusal, isServerFault } from '../errors.js';
import { type PoolDriver, poolDatabase } from '../pool.js';
import { watchPool } from '../waits.js';

interface PgResult {
  rows: unknown[];
  rowCount: number | null;
}

/** What Semel uses of pg's `PoolClient`. */
export interface PgClient {
  query(query: { text: string; values: unknown[]; name?: string }): Promise<PgResult>;
  release(destroy?: boolean): void;
  on(event: 'error', listener: () => void): unknown;
  off(event: 'error', listener: () => void): unknown;
}

/** What Semel uses of pg's `Pool`. */
export interface PgPool<TClient> {
  readonly totalCount: number;
  connect(): Promise<TClient>;
  /** Unused. TypeScript infers `TClient` only if both of pg's overloads are listed. */
  connect(callback: never): void;
  on(event: 'error', listener: () => void): unknown;
  listenerCount(event: 'error'): number;
  end(): Promise<void>;
}

export function isPgPool(value: unknown): value is PgPool<PgClient> {
  return hasMethods(value, 'connect', 'on') && 'totalCount' in Object(value);
}

/** pg also emits a lost connection as an event, which ends the process if nothing listens. */
function ignoreError(): void {}

export function pgDatabase(pool: PgPool<PgClient>): SqlDatabase<PgClient> {
  if (pool.listenerCount('error') === 0) pool.on('error', ignoreError);
  watchPool(pool);
  let keepsNames = true;

  /**
   * The server keeps the plan of a statement that has a name. Some poolers lose names, or pass them
   * to other clients, so a name stands for one text everywhere, and the first refusal ends their use.
   */
  async function query(
    client: PgClient,
    statement: Statement,
    mayName: boolean,
  ): Promise<PgResult> {
    const unnamed = { text: statement.text, values: [...statement.values] };
    if (!mayName || !keepsNames || !statement.isFrequent) return client.query(unnamed);
    try {
      return await client.query({
        ...unnamed,
        name: `semel_${hash('sha256', unnamed.text, 'base64url')}`,
      });
    } catch (error) {
      if (!isNameRefused(error)) throw error;
      keepsNames = false;
      return client.query(unnamed).catch((again: unknown) => {
        // PgBouncer gives the same code when it closes a connection, and only that error says why.
        throw isServerFault(again) || isRefusal(again) ? again : error;
      });
    }
  }

  const driver: PoolDriver<PgClient> = {
    async take() {
      const client = await pool.connect();
      client.on('error', ignoreError);
      return client;
    },
    giveBack(client, isFit) {
      client.release(!isFit);
      client.off('error', ignoreError);
    },
    sessionOn(client, isInTransaction) {
      // A refused name would abort a transaction.
      const run = (statement: Statement) => query(client, statement, !isInTransaction);
      return {
        rows: async (statement) => (await run(statement)).rows,
        execute: async (statement) => (await run(statement)).rowCount ?? 0,
      };
    },
    begin: [plain('BEGIN')],
    commit: [plain('COMMIT')],
    rollback: [plain('ROLLBACK')],
    isHarmless: () => false,
    close: () => pool.end(),
  };
  return poolDatabase(driver);
}
