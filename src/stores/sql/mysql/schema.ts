import { fail, ok, runCheck, warn } from '../../../store/diagnosis.js';
import type { Diagnosis } from '../../../store/port.js';
import { plain, type SqlSession } from '../database.js';
import type { TableNames } from '../table.js';

/** Lambda's 6 MB, sent as hexadecimal, and room for the rest of the record. */
const MIN_PACKET_BYTES = 13 * 1024 * 1024;

/** Text columns are binary: the default collations would equate `abc`, `ABC` and `abc `. */
export function ddlOf({ table, dueIndex, expiryIndex }: TableNames): string[] {
  return [
    `CREATE TABLE IF NOT EXISTS ${table} (
  id varbinary(255) NOT NULL PRIMARY KEY,
  revision varbinary(255) NOT NULL,
  format integer NOT NULL,
  body longblob NOT NULL,
  lane varbinary(32),
  due_at_ms double,
  expires_at_ms double,
  payload longblob,
  INDEX ${dueIndex} (lane, due_at_ms, id),
  INDEX ${expiryIndex} (expires_at_ms)
) ENGINE = InnoDB`,
  ];
}

export async function diagnose(session: SqlSession, names: TableNames): Promise<Diagnosis[]> {
  const setting = async (name: string): Promise<number> =>
    Number(Object((await session.rows(plain(`SELECT @@${name} AS value`)))[0]).value);
  const checks = await Promise.all([
    runCheck('indexes', async () => {
      const indexes = `${names.dueIndex}, ${names.expiryIndex}`;
      // The server refuses a hint that names an index which is not there.
      const text = `SELECT 1 FROM ${names.table} USE INDEX (${indexes}) LIMIT 0`;
      return session.rows(plain(text)).then(
        () => ok('Both indexes exist'),
        (error: Error) => fail(error.message, 'Add the indexes that mysqlDdl() lists.'),
      );
    }),
    runCheck('durability', async () =>
      (await setting('innodb_flush_log_at_trx_commit')) === 1 && (await setting('autocommit')) === 1
        ? ok('Commits are flushed to disk')
        : fail(
            'Writes can be lost, and their work would run again',
            'Set autocommit and innodb_flush_log_at_trx_commit to 1.',
          ),
    ),
    runCheck('packets', async () =>
      (await setting('max_allowed_packet')) >= MIN_PACKET_BYTES
        ? ok('A result of 6 MB fits')
        : warn('A result of 6 MB would not be stored', 'Set max_allowed_packet to 16M or more.'),
    ),
  ]);
  return checks.flat();
}
