import { hasMethods, plain, type SqlDatabase, type Statement } from '../database.js';
import { type PoolDriver, poolDatabase } from '../pool.js';
import { watchPool } from '../waits.js';

/** What Semel uses of pg's `PoolClient`. */
export interface PgClient {
  query(text: string, values: unknown[]): Promise<{ rows: unknown[]; rowCount: number | null }>;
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
    sessionOn(client) {
      // No statement has a name: PgBouncer's transaction mode would lose it.
      const run = ({ text, values }: Statement) => client.query(text, [...values]);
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
