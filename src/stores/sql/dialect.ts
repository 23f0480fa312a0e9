import type { Diagnosis } from '../../store/port.js';
import type { SqlDatabase, SqlSession, SqlValue, Statement } from './database.js';
import type { Grammar } from './grammar.js';
import type { Row, Swap } from './row.js';
import type { TableNames } from './table.js';

/** What came of one swap: it was written, or this row is in its way, or it has yet to be read. */
export type Swapped = 'written' | Row | undefined;

/** What differs between the engines. Swaps come sorted by id, so that batches do not deadlock. */
export interface Dialect {
  readonly names: TableNames;
  /** Turns the `?` placeholders of `text` into the engine's own. */
  statement(text: string, values: readonly SqlValue[]): Statement;
  /** A condition for the rows that come after a due time and id, and its values. */
  afterDue(atMs: number, id: string): Statement;
  create(session: SqlSession, swaps: readonly Swap[]): Promise<Swapped[]>;
  replace(session: SqlSession, swaps: readonly Swap[]): Promise<Swapped[]>;
  /** Ends an INSERT, to make it overwrite a row with the same id. */
  readonly orOverwrite: string;
  /** Ends a SELECT in a transaction, to make it see the row that stopped a write. */
  readonly latest: string;
  deleteExpired(nowMs: number, limit: number): Statement;

  readonly grammar: Grammar;
  /** Selects, as `name`, the schema in which the connection finds the table. */
  readonly findSchema: Statement;
  /** The same dialect, with that schema in every statement. */
  inSchema(name: string): Dialect;

  /** Runs before the user's statements, if `checkOpen` needs it. */
  readonly markStart?: Statement;
  /** Fails if the transaction that Semel began has ended or is aborted. It can run only once. */
  readonly checkOpen: Statement;
  /** Saves `checkOpen` its round trip: it writes only if it can tell that the transaction is open. */
  swapIfOpen?(session: SqlSession, swap: Swap): Promise<Swapped>;

  migrate(database: SqlDatabase<unknown>): Promise<void>;
  /** Checks the indexes and the server's settings. */
  diagnose(session: SqlSession): Promise<Diagnosis[]>;
}

/** `item` as many times as the list has members, with commas between. */
export function repeated(item: string, list: readonly unknown[]): string {
  return list.map(() => item).join(', ');
}
