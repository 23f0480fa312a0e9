import { setTimeout as sleep } from 'node:timers/promises';
import { FinalError } from 'semel';
import { describe, expect, test } from 'vitest';
import { gate, request, setups, shop } from './support.js';

const queueUrl = 'https://sqs.eu-west-1.amazonaws.com/123456789012/sales';

describe.each(setups)('%s through %s', (engine, library) => {
  test('rows, messages and the completion are committed once', async () => {
    const { define, insert, orders, sent } = await shop(engine, library);
    for (const commitOnly of [false, true]) {
      const operation = define({ commitOnly });
      const key = `only-${commitOnly}`;
      const place = () =>
        operation.run(request(key, { waitSeconds: 10 }), (attempt) =>
          attempt.transaction(async (tx) => {
            const id = `${key}-${Math.random()}`;
            await insert(tx, id);
            return { result: id, messages: [{ queueUrl, body: id }] };
          }),
        );
      const results = await Promise.all(Array.from({ length: 8 }, place));
      expect((await orders()).filter((id) => id.startsWith(key))).toEqual([await place()]);
      expect(new Set(results)).toEqual(new Set([await place()]));
    }
    expect(sent.map(({ message }) => message.body)).toEqual(await orders());
  });

  test("the user's error arrives unchanged, and nothing is committed", async () => {
    const { define, insert, orders, sent } = await shop(engine, library);
    const operation = define();
    let original;
    const thrown = await operation
      .run(request('a'), (attempt) =>
        attempt.transaction(async (tx) => {
          await insert(tx, 'a');
          original = await insert(tx, 'a').catch((error) => error);
          throw original;
        }),
      )
      .catch((error) => error);
    expect(thrown).toBeInstanceOf(Error);
    expect(thrown).toBe(original);
    expect([await orders(), sent]).toEqual([[], []]);
    await operation.run(request('a'), (attempt) =>
      attempt.transaction(async (tx) => void (await insert(tx, 'a'))),
    );
    expect(await orders()).toEqual(['a']);
  });

  test('refused data may be answered, but a caught fault completes nothing', async () => {
    const { define, insert, run, query } = await shop(engine, library);
    await query("INSERT INTO orders VALUES ('taken', 1)");
    const operation = define();
    const catching = (key, work) =>
      operation.run(request(key), (attempt) => attempt.transaction(work).catch(() => 'caught'));
    const replay = (key) => operation.run(request(key), () => 'ran again');

    expect(await catching('refused', (tx) => insert(tx, 'taken'))).toBe('caught');
    expect(await replay('refused')).toBe('caught');
    expect(await catching('own', () => Promise.reject(new Error('Sold out')))).toBe('caught');
    await expect(catching('fault', (tx) => run(tx, 'DELETE FROM missing'))).rejects.toThrow(
      /missing/,
    );
    expect(await replay('fault')).toBe('ran again');
  });

  test('a callback that asks for a rollback completes nothing', async () => {
    const { define, insert, run, orders } = await shop(engine, library);
    const operation = define();
    const placed = operation.run(request('a'), (attempt) =>
      attempt.transaction(async (tx) => {
        await insert(tx, 'a');
        await run(tx, 'ROLLBACK');
        return { result: 'placed' };
      }),
    );
    const refusal = await placed.catch((error) => error.cause ?? error);
    expect(refusal.message).toContain('this ROLLBACK was not sent');
    expect(await orders()).toEqual([]);
    expect(await operation.run(request('a'), () => 'ran again')).toBe('ran again');
  });

  test('an attempt that has lost its key commits nothing', async () => {
    const { define, insert, orders, store } = await shop(engine, library);
    const operation = define();
    const id = operation.idFor(request('a'));
    const [inserted, takenOver] = [gate(), gate()];
    const slow = operation.run(request('a'), (attempt) =>
      attempt.transaction(async (tx) => {
        await insert(tx, 'slow');
        inserted.open();
        await takenOver.opened;
        return { result: 'slow' };
      }),
    );
    await inserted.opened;
    const claim = await store.get(id);
    await store.replace(claim, { ...claim, leaseEndsAtMs: Date.now() - 1 });
    await operation.run(request('a'), (attempt) =>
      attempt.transaction((tx) => insert(tx, 'quick').then(() => ({ result: 'quick' }))),
    );
    takenOver.open();
    expect(await slow).toBe('quick');
    expect(await orders()).toEqual(['quick']);
  });

  test('ordered messages need no second connection, and keep their order', async () => {
    const { define, insert, sent } = await shop(engine, library, { poolSize: 1 });
    const operation = define();
    for (const key of ['a', 'b']) {
      const messages = [1, 2].map((n) => ({
        queueUrl: `${queueUrl}.fifo`,
        groupId: 'ann',
        body: key + n,
      }));
      await operation.run(request(key), (attempt) =>
        attempt.transaction((tx) => insert(tx, key).then(() => ({ messages }))),
      );
    }
    expect(sent.map(({ message }) => message.body)).toEqual(['a1', 'a2', 'b1', 'b2']);
  });
});

describe.each(setups.filter(([, library]) => library === 'driver'))('%s', (engine) => {
  test('a FinalError from the callback is stored, without the rows', async () => {
    const { define, insert, orders } = await shop(engine);
    const operation = define();
    const refused = operation.run(request('a'), (attempt) =>
      attempt.transaction(async (tx) => {
        await insert(tx, 'a');
        throw new FinalError('Sold out');
      }),
    );
    await expect(refused).rejects.toThrow('Sold out');
    await expect(operation.run(request('a'), () => 1)).rejects.toThrow('Sold out');
    expect(await orders()).toEqual([]);
  });

  test('a failed transaction that nobody awaited completes nothing', async () => {
    const operation = (await shop(engine)).define();
    const forgetful = operation.run(request('a'), (attempt) => {
      attempt.transaction(() => Promise.reject(new Error('Sold out'))).catch(() => {});
      return 'placed';
    });
    await expect(forgetful).rejects.toThrow('Sold out');
    expect(await operation.run(request('a'), () => 'ran again')).toBe('ran again');
  });

  test('a callback that returns anything else is rolled back', async () => {
    const { define, insert, orders } = await shop(engine);
    const operation = define();
    for (const returned of [[], null, 'a', { id: 'a' }, { writes: [] }, { result: 1n }]) {
      const placed = operation.run(request('a'), (attempt) =>
        attempt.transaction((tx) => insert(tx, 'a').then(() => returned)),
      );
      await expect(placed).rejects.toMatchObject({ code: 'SEMEL_INVALID_USE' });
    }
    expect(await orders()).toEqual([]);
  });

  test("the answer is the callback's result, and never what the handler returns later", async () => {
    const operation = (await shop(engine)).define();
    for (const [key, returned] of Object.entries({ nothing: undefined, some: { result: 1 } })) {
      const place = () =>
        operation.run(request(key), (attempt) =>
          attempt.transaction(async () => returned).then(() => 'later'),
        );
      expect([await place(), await place()]).toEqual([returned?.result, returned?.result]);
    }
  });

  test('a transaction may follow steps, and need not write', async () => {
    const { define, store } = await shop(engine);
    const operation = define({
      steps: { charge: { safeToRerun: false }, note: { safeToRerun: true } },
    });
    await operation.run(request('a'), async (attempt) => {
      const charge = await attempt.step('charge', () => 'ch_1');
      await attempt.step('note', () => 'noted');
      return attempt.transaction(async () => ({ result: charge }));
    });
    expect(await store.get(operation.idFor(request('a')))).toMatchObject({
      state: 'completed',
      outcome: { resultJson: '"ch_1"' },
    });
  });

  test.each([1, 2])('a lease is renewed under a transaction, on a pool of %i', async (poolSize) => {
    const { define, insert, orders, store } = await shop(engine, 'driver', { poolSize });
    const operation = define({ leaseSeconds: 1, safeToRerun: false });
    const result = await operation.run(request('a'), (attempt) =>
      attempt.transaction(async (tx) => {
        await insert(tx, 'a');
        await sleep(1100);
        return { result: 'placed' };
      }),
    );
    const { state } = await store.get(operation.idFor(request('a')));
    expect([result, state, await orders()]).toEqual(['placed', 'completed', ['a']]);
  });

  test('commits to one FIFO group that overlap all send their message', async () => {
    const { define, run, sent } = await shop(engine);
    const operation = define();
    const place = (key) =>
      operation.run(request(key), (attempt) =>
        attempt.transaction(async (tx) => {
          // This takes InnoDB's snapshot, from before the other commits.
          await run(tx, 'SELECT * FROM orders');
          return { messages: [{ queueUrl: `${queueUrl}.fifo`, groupId: 'ann', body: key }] };
        }),
      );
    await place('a');
    await Promise.all(['b', 'c', 'd'].map(place));
    expect(sent.map(({ message }) => message.body).sort()).toEqual(['a', 'b', 'c', 'd']);
  });
});
