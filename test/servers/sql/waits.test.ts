import { setTimeout as sleep } from 'node:timers/promises';
import { lambdaContext } from 'semel/testing';
import { describe, expect, test } from 'vitest';
import { gate, request, setups, shop } from './support.js';

const STARVED = {
  code: 'SEMEL_INVALID_USE',
  message: expect.stringContaining('waited in vain for a second connection'),
};

/** A short timeout, which shortens the wait too. */
const placer = (operation) => (key, work) =>
  operation.run(request(key, { context: lambdaContext(2) }), (attempt) =>
    attempt.transaction((tx) => work(tx, attempt)),
  );

const watched = setups.filter(
  ([engine, library]) => engine === 'PostgreSQL' || !library.startsWith('Prisma'),
);

describe.each(watched)('a callback that uses the pool, on %s through %s', (...setup) => {
  test('fails if it holds the only connection, and that statement never runs', async () => {
    const { define, client, insert, orders } = await shop(...setup, { poolSize: 1 });
    const place = placer(define());
    const onPool = (id) => insert(client, id);
    const misuses = [
      () => Promise.all([onPool('first'), sleep(100).then(() => onPool('second'))]),
      () => onPool('swallowed').catch(() => onPool('again').catch(() => {})),
    ];
    for (const misuse of misuses) {
      const placed = place('a', (tx) =>
        insert(tx, 'a')
          .then(misuse)
          .then(() => {}),
      );
      await expect(placed).rejects.toMatchObject(STARVED);
    }
    await place('a', async (tx) => void (await insert(tx, 'mended')));
    expect(await orders()).toEqual(['mended']);
  });

  test('works if a connection is free, or if the statement is not awaited', async () => {
    const { define, client, insert, orders } = await shop(...setup, { poolSize: 2 });
    const place = placer(define());
    await place('a', async () => void (await insert(client, 'free')));
    let later;
    await place('b', () =>
      place('c', async () => {
        later = insert(client, 'later');
      }),
    );
    await later;
    expect(await orders()).toEqual(['free', 'later']);
  });
});

describe.each(['PostgreSQL', 'MariaDB'])('%s', (engine) => {
  test('callbacks that hold every connection between them are not left waiting', async () => {
    const { define, client, insert, orders } = await shop(engine, 'driver', { poolSize: 2 });
    const place = placer(define());
    const gates = [gate(), gate()];
    const ends = await Promise.allSettled(
      gates.map(({ open }, index) =>
        place(`key-${index}`, async () => {
          open();
          await Promise.all(gates.map(({ opened }) => opened));
          await insert(client, index);
        }),
      ),
    );
    // The first to give up may free a connection in time for the other.
    const failures = ends.filter(({ status }) => status === 'rejected');
    expect(failures[0].reason).toMatchObject(STARVED);
    expect(await orders()).toHaveLength(2 - failures.length);
  });

  test('a step in the callback gets the same error, and does not run', async () => {
    const { define } = await shop(engine, 'driver', { poolSize: 1 });
    const place = placer(define({ steps: { charge: { safeToRerun: false } } }));
    let charges = 0;
    const placed = place('a', (_, attempt) => attempt.step('charge', () => void charges++));
    await expect(placed).rejects.toMatchObject(STARVED);
    expect(charges).toBe(0);
  });

  test('another request waits for the pool as long as it takes', async () => {
    const { define, client, insert, orders } = await shop(engine, 'driver', { poolSize: 1 });
    const begun = gate();
    const other = begun.opened.then(() => insert(client, 'other'));
    await placer(define())('a', async () => {
      begun.open();
      await sleep(1300);
    });
    await other;
    expect(await orders()).toEqual(['other']);
  });
});

test("Prisma's MariaDB adapter ends the wait itself, and the log names the cause", async () => {
  const { define, client, insert, orders } = await shop('MariaDB', 'Prisma', { poolSize: 1 });
  const hints = [];
  const operation = define({
    onEvent: (event) => event.type === 'hint' && hints.push(event.message),
  });
  const place = (work) => operation.run(request('a'), (attempt) => attempt.transaction(work));
  await expect(place(() => insert(client, 'pool'))).rejects.toThrow('pool timeout');
  await place(async (tx) => void (await insert(tx, 'mended')));
  expect([await orders(), hints]).toEqual([
    ['mended'],
    [expect.stringContaining('If it uses the pool')],
  ]);
});
