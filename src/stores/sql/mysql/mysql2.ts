import { hasMethods, type SqlDatabase, type Statement } from '../database.js';
import { isDuplicateKey } from '../errors.js';
import { type PoolDriver, poolDatabase } from '../pool.js';
import { watchPool } from '../waits.js';
import { BEGIN, COMMIT, ROLLBACK } from './autocommit.js';

/** What Semel uses of a `PoolConnection` of mysql2/promise. */
export interface Mysql2Connection {
  query(options: object, values: unknown[]): Promise<[unknown, unknown]>;
  release(): void;
  destroy(): void;
}

/** What Semel uses of a `Pool` of mysql2/promise. */
export interface Mysql2Pool<TConnection> {
  getConnection(): Promise<TConnection>;
  end(): Promise<void>;
}

/** The pool that takes callbacks has a method `promise`. */
export function isMysql2Pool(value: unknown): value is Mysql2Pool<Mysql2Connection> {
  return hasMethods(value, 'getConnection') && !hasMethods(value, 'promise');
}

export function mysql2Database(pool: Mysql2Pool<Mysql2Connection>): SqlDatabase<Mysql2Connection> {
  watchPool(pool);
  const driver: PoolDriver<Mysql2Connection> = {
    take: () => pool.getConnection(),
    giveBack: (connection, isFit) => (isFit ? connection.release() : connection.destroy()),
    sessionOn(connection) {
      // Not `execute`: each size of batch, on each connection, would use up one of the server's
      // 16,382 prepared statements. The options undo those of the user's pool.
      async function run({ text, values }: Statement): Promise<unknown> {
        const options = { sql: text, rowsAsArray: false, nestTables: false };
        return (await connection.query(options, [...values]))[0];
      }
      return {
        rows: (statement) => run(statement) as Promise<unknown[]>,
        execute: async (statement) => Object(await run(statement)).affectedRows,
      };
    },
    begin: BEGIN,
    commit: COMMIT,
    rollback: ROLLBACK,
    isHarmless: isDuplicateKey,
    close: () => pool.end(),
  };
  return poolDatabase(driver);
}
