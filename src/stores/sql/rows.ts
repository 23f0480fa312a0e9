import type { DuePage, DueQuery, ScanPage, ScanQuery } from '../../store/port.js';
import { scanPage } from '../../store/scan-page.js';
import { plain, type SqlSession, type SqlValue } from './database.js';
import { type Dialect, repeated, type Swapped } from './dialect.js';
import {
  ALL_COLUMNS,
  byId,
  READ_COLUMNS,
  type Row,
  recordOf,
  type Swap,
  type Text,
  textOf,
} from './row.js';

/** Rows may be megabytes each, so a scan's page stays small whatever is asked for. */
const MAX_SCAN_ROWS = 100;

/** The table's statements, on one session. */
export class Rows {
  readonly #dialect: Dialect;
  readonly #session: SqlSession;
  readonly #table: string;

  constructor(dialect: Dialect, session: SqlSession) {
    this.#dialect = dialect;
    this.#session = session;
    this.#table = dialect.names.table;
  }

  async read(
    ids: readonly string[],
    ending = '',
    columns = READ_COLUMNS,
  ): Promise<(Row | undefined)[]> {
    const text = `SELECT ${columns} FROM ${this.#table} WHERE id IN (${repeated('?', ids)}) ${ending}`;
    const found = byId(await this.#rows<Row>(text, ids));
    return ids.map((id) => found.get(id));
  }

  /**
   * Writes swaps that are all creates or all replaces, and reads the rows that stopped any. Here
   * `undefined` means that there is no row.
   */
  async swap(swaps: readonly Swap[], readEnding = ''): Promise<Swapped[]> {
    const sorted = swaps.toSorted((a, b) => (a.key < b.key ? -1 : 1));
    const kind = sorted[0]?.previous === undefined ? 'create' : 'replace';
    const results = await this.#dialect[kind](this.#session, sorted);
    const byKey = new Map(sorted.map(({ key }, index) => [key, results[index]]));
    const unread = [...byKey.keys()].filter((key) => byKey.get(key) === undefined);
    const read = unread.length > 0 ? await this.read(unread, readEnding) : [];
    for (const [index, key] of unread.entries()) byKey.set(key, read[index]);
    return swaps.map(({ key }) => byKey.get(key));
  }

  /** Writes rows whatever is stored under their ids. */
  async put(swaps: readonly Swap[]): Promise<void> {
    const tuples = repeated(`(${repeated('?', ALL_COLUMNS)})`, swaps);
    const text = `INSERT INTO ${this.#table} (${ALL_COLUMNS.join(', ')}) VALUES ${tuples} ${this.#dialect.orOverwrite}`;
    const values = swaps.flatMap(({ values, setsPayload }) =>
      setsPayload ? values : [...values, null],
    );
    await this.#session.execute(this.#dialect.statement(text, values));
  }

  async due({ lane, untilMs, limit, cursor }: DueQuery): Promise<DuePage> {
    const after = cursor
      ? this.#dialect.afterDue(...(JSON.parse(cursor) as [number, string]))
      : plain('TRUE');
    const text = `SELECT id, due_at_ms AS due FROM ${this.#table}
      WHERE lane = ? AND due_at_ms <= ? AND ${after.text} ORDER BY due_at_ms, id LIMIT ?`;
    const values = [lane, untilMs, ...after.values, limit];
    const found = await this.#rows<{ id: Text; due: number }>(text, values);
    const rows = found.map(({ id, due }) => ({ id: textOf(id), atMs: Number(due) }));
    const last = rows[limit - 1];
    return { rows, cursor: last && JSON.stringify([last.atMs, last.id]) };
  }

  async scan({ limit, cursor = '' }: ScanQuery): Promise<ScanPage> {
    const count = Math.min(limit, MAX_SCAN_ROWS);
    const text = `SELECT ${READ_COLUMNS} FROM ${this.#table} WHERE id > ? ORDER BY id LIMIT ?`;
    const found = await this.#rows<Row>(text, [cursor, count]);
    const rows = found.map((row) => ({ ...row, id: textOf(row.id) }));
    return scanPage(rows, recordOf, rows[count - 1]?.id);
  }

  #rows<TRow>(text: string, values: readonly SqlValue[]): Promise<TRow[]> {
    return this.#session.rows(this.#dialect.statement(text, values)) as Promise<TRow[]>;
  }
}
