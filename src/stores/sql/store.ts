import { anObject, anyValue } from '../../checks/options.js';
import { SemelError } from '../../core/errors.js';
import { loggable, sentence } from '../../core/sentence.js';
import { awsSender } from '../../messaging/aws/sender.js';
import type { Sender } from '../../messaging/port.js';
import { ok } from '../../store/diagnosis.js';
import type { CallOptions, Store, WriteOptions, WriteResult } from '../../store/port.js';
import { clientId } from '../client-id.js';
import { gather } from '../gather.js';
import type { SqlDatabase, SqlSession } from './database.js';
import type { Dialect, Swapped } from './dialect.js';
import { isMissingTable } from './errors.js';
import { OpenTransaction } from './open-transaction.js';
import {
  READ_COLUMNS,
  READ_COLUMNS_BUT_PAYLOAD,
  type Row,
  recordOf,
  type Swap,
  swapOf,
  textOf,
} from './row.js';
import { Rows } from './rows.js';
import { type SqlTableOptions, TABLE_RULES } from './table.js';
import { runTransaction } from './transaction.js';
import { refuseWrites, resultOf, STATEMENT_LIMITS } from './writes.js';

export interface SqlStoreOptions<TDb> extends SqlTableOptions {
  /** The driver's pool, or an ORM through `fromKysely`, `fromDrizzle` or `fromPrisma`. */
  readonly db: TDb;
  /** Sends outbox messages and jobs. Default: `awsSender()`. */
  readonly sender?: Sender | undefined;
}

export interface SqlStore<TTx> extends Required<Store<never, TTx>> {
  readonly sender: Sender;
  /** Creates the table and its indexes if they are missing. It may run twice, and at once. */
  migrate(): Promise<void>;
}

/** `db` is checked by code that does not quote it: it may hold a password. */
export const STORE_RULES = { db: anyValue, ...TABLE_RULES, sender: anObject };

/** Small enough that no delete holds its locks for long. */
const PURGE_ROWS = 1000;
/** What is left after this long waits for the reconciler's next pass. */
const PURGE_LIMIT_MS = 1500;

export function sqlStore<TTx>(
  database: SqlDatabase<TTx>,
  givenDialect: Dialect,
  { db, schemaName, sender = awsSender() }: SqlStoreOptions<object>,
): SqlStore<TTx> {
  let dialect = givenDialect;
  let isSchemaKnown = schemaName !== undefined;
  const { name } = dialect.names;

  function explainMissingTable(cause: unknown): never {
    if (!isMissingTable(cause)) throw cause;
    throw new SemelError(
      'SEMEL_STORE_UNAVAILABLE',
      sentence`The table ${loggable(name)} does not exist. Create it with store.migrate()`,
      { cause },
    );
  }

  function sessionFor(signal: AbortSignal | undefined): SqlSession {
    const session = database.session({ signal });
    return {
      rows: (statement) => session.rows(statement).catch(explainMissingTable),
      execute: (statement) => session.execute(statement).catch(explainMissingTable),
    };
  }
  const rowsFor = (signal: AbortSignal | undefined): Rows => new Rows(dialect, sessionFor(signal));

  type Signalled<T> = T & { readonly signal: AbortSignal | undefined };
  const reads = (columns: string) =>
    gather<Signalled<{ key: string }>, Row | undefined>(
      { maxCount: STATEMENT_LIMITS.maxCount },
      (batch, signal) =>
        rowsFor(signal).read(
          batch.map(({ key }) => key),
          '',
          columns,
        ),
    );
  const [readWhole, readButPayload] = [reads(READ_COLUMNS), reads(READ_COLUMNS_BUT_PAYLOAD)];
  const batches = () =>
    gather<Signalled<Swap>, Swapped>(STATEMENT_LIMITS, (batch, signal) =>
      rowsFor(signal).swap(batch),
    );
  // Only swaps of one kind can share a statement.
  const [butPayload, withPayload] = [
    { create: batches(), replace: batches() },
    { create: batches(), replace: batches() },
  ];

  async function write(swap: Swap, options: WriteOptions<never> = {}): Promise<WriteResult> {
    const { signal, attachments } = options;
    refuseWrites(attachments?.writes);
    const { create, replace } = swap.setsPayload ? withPayload : butPayload;
    if (!attachments?.records.length)
      return resultOf(await (swap.previous === undefined ? create : replace)({ ...swap, signal }));
    return database
      .transaction((_, session) => new OpenTransaction(dialect, session).write(swap, options), {
        signal,
      })
      .catch(explainMissingTable);
  }

  /**
   * The user's statements may change the search path or the database, even for the connection's later
   * users. So before the first of them runs, the table gets its full name.
   */
  async function learnSchema(signal: AbortSignal | undefined): Promise<void> {
    const [row] = await sessionFor(signal).rows(dialect.findSchema);
    const schema = Object(row).name;
    if (isSchemaKnown || !schema) return;
    dialect = dialect.inSchema(textOf(schema));
    isSchemaKnown = true;
  }

  async function purge(nowMs: number, { signal }: CallOptions = {}): Promise<number> {
    const untilMs = performance.now() + PURGE_LIMIT_MS;
    let total = 0;
    let count: number;
    do {
      count = await sessionFor(signal).execute(dialect.deleteExpired(nowMs, PURGE_ROWS));
      total += count;
    } while (count === PURGE_ROWS && performance.now() < untilMs && !signal?.aborted);
    return total;
  }

  return {
    name,
    address: `${clientId(db)}/${name}`,
    sender,
    create: (record, options) => write(swapOf(undefined, record), options),
    replace: (previous, next, options) => write(swapOf(previous, next), options),
    async get(id, { signal, withoutPayload } = {}) {
      const read = withoutPayload ? readButPayload : readWhole;
      // No id has this character, and PostgreSQL would refuse the whole batch for it.
      const row = id.includes('\0') ? undefined : await read({ key: id, signal });
      return row && recordOf(row);
    },
    due: (query, { signal } = {}) => rowsFor(signal).due(query),
    scan: (query, { signal } = {}) => rowsFor(signal).scan(query),
    checkCommit: ({ writes }) => refuseWrites(writes),
    async transaction(work, options = {}) {
      if (!isSchemaKnown) await learnSchema(options.signal);
      return runTransaction(database, dialect, work, options);
    },
    purge: ({ nowMs }, options) => purge(nowMs, options),
    migrate: () => dialect.migrate(database),
    async diagnose({ signal } = {}) {
      await rowsFor(signal).read(['']);
      const table = { check: 'table', ...ok(`${name} can be read`) };
      return [table, ...(await dialect.diagnose(sessionFor(signal)))];
    },
    close: () => database.close(),
  };
}
