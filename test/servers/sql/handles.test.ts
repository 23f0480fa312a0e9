import { pgTable, text } from 'drizzle-orm/pg-core';
import { describe, expect, test } from 'vitest';
import { request, setups, shop } from './support.js';

const TOO_LATE = 'tx was used after its callback had ended';

describe.each(setups)('%s through %s', (engine, library) => {
  test('a handle works only while its callback runs', async () => {
    const { define, insert, orders } = await shop(engine, library, { poolSize: 1 });
    const operation = define();
    const place = (key, work) =>
      operation.run(request(key), (attempt) => attempt.transaction(work));
    const late = async (tx) => insert(tx, 'late');
    const handles = [];

    await place('committed', async (tx) => void handles.push(tx));
    let slower;
    const failing = place('failed', async (tx) => {
      handles.push(tx);
      slower = Promise.allSettled([
        insert(tx, 'first').then(() => insert(tx, 'second')),
        insert(tx, 'queued'),
      ]);
      throw new Error('Sold out');
    });
    await expect(failing).rejects.toThrow('Sold out');
    expect((await slower)[0].reason.cause?.message ?? (await slower)[0].reason.message).toContain(
      TOO_LATE,
    );

    await place('another', async (tx) => {
      for (const handle of handles)
        await expect(late(handle).catch((e) => Promise.reject(e.cause ?? e))).rejects.toThrow(
          TOO_LATE,
        );
      await insert(tx, 'another');
    });
    const forgetful = place('forgetful', async (tx) => {
      insert(tx, 'half')
        .then(() => insert(tx, 'other half'))
        .catch(() => {});
    });
    await expect(forgetful).rejects.toThrow('returned before its statements had ended');
    expect(await orders()).toEqual(['another']);
  });
});

test('a builder that Drizzle made in the callback cannot be run after it', async () => {
  const { define, orders } = await shop('PostgreSQL', 'Drizzle');
  const table = pgTable('orders', { id: text(), amount: text() });
  let builder;
  await define().run(request('a'), (attempt) =>
    attempt.transaction(async (tx) => {
      await tx.transaction((inner) => inner.insert(table).values({ id: 'a', amount: '1' }));
      builder = tx.insert(table).values({ id: 'late', amount: '1' });
    }),
  );
  await expect(builder.execute()).rejects.toMatchObject({ cause: { code: 'SEMEL_INVALID_USE' } });
  expect(await orders()).toEqual(['a']);
});

test("Prisma's models work in the callback, and a query made there cannot be run after it", async () => {
  const { define, orders } = await shop('MariaDB', 'Prisma');
  let query;
  await define().run(request('a'), (attempt) =>
    attempt.transaction(async (tx) => {
      await tx.order.create({ data: { id: 'a', amount: 1 } });
      expect(await tx.$queryRaw`SELECT id FROM orders WHERE id = ${'a'}`).toEqual([{ id: 'a' }]);
      expect(await tx.order.count().then((count) => tx.order.findMany({ take: count }))).toEqual([
        { id: 'a', amount: 1 },
      ]);
      query = tx.order.create({ data: { id: 'late', amount: 1 } });
    }),
  );
  await expect(query.then()).rejects.toThrow(TOO_LATE);
  expect(await orders()).toEqual(['a']);
});

test('a statement that mysql2 prepared in the callback cannot be run after it', async () => {
  const { define, orders } = await shop('MariaDB');
  let statement;
  await define().run(request('a'), (attempt) =>
    attempt.transaction(async (tx) => {
      statement = await tx.prepare('INSERT INTO orders VALUES (?, 1)');
      await statement.execute(['a']);
      expect(() => tx.release()).toThrow('do not release');
    }),
  );
  await expect(statement.execute(['late'])).rejects.toThrow(TOO_LATE);
  expect(await orders()).toEqual(['a']);
});

test('a second transaction fails the call, whether after, beside or inside the first', async () => {
  const hints = [];
  const { define, insert, orders } = await shop('PostgreSQL');
  const operation = define({
    onEvent: (event) => event.type === 'hint' && hints.push(event.message),
  });
  const handlers = {
    after: (add) => add('after').then(() => add('dropped')),
    beside: (add) => Promise.all([add('beside'), add('dropped')]),
    inside: (add, attempt) => attempt.transaction(() => add('dropped')),
  };
  for (const [key, handler] of Object.entries(handlers)) {
    const placed = operation.run(request(key), (attempt) =>
      handler((id) => attempt.transaction(async (tx) => void (await insert(tx, id))), attempt),
    );
    await expect(placed).rejects.toThrow('this second one was not run');
  }
  expect(await orders()).toEqual(['after', 'beside']);
  expect(hints[0]).toContain('attempt.transaction must come last');
});
