// Adapters for ORMs. Each type names only the members that are used, so no ORM need be installed.
import { invalidUse } from '../../core/errors.js';
import { hasMethods, type SqlDatabase, type SqlSession, type Statement } from './database.js';
import { lendDrizzle, lendKysely, lendPrisma } from './handles.js';
import { watchKysely, watchPool, watchPrisma } from './waits.js';

/** Prisma's own limits are seconds. With a day, it is Semel that ends every transaction. */
const PRISMA_LIMITS = { timeout: 86_400_000, maxWait: 60_000 };

interface KyselyExecutor {
  executeQuery(query: never): Promise<{ rows: unknown[]; numAffectedRows?: bigint }>;
}

interface Kysely<TTx> extends KyselyExecutor {
  readonly isTransaction: boolean;
  transaction(): { execute<T>(work: (tx: TTx) => Promise<T>): Promise<T> };
  destroy(): Promise<void>;
}

/**
 * Runs the store on Kysely. `attempt.transaction` then hands over Kysely's `Transaction`.
 *
 * @example
 * const store = postgresStore({ db: fromKysely(kysely) });
 */
export function fromKysely<TTx extends KyselyExecutor>(db: Kysely<TTx>): SqlDatabase<TTx> {
  if (!hasMethods(db, 'executeQuery', 'transaction') || db.isTransaction)
    throw invalidUse('fromKysely: pass the Kysely instance, and not one of its transactions.');
  watchKysely(db);
  function sessionOn(executor: KyselyExecutor): SqlSession {
    const run = ({ text, values }: Statement) => {
      const query = { kind: 'RawNode', sqlFragments: [text], parameters: [] };
      const compiled = { sql: text, parameters: values, query, queryId: { queryId: 'semel' } };
      return executor.executeQuery(compiled as never);
    };
    return {
      rows: async (statement) => (await run(statement)).rows,
      execute: async (statement) => Number((await run(statement)).numAffectedRows ?? 0),
    };
  }
  return {
    session: () => sessionOn(db),
    transaction: (work) => db.transaction().execute((tx) => work(tx, sessionOn(tx))),
    lend: lendKysely,
    close: () => db.destroy(),
  };
}

interface DrizzleExecutor {
  execute(query: never): PromiseLike<unknown>;
}

interface Drizzle<TTx> extends DrizzleExecutor {
  transaction<T>(work: (tx: TTx) => Promise<T>): Promise<T>;
}

/** Drizzle passes the driver's result on: pg's object, or mysql2's pair. */
type DriverResult = { rows: unknown[]; rowCount: number } | [unknown[] & { affectedRows: number }];

/**
 * Runs the store on Drizzle, over a pool of pg or mysql2. `sql` is the tag from `drizzle-orm`.
 *
 * @example
 * const store = postgresStore({ db: fromDrizzle(drizzle(pool), sql) });
 */
export function fromDrizzle<TTx extends DrizzleExecutor>(
  db: Drizzle<TTx>,
  sql: (words: TemplateStringsArray, ...values: never[]) => unknown,
): SqlDatabase<TTx> {
  const pool: { end(): Promise<void> } = Object(db).$client;
  // On a single connection, the statements of other requests would join an open transaction.
  const isPool = hasMethods(pool, 'getConnection') || 'totalCount' in Object(pool);
  if (!hasMethods(db, 'execute', 'transaction') || !isPool || typeof sql !== 'function') {
    throw invalidUse(
      "fromDrizzle: pass a database over a pool of pg or mysql2, and then the sql tag of 'drizzle-orm'.",
    );
  }
  watchPool(pool);
  function sessionOn(executor: DrizzleExecutor): SqlSession {
    async function run({ text, values }: Statement): Promise<DriverResult> {
      const words = text.split(/\$\d+|\?/);
      const query = sql(Object.assign(words, { raw: words }), ...(values as never[]));
      try {
        return (await executor.execute(query as never)) as DriverResult;
      } catch (error) {
        // Drizzle's own error quotes the parameters, and so the record.
        throw (error as Error).cause ?? error;
      }
    }
    return {
      rows: (statement) =>
        run(statement).then((result) => (Array.isArray(result) ? result[0] : result.rows)),
      execute: (statement) =>
        run(statement).then((result) =>
          Array.isArray(result) ? result[0].affectedRows : result.rowCount,
        ),
    };
  }
  return {
    session: () => sessionOn(db),
    transaction: (work) => db.transaction((tx) => work(tx, sessionOn(tx))),
    lend: lendDrizzle,
    close: async () => pool.end(),
  };
}

interface PrismaExecutor {
  $queryRawUnsafe(text: string, ...values: unknown[]): PromiseLike<unknown>;
  $executeRawUnsafe(text: string, ...values: unknown[]): PromiseLike<number>;
}

interface Prisma<TTx> extends PrismaExecutor {
  $transaction<T>(
    work: (tx: TTx) => Promise<T>,
    options?: { timeout?: number; maxWait?: number },
  ): Promise<T>;
  $disconnect(): Promise<void>;
}

/**
 * Runs the store on Prisma. Its limit of five seconds for a transaction is lifted.
 *
 * @example
 * const store = postgresStore({ db: fromPrisma(prisma) });
 */
export function fromPrisma<TTx extends PrismaExecutor>(client: Prisma<TTx>): SqlDatabase<TTx> {
  if (!hasMethods(client, '$transaction', '$disconnect'))
    throw invalidUse('fromPrisma: pass the PrismaClient, and not one of its transactions.');
  watchPrisma(client);
  // "Unsafe" is Prisma's word for text that is not a template. The values are still parameters.
  const sessionOn = (executor: PrismaExecutor): SqlSession => ({
    rows: async ({ text, values }) => (await executor.$queryRawUnsafe(text, ...values)) as [],
    execute: async ({ text, values }) => executor.$executeRawUnsafe(text, ...values),
  });
  return {
    session: () => sessionOn(client),
    transaction: (work) => client.$transaction((tx) => work(tx, sessionOn(tx)), PRISMA_LIMITS),
    lend: lendPrisma,
    close: () => client.$disconnect(),
  };
}
