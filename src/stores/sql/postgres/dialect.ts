// To plan a statement takes about as long as to run it. So a single row gets simpler statements than
// a batch, and the server may keep their plans.
import { plain, type SqlSession, type SqlValue, type Statement } from '../database.js';
import { type Dialect, repeated, type Swapped } from '../dialect.js';
import {
  ALL_COLUMNS,
  byId,
  type Column,
  columnsOf,
  READ_COLUMNS,
  type Row,
  type Swap,
} from '../row.js';
import { type TableNames, withSchema } from '../table.js';
import { grammar } from './grammar.js';
import { diagnose, migrate } from './schema.js';

const TYPES: Record<Column, string> = {
  id: 'text',
  revision: 'text',
  format: 'integer',
  body: 'bytea',
  lane: 'text',
  due_at_ms: 'float8',
  expires_at_ms: 'float8',
  payload: 'bytea',
};

/**
 * A transaction gets an id at its first write. So a statement that starts with one is part of a
 * transaction that has written before, and is not committing by itself.
 */
const HAS_WRITTEN = '(SELECT pg_current_xact_id_if_assigned() IS NOT NULL)';

function statement(text: string, values: readonly SqlValue[], isFrequent = false): Statement {
  let count = 0;
  return { text: text.replaceAll('?', () => `$${++count}`), values, isFrequent };
}

function placeholdersFor(columns: readonly Column[]): string {
  return columns.map((column) => `?::${TYPES[column]}`).join(', ');
}

function assignmentsFrom(source: string, columns: readonly Column[]): string {
  return columns.map((column) => `${column} = ${source}.${column}`).join(', ');
}

export function postgresDialect(names: TableNames): Dialect {
  const { table } = names;

  /**
   * Reads before it inserts, since an insert would wait behind a completion that is not yet
   * committed. An id that a rival inserts meanwhile is in neither half of the result.
   */
  async function create(
    session: SqlSession,
    swaps: readonly Swap[],
    condition = 'TRUE',
  ): Promise<Swapped[]> {
    const columns = columnsOf(swaps);
    const isSingle = swaps.length === 1;
    const unseen = isSingle
      ? `${placeholdersFor(columns)} WHERE NOT EXISTS (SELECT FROM seen)`
      : `* FROM (VALUES ${repeated(`(${placeholdersFor(columns)})`, swaps)}) AS input (id)
          WHERE id NOT IN (SELECT id FROM seen)`;
    const text = `WITH seen AS (SELECT ${READ_COLUMNS} FROM ${table} WHERE id IN (${repeated('?', swaps)})),
      made AS (
        INSERT INTO ${table} (${columns.join(', ')}) SELECT ${unseen} AND ${condition}
        ON CONFLICT (id) DO NOTHING RETURNING id
      )
      SELECT * FROM seen UNION ALL SELECT id, NULL, NULL, NULL, NULL FROM made`;
    const values = [...swaps.map(({ key }) => key), ...swaps.flatMap((swap) => swap.values)];
    const rows = byId((await session.rows(statement(text, values, isSingle))) as Row[]);
    return swaps.map(({ key }) => (rows.get(key)?.body === null ? 'written' : rows.get(key)));
  }

  async function replace(
    session: SqlSession,
    swaps: readonly Swap[],
    condition = 'TRUE',
  ): Promise<Swapped[]> {
    const columns = columnsOf(swaps);
    const changing = columns.slice(1);
    const [first] = swaps;
    if (first && swaps.length === 1) {
      const text = `UPDATE ${table} SET (${changing.join(', ')}) = (${placeholdersFor(changing)})
        WHERE id = ? AND revision = ? AND ${condition}`;
      const values = [...first.values.slice(1), first.key, first.previous ?? null];
      return [(await session.execute(statement(text, values, true))) === 1 ? 'written' : undefined];
    }
    const text = `UPDATE ${table} AS stored SET ${assignmentsFrom('input', changing)}
      FROM (VALUES ${repeated(`(${placeholdersFor(columns)}, ?::text)`, swaps)}) AS input (${columns.join(', ')}, previous)
      WHERE stored.id = input.id AND stored.revision = input.previous AND ${condition}
      RETURNING stored.id`;
    const values = swaps.flatMap((swap) => [...swap.values, swap.previous ?? null]);
    const written = byId((await session.rows(statement(text, values))) as Row[]);
    return swaps.map(({ key }) => (written.has(key) ? 'written' : undefined));
  }

  return {
    names,
    statement,
    afterDue: (atMs, id) => ({ text: '(due_at_ms, id) > (?, ?)', values: [atMs, id] }),
    create,
    replace,
    orOverwrite: `ON CONFLICT (id) DO UPDATE SET ${assignmentsFrom('excluded', ALL_COLUMNS.slice(1))}`,
    // Above READ COMMITTED, a write that meets a newer row fails, and nothing is read.
    latest: '',
    deleteExpired: (nowMs, limit) =>
      statement(
        `DELETE FROM ${table} WHERE id = ANY (ARRAY(
          SELECT id FROM ${table} WHERE expires_at_ms <= ?
          ORDER BY expires_at_ms LIMIT ? FOR UPDATE SKIP LOCKED))`,
        [nowMs, limit],
      ),
    grammar,
    findSchema: statement(
      `SELECT nspname::text AS name FROM pg_namespace
        WHERE oid = (SELECT relnamespace FROM pg_class WHERE oid = to_regclass(?))`,
      [table],
    ),
    inSchema: (schema) => postgresDialect(withSchema(names, schema, '"')),
    checkOpen: plain('SAVEPOINT semel'),
    async swapIfOpen(session, swap) {
      const write = swap.previous === undefined ? create : replace;
      return (await write(session, [swap], HAS_WRITTEN))[0];
    },
    migrate: (database) => migrate(database, names),
    diagnose: (session) => diagnose(session, names),
  };
}
