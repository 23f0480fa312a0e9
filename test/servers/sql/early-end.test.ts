import { FinalError, RetryableError } from 'semel';
import { describe, expect, test } from 'vitest';
import { request, setups, shop } from './support.js';

const NOT_SENT = 'was not sent, since it would begin or end a transaction';
const HELD = 'The key is held for review';
const messageOf = (error) => `${error.message} ${error.cause?.message}`;

const ENDINGS = [
  'BEGIN',
  'start\ntransaction',
  ' /* done */ Commit;',
  '-- done\nCOMMIT AND CHAIN',
  "SELECT 'a;b'; COMMIT",
  'rollback work',
];
const POSTGRES = {
  endings: [
    'END',
    'ABORT',
    '/* a /* b */ c */ COMMIT',
    "PREPARE TRANSACTION 'a'",
    "SELECT '\\'; COMMIT",
  ],
  harmless: ['DO $a$ BEGIN PERFORM 1; END $a$', "SELECT E'\\'; COMMIT'", 'CREATE TABLE more ()'],
  // Semel reads strings as the server does by default.
  hiddenCommit: ['SET LOCAL standard_conforming_strings = off', "SELECT '\\''; COMMIT"],
};
const MYSQL = {
  endings: [
    'SET @@autocommit=1',
    '# a\nTRUNCATE orders',
    'CREATE TABLE more (a int)',
    'LOCK TABLES orders WRITE',
  ],
  harmless: ["SELECT '\\'; COMMIT'", 'CREATE TEMPORARY TABLE more (a int)', 'CALL idle()'],
  hiddenCommit: ['CALL finish()'],
};

describe.each(setups)('%s through %s', (engine, library) => {
  const isMysql = engine.startsWith('M');
  const { endings, harmless, hiddenCommit } = isMysql ? MYSQL : POSTGRES;

  async function open(settings, options) {
    const world = await shop(engine, library, { poolSize: 1, ...options });
    if (isMysql) {
      await world.query('CREATE PROCEDURE finish() COMMIT');
      await world.query('CREATE PROCEDURE idle() DO 1');
    }
    const operation = world.define(settings);
    const call = (key, handler) => operation.run(request(key), handler).catch(messageOf);
    const place = (key, work) => call(key, (attempt) => attempt.transaction(work));
    const stateOf = async (key) => (await world.store.get(operation.idFor(request(key)))).state;
    return { ...world, call, place, stateOf };
  }

  test('a statement that would end the transaction is refused, even if that is swallowed', async () => {
    const { place, call, insert, run, orders } = await open();
    const statements = [...ENDINGS, ...endings].map((text) => (tx) => run(tx, text));
    if (library === 'driver' && isMysql)
      statements.push(
        (tx) => tx.beginTransaction(),
        (tx) => tx.commit(),
        (tx) => tx.rollback(),
        (tx) => tx.execute({ sql: 'COMMIT' }),
        (tx) => tx.prepare('COMMIT'),
      );
    if (library === 'driver' && !isMysql)
      statements.push(
        (tx) => tx.query({ text: 'COMMIT' }),
        (tx) => new Promise((_, reject) => tx.query('COMMIT', reject)),
      );
    if (library === 'Kysely')
      statements.push((tx) => run(tx.withSchema('a').withoutPlugins(), 'COMMIT'));
    if (library === 'Prisma') statements.push(async (tx) => tx.$executeRaw`COMMIT`);

    for (const [index, send] of statements.entries()) {
      const thrown = await place(`a${index}`, (tx) => insert(tx, 'a').then(() => send(tx)));
      const swallowed = await place(`a${index}`, async (tx) => {
        await insert(tx, 'a');
        await send(tx).catch(() => {});
      });
      expect(thrown).toContain(NOT_SENT);
      expect(swallowed).toContain(NOT_SENT);
    }
    const caught = (attempt) => attempt.transaction((tx) => run(tx, 'BEGIN')).catch(() => 'placed');
    expect(await call('caught', caught)).toContain(NOT_SENT);
    expect(await orders()).toEqual([]);
  });

  test('savepoints, and the same words as data, are sent', async () => {
    const { place, insert, run, orders } = await open();
    const result = await place('a', async (tx) => {
      await insert(tx, '; COMMIT');
      await run(tx, 'SAVEPOINT mine');
      await insert(tx, 'undone');
      await run(tx, 'ROLLBACK TO SAVEPOINT mine');
      for (const text of [...harmless, 'SELECT 1 /* ; COMMIT */']) await run(tx, text);
      return { result: 'placed' };
    });
    expect([result, await orders()]).toEqual(['placed', ['; COMMIT']]);
  });

  test.runIf(isMysql)('without a claim, a statement that could commit is refused', async () => {
    const { place, insert, run, orders } = await open({ commitOnly: true });
    const work = (tx) => insert(tx, 'a').then(() => run(tx, 'CALL finish()'));
    expect(await place('a', work)).toContain('Remove commitOnly');
    expect(await orders()).toEqual([]);
  });

  test('a hidden commit holds the key, whatever the handler does next', async () => {
    const { call, insert, run, orders, stateOf } = await open();
    const afterwards = {
      final: () => Promise.reject(new FinalError('Sold out')),
      retryable: () => Promise.reject(new RetryableError('Later')),
      returns: () => ({ result: 'placed' }),
      sql: (tx) => run(tx, 'DELETE FROM missing'),
      throws: () => Promise.reject(new Error('Sold out')),
    };
    let runs = 0;
    for (const [key, after] of Object.entries(afterwards)) {
      const work = async (tx) => {
        await insert(tx, `${key}${runs++}`);
        for (const text of hiddenCommit) await run(tx, text);
        return after(tx);
      };
      const stubborn = (attempt) =>
        attempt
          .transaction(work)
          .catch(() => attempt.transaction(work))
          .catch(() => 'caught');
      expect(await call(key, stubborn)).toContain(HELD);
      await call(key, stubborn);
      expect(await stateOf(key)).toBe('manual_review');
    }
    expect(await orders()).toEqual(['final0', 'retryable1', 'returns2', 'sql3', 'throws4']);
  });

  test.runIf(isMysql)('a procedure holds the key only where it may have committed', async () => {
    const { place, insert, run, relay, stateOf } = await open({}, { relayed: true });
    await place('idle', (tx) => run(tx, 'CALL idle()').then(() => run(tx, 'DELETE FROM missing')));
    await place('cut', async (tx) => {
      await insert(tx, 'a');
      await run(tx, 'CALL finish()');
      for (const { client } of relay.links) client.destroy();
    });
    expect([await stateOf('idle'), await stateOf('cut')]).toEqual(['retryable', 'manual_review']);
  });

  test("a change of schema on tx does not move Semel's table", async () => {
    const { define, insert, run, query, url } = await shop(engine, library, { poolSize: 1 });
    const tenant = `${new URL(url).pathname.slice(1)}_tenant`;
    const like = (table) => (isMysql ? `LIKE ${table}` : `(LIKE ${table} INCLUDING ALL)`);
    await query(`CREATE SCHEMA ${tenant}`);
    for (const table of ['orders', 'semel_records'])
      await query(`CREATE TABLE ${tenant}.${table} ${like(table)}`);
    const changes = isMysql
      ? [`USE ${tenant}`]
      : [
          `SET LOCAL search_path TO ${tenant}`,
          `SELECT set_config('search_path', '${tenant}', false)`,
        ];

    let runs = 0;
    for (const change of changes)
      for (const commitOnly of [true, false, true, false]) {
        const key = `${change} ${commitOnly}`;
        const result = await define({ commitOnly }).run(request(key), (attempt) =>
          attempt.transaction(async (tx) => {
            await run(tx, change);
            await insert(tx, `a${runs++}`);
            return { result: key };
          }),
        );
        expect(result).toBe(key);
      }
    const count = async (table) => (await query(`SELECT 1 FROM ${table}`)).length;
    const own = isMysql ? 'semel_records' : 'public.semel_records';
    const tables = [`${tenant}.orders`, own, `${tenant}.semel_records`];
    expect(await Promise.all(tables.map(count))).toEqual([
      changes.length * 2,
      changes.length * 2,
      0,
    ]);
  });
});
