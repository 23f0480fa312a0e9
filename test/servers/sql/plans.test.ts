import { postgresStore } from 'semel/postgres';
import { describe, expect, test, vi } from 'vitest';
import { claimed, completed } from '../../../src/testing/contract-checks.js';
import { connectionTo, request, shop } from './support.js';

/** A store on one connection, and a way to make calls that each replay once. */
async function caller(engine) {
  const world = await shop(engine, 'driver', { poolSize: 1 });
  const operation = world.define();
  let runs = 0;
  async function call(times) {
    for (const last = runs + times; runs < last; ) {
      const [key, expected] = [`key-${runs}`, runs + 1];
      for (const _ of ['first', 'replay'])
        expect(await operation.run(request(key), () => ++runs)).toBe(expected);
    }
  }
  const rows = async (text) => (await world.db.query(text)).rows;
  return { ...world, call, rows };
}

describe('PostgreSQL', () => {
  test('the two statements of a call are planned once for a connection', async () => {
    const { call, rows } = await caller('PostgreSQL');
    await call(10);
    expect(await rows('SELECT generic_plans > 0 AS kept FROM pg_prepared_statements')).toEqual([
      { kept: true },
      { kept: true },
    ]);
  });

  test('a connection that forgets its statements is kept, and gets no more names', async () => {
    const { call, rows } = await caller('PostgreSQL');
    await call(1);
    const before = await rows('SELECT pg_backend_pid()');
    await rows('DEALLOCATE ALL');
    await call(2);
    expect(await rows('SELECT pg_backend_pid()')).toEqual(before);
    expect(await rows('SELECT name FROM pg_prepared_statements')).toEqual([]);
  });

  test('calls go on when a migration changes what a kept statement returns', async () => {
    const { call, query } = await caller('PostgreSQL');
    await call(6);
    await query('ALTER TABLE semel_records ALTER revision TYPE varchar(300), ADD note text');
    await call(2);
  });

  test('two stores on one pool share the names, and keep their tables apart', async () => {
    const { call, db, rows } = await caller('PostgreSQL');
    await call(1);
    const [same, other] = [postgresStore({ db }), postgresStore({ db, tableName: 'other' })];
    await other.migrate();
    const record = claimed();
    for (const store of [same, other]) expect((await store.create(record)).kind).toBe('written');
    expect(await rows('SELECT name FROM pg_prepared_statements')).toHaveLength(3);
  });

  test('a transaction does not depend on a name', async () => {
    const { call, define, insert, orders } = await caller('PostgreSQL');
    await call(1);
    await define().run(request('order'), (attempt) =>
      attempt.transaction(async (tx) => {
        await insert(tx, 'a');
        await tx.query('DEALLOCATE ALL');
      }),
    );
    expect(await orders()).toEqual(['a']);
  });

  test('plans that were made for an emptied table do not read all of it once it is full', async () => {
    const { call, rows } = await caller('PostgreSQL');
    const fill = `INSERT INTO semel_records SELECT n, 'r', 1, 'b' FROM generate_series(1, 5000) n`;
    async function rowsScanned() {
      await rows('SELECT pg_stat_force_next_flush()');
      return rows(`SELECT pg_stat_get_tuples_returned('semel_records'::regclass)`);
    }
    for (const text of [fill, 'DELETE FROM semel_records', 'VACUUM ANALYZE semel_records'])
      await rows(text);
    await call(10);
    await rows(fill);
    const before = await rowsScanned();
    await call(1);
    expect(await rowsScanned()).toEqual(before);
  });

  test('a large result is compressed by the quick method', async () => {
    const { define, rows } = await caller('PostgreSQL');
    await define().run(request('large'), () => 'text'.repeat(10_000));
    expect(await rows('SELECT pg_column_compression(body) AS method FROM semel_records')).toEqual([
      { method: 'lz4' },
    ]);
  });
});

test('behind PgBouncer, which mixes up names, no write fails', async () => {
  const { url, store, call } = await caller('PgBouncer');
  const failures = [];
  for (const method of ['create', 'replace']) {
    const write = store[method];
    store[method] = (...args) => write(...args).catch((error) => void failures.push(error));
  }
  // Four transactions at once make PgBouncer open all of its connections, which it then rotates.
  const others = await Promise.all([1, 2, 3, 4].map(() => connectionTo(url)));
  for (const text of ['BEGIN', 'COMMIT']) for (const other of others) await other.query(text);
  await call(10);
  expect(failures).toEqual([]);
});

test("a write that PgBouncer cuts off fails with PgBouncer's reason", async () => {
  const { url, store, query } = await caller('PgBouncer');
  const record = claimed();
  await store.create(record);
  const locker = await connectionTo(url);
  await locker.query('BEGIN; LOCK semel_records');
  const outcome = store.replace(record, completed(record)).catch((error) => error);
  await vi.waitFor(async () =>
    expect(await query('SELECT FROM pg_locks WHERE NOT granted')).not.toEqual([]),
  );
  const name = new URL(url).pathname.slice(1);
  const admin = await connectionTo(url.replace(name, 'pgbouncer'));
  await admin.query(`KILL ${name}`);
  await admin.query(`RESUME ${name}`);
  expect(await outcome).toMatchObject({ code: '08P01' });
});
