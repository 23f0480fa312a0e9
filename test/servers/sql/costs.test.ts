import { sqsHandler } from 'semel/sqs';
import { lambdaContext, sqsEvent } from 'semel/testing';
import { describe, expect, test } from 'vitest';
import { engines, request, setups, shop } from './support.js';

/** The round trips of `work`, and of its duplicate, on an open connection. */
async function firstAndReplay(relay, work) {
  await work('warm-up');
  await work('warm-up');
  const counts = [];
  for (const _ of ['first', 'replay']) {
    relay.roundTrips = 0;
    await work('measured');
    counts.push(relay.roundTrips);
  }
  return counts;
}

// Prisma's MariaDB adapter is left out: what it sends besides is not Semel's to count.
const counted = setups.filter(
  ([engine, library]) => !engine.startsWith('M') || !library.startsWith('Prisma'),
);

test.each(counted)('round trips on %s through %s', async (engine, library) => {
  const { define, relay, insert } = await shop(engine, library, { relayed: true, poolSize: 1 });
  const operation = define();
  const consume = sqsHandler(operation, { key: ({ messageId }) => messageId }, () => {});
  const batchOf = (key) =>
    sqsEvent(...Array.from({ length: 10 }, (_, index) => ({ messageId: key + index, body: '{}' })));
  const counts = {
    call: await firstAndReplay(relay, (key) => operation.run(request(key), () => 1)),
    batchOfTen: await firstAndReplay(relay, (key) => consume(batchOf(key), lambdaContext())),
    transaction: await firstAndReplay(relay, (key) =>
      operation.run(request(`tx-${key}`), (attempt) =>
        attempt.transaction(async (tx) => void (await insert(tx, key))),
      ),
    ),
  };
  expect(counts).toEqual(
    engine.startsWith('M')
      ? { call: [2, 2], batchOfTen: [2, 2], transaction: [library === 'driver' ? 7 : 9, 2] }
      : { call: [2, 1], batchOfTen: [2, 1], transaction: [5, 1] },
  );
});

describe.each(engines)('%s', (engine) => {
  const isPostgres = engine === 'PostgreSQL';

  /** How many rows and index entries the server reads for `work`, by its own counters. */
  async function rowsRead(db, work) {
    const total = async () => {
      if (!isPostgres) {
        const [counters] = await db.query("SHOW SESSION STATUS LIKE 'Handler_read%'");
        return counters.reduce((sum, { Value }) => sum + Number(Value), 0);
      }
      await db.query('SELECT pg_stat_force_next_flush()');
      const { rows } = await db.query(`SELECT sum(pg_stat_get_tuples_returned(oid)) AS count
        FROM pg_class WHERE relname LIKE 'semel_records%'`);
      return Number(rows[0].count);
    };
    const before = await total();
    await work();
    return (await total()) - before;
  }

  test('the due scan and the purge read no more in a large table than in a small one', async () => {
    const { store, db } = await shop(engine, 'driver', { poolSize: 1 });
    const digits = `(SELECT 0 AS d${[...'123456789'].map((d) => ` UNION ALL SELECT ${d}`).join('')})`;
    const thousand = `(SELECT a.d * 100 + b.d * 10 + c.d AS n FROM ${digits} a, ${digits} b, ${digits} c) x`;
    let batches = 0;
    const add = (columns, where = 'TRUE') =>
      db.query(`INSERT INTO semel_records (id, revision, format, body, lane, due_at_ms, expires_at_ms)
        SELECT concat(${batches++}, '-', n), 'r', 1, 'b', ${columns} FROM ${thousand} WHERE ${where}`);
    await add("'work', 5, NULL", 'n < 100');

    async function costAt(thousands) {
      while (batches < thousands)
        await add(batches % 5 ? 'NULL, NULL, 9e12' : "'work', 9e12, NULL");
      await db.query(`ANALYZE ${isPostgres ? '' : 'TABLE'} semel_records`);
      await add('NULL, NULL, 5', 'n < 100');
      const query = { lane: 'work', untilMs: 10, limit: 60 };
      return rowsRead(db, async () => {
        const { cursor } = await store.due(query);
        expect((await store.due({ ...query, cursor })).rows).toHaveLength(40);
        expect(await store.purge({ nowMs: 10 })).toBe(100);
      });
    }
    // Either table is far larger than what may be read of it.
    for (const thousands of [10, Number(process.env.SQL_THOUSANDS ?? 60)]) {
      const cost = await costAt(thousands);
      expect(cost).toBeGreaterThanOrEqual(200);
      expect(cost).toBeLessThan(700);
    }
  });
});
