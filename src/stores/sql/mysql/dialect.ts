// Only what MariaDB and MySQL both have, so there is no RETURNING: a refused write needs a read.
import { plain, type SqlSession, type SqlValue, type Statement } from '../database.js';
import { type Dialect, repeated, type Swapped } from '../dialect.js';
import { isDuplicateKey } from '../errors.js';
import { ALL_COLUMNS, byId, columnsOf, READ_COLUMNS, type Row, type Swap, textOf } from '../row.js';
import { type TableNames, withSchema } from '../table.js';
import { grammar } from './grammar.js';
import { ddlOf, diagnose } from './schema.js';

/** mysql2 writes values into the text. Bytes go as hexadecimal, which no SQL mode can misread. */
function statement(text: string, values: readonly SqlValue[]): Statement {
  return {
    text,
    values: values.map((each) => (typeof each === 'string' ? Buffer.from(each) : each)),
  };
}

export function mysqlDialect(names: TableNames): Dialect {
  const { table } = names;

  async function read(session: SqlSession, swaps: readonly Swap[]): Promise<Map<string, Row>> {
    const ids = swaps.map(({ key }) => key);
    const text = `SELECT ${READ_COLUMNS} FROM ${table} WHERE id IN (${repeated('?', ids)})`;
    return byId((await session.rows(statement(text, ids))) as Row[]);
  }

  /** A plain INSERT, since an upsert that changes nothing counts as one row too. */
  async function create(session: SqlSession, swaps: readonly Swap[]): Promise<Swapped[]> {
    const columns = columnsOf(swaps);
    const tuples = repeated(`(${repeated('?', columns)})`, swaps);
    const text = `INSERT INTO ${table} (${columns.join(', ')}) VALUES ${tuples}`;
    try {
      const values = swaps.flatMap((swap) => swap.values);
      await session.execute(statement(text, values));
      return swaps.map(() => 'written');
    } catch (error) {
      if (!isDuplicateKey(error)) throw error;
    }
    if (swaps.length === 1) return [undefined];
    // One taken id refuses the whole statement, so the free ones go again.
    const taken = await read(session, swaps);
    if (taken.size === 0) return swaps.map(() => undefined);
    const free = swaps.filter(({ key }) => !taken.has(key));
    const results = free.length > 0 ? await create(session, free) : [];
    return swaps.map((swap) => taken.get(swap.key) ?? results[free.indexOf(swap)]);
  }

  async function replace(session: SqlSession, swaps: readonly Swap[]): Promise<Swapped[]> {
    const changing = columnsOf(swaps).slice(1);
    const choice = `CASE id ${swaps.map(() => 'WHEN ? THEN ?').join(' ')} END`;
    const choices = (pick: (swap: Swap) => SqlValue | undefined): SqlValue[] =>
      swaps.flatMap((swap) => [swap.key, pick(swap) ?? null]);
    // A small table would otherwise be scanned, which locks every row.
    const text = `UPDATE ${table} FORCE INDEX (PRIMARY)
      SET ${changing.map((column) => `${column} = ${choice}`).join(', ')}
      WHERE id IN (${repeated('?', swaps)}) AND revision = ${choice}`;
    const values = [
      ...changing.flatMap((_, index) => choices((swap) => swap.values[index + 1])),
      ...swaps.map(({ key }) => key),
      ...choices((swap) => swap.previous),
    ];
    const count = await session.execute(statement(text, values));
    if (count === 0 || count === swaps.length)
      return swaps.map(() => (count ? 'written' : undefined));
    const stored = await read(session, swaps);
    return swaps.map(({ key, revision }) => {
      const row = stored.get(key);
      return row && textOf(row.revision) === revision ? 'written' : row;
    });
  }

  return {
    names,
    statement,
    afterDue: (atMs, id) => ({
      text: '(due_at_ms > ? OR (due_at_ms = ? AND id > ?))',
      values: [atMs, atMs, id],
    }),
    create,
    replace,
    orOverwrite: `ON DUPLICATE KEY UPDATE ${ALL_COLUMNS.slice(1)
      .map((column) => `${column} = VALUES(${column})`)
      .join(', ')}`,
    // A plain SELECT reads the transaction's snapshot, which may be older than the row.
    latest: 'LOCK IN SHARE MODE',
    deleteExpired: (nowMs, limit) =>
      statement(`DELETE FROM ${table} WHERE expires_at_ms <= ? ORDER BY expires_at_ms LIMIT ?`, [
        nowMs,
        limit,
      ]),
    grammar,
    findSchema: plain('SELECT DATABASE() AS name'),
    inSchema: (schema) => mysqlDialect(withSchema(names, schema, '`')),
    // A savepoint ends with its transaction.
    markStart: plain('SAVEPOINT semel'),
    checkOpen: plain('RELEASE SAVEPOINT semel'),
    async migrate(database) {
      for (const text of ddlOf(names)) await database.session({}).execute(plain(text));
    },
    diagnose: (session) => diagnose(session, names),
  };
}
