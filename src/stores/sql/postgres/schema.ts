import { fail, ok, runCheck, warn } from '../../../store/diagnosis.js';
import type { Diagnosis } from '../../../store/port.js';
import { plain, type SqlDatabase, type SqlSession } from '../database.js';
import type { TableNames } from '../table.js';

/** Any number would do. This one spells "semel" in ASCII. */
const MIGRATION_LOCK = 0x73656d656c;

/**
 * A plan that is made for a table known to be tiny reads every row, and is kept while the table
 * grows. So autovacuum leaves a new table unmeasured, and does not shrink an empty one.
 */
const NEVER_TINY =
  'autovacuum_analyze_threshold = 1000, autovacuum_vacuum_threshold = 1000, vacuum_truncate = false';

/** Times are doubles, as in JavaScript, so that every driver returns them as the same number. */
export function ddlOf({ table, dueIndex, expiryIndex }: TableNames): string[] {
  return [
    `CREATE TABLE IF NOT EXISTS ${table} (
  id text COLLATE "C" PRIMARY KEY,
  revision text NOT NULL,
  format integer NOT NULL,
  body bytea NOT NULL,
  lane text COLLATE "C",
  due_at_ms double precision,
  expires_at_ms double precision,
  payload bytea
) WITH (${NEVER_TINY})`,
    // The default method takes longer than all the rest of a large write. Some servers have no other.
    `DO $$ BEGIN
  EXECUTE 'ALTER TABLE ${table} ALTER body SET COMPRESSION lz4, ALTER payload SET COMPRESSION lz4';
EXCEPTION WHEN syntax_error OR feature_not_supported THEN NULL;
END $$`,
    `CREATE INDEX IF NOT EXISTS ${dueIndex} ON ${table} (lane, due_at_ms, id) WHERE lane IS NOT NULL`,
    `CREATE INDEX IF NOT EXISTS ${expiryIndex} ON ${table} (expires_at_ms) WHERE expires_at_ms IS NOT NULL`,
  ];
}

export async function migrate(database: SqlDatabase<unknown>, names: TableNames): Promise<void> {
  // Even with IF NOT EXISTS, creating an index needs the owner's rights and stops writes.
  if (await hasIndexes(database.session({}), names)) return;
  await database.transaction(async (_, session) => {
    // Two transactions can both find the table missing, and the second would then fail.
    await session.execute(plain(`SELECT pg_advisory_xact_lock(${MIGRATION_LOCK})`));
    for (const text of ddlOf(names)) await session.execute(plain(text));
  }, {});
}

async function hasIndexes(session: SqlSession, names: TableNames): Promise<boolean> {
  const found = await session.rows({
    text: `SELECT 1 FROM pg_index JOIN pg_class ON oid = indexrelid
      WHERE indrelid = to_regclass($1) AND indisvalid AND '"' || relname || '"' IN ($2, $3)`,
    values: [names.table, names.dueIndex, names.expiryIndex],
  });
  return found.length === 2;
}

export async function diagnose(session: SqlSession, names: TableNames): Promise<Diagnosis[]> {
  async function setting(name: string): Promise<unknown> {
    const text = 'SELECT current_setting($1) AS value';
    return Object((await session.rows({ text, values: [name] }))[0]).value;
  }
  const checks = await Promise.all([
    runCheck('indexes', async () =>
      (await hasIndexes(session, names))
        ? ok('Both indexes exist')
        : fail('An index is missing, so the reconciler reads every row', 'Run store.migrate().'),
    ),
    runCheck('durability', async () =>
      (await setting('fsync')) === 'on' && (await setting('synchronous_commit')) !== 'off'
        ? ok('Commits are flushed to disk')
        : fail(
            'A crash can lose commits, and their work would run again',
            'Turn on fsync and synchronous_commit.',
          ),
    ),
    runCheck('locks', async () =>
      (await setting('idle_in_transaction_session_timeout')) === '0'
        ? warn(
            'A transaction whose function is frozen or cut off keeps its locks',
            'Set idle_in_transaction_session_timeout for the role.',
          )
        : ok('Idle transactions are ended'),
    ),
  ]);
  return checks.flat();
}
