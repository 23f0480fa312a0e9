import { createHash, randomUUID } from 'node:crypto';
import { Valkey } from 'iovalkey';
import { defineOperation } from 'semel';
import { jobWorker, statusHandler } from 'semel/jobs';
import { reconcile } from 'semel/reconciler';
import { httpApiEvent, lambdaContext, memoryStore, sqsEvent } from 'semel/testing';
import { valkeyStore } from 'semel/valkey';
import { afterAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { startRelay } from '../../infra/local/sql/relay.js';
import { startValkey } from '../../infra/local/valkey.js';
import { Admin } from '../../src/admin/admin.js';
import { advance } from '../../src/core/advance.js';
import { at } from '../fixtures/records.js';
import { engines, request, setups, shop } from './sql/support.js';

const KB = 1024;
const queueUrl = 'http://127.0.0.1/1/jobs';
const noise = (length, seed = '') =>
  createHash('shake128', { outputLength: length / 2 })
    .update(seed)
    .digest('hex');
const changed = (record, changes = {}) =>
  advance(record, changes, { event: 'amended' }, { ...at(Date.now()), revision: randomUUID() });
const withPayload = (record, payloadJson) =>
  changed(record, { delivery: { ...record.delivery, payloadJson } });
const WRITTEN = { kind: 'written' };

const valkey = await startValkey();
afterAll(() => valkey.stop());

/** A store behind a relay, and ways to look past it at what is stored beside a record. */
async function open(engine, library) {
  if (engine !== 'Valkey') {
    const { query, ...rest } = await shop(engine, library, { relayed: true });
    const where = (id) => `WHERE id = '${id}'`;
    return {
      ...rest,
      hasPayload: async (id) =>
        (await query(`SELECT 1 FROM semel_records ${where(id)} AND payload IS NOT NULL`)).length >
        0,
      losePayload: (id) => query(`UPDATE semel_records SET payload = NULL ${where(id)}`),
    };
  }
  const relay = await startRelay(valkey.url);
  const { sender, sent } = memoryStore();
  const store = valkeyStore({ client: new Valkey(relay.url), name: randomUUID(), sender });
  onTestFinished(() => store.close().then(relay.stop));
  const onField = (command, id) => valkey.cli(command, `{${store.name}}:${id}`, 'payload');
  return {
    ...{ store, relay, sent },
    hasPayload: async (id) => (await onField('hexists', id)) === '1',
    losePayload: (id) => onField('hdel', id),
  };
}

async function jobs(engine, library, options = {}) {
  const opened = await open(engine, library);
  const { store, relay } = opened;
  const operation = defineOperation({ name: 'job', store, safeToRerun: true, ...options });
  async function enqueue(key, payload) {
    await operation.enqueue(request(key, { payload, queueUrl }));
    return operation.idFor(request(key));
  }
  /** The bytes that go to the server and come from it during `work`. */
  async function traffic(work) {
    const total = (end) => [...relay.links].reduce((sum, link) => sum + link[end].bytesRead, 0);
    const [up, down] = [total('client'), total('server')];
    await work();
    return { up: total('client') - up, down: total('server') - down };
  }
  return { ...opened, operation, enqueue, traffic };
}

describe.each([...engines, 'Valkey'])('on %s', (engine) => {
  test('a job with ten steps sends its payload once, and its end deletes it', async () => {
    const names = Array.from({ length: 10 }, (_, index) => `s${index}`);
    const steps = Object.fromEntries(names.map((name) => [name, { safeToRerun: false }]));
    const { operation, enqueue, traffic, sent, hasPayload } = await jobs(engine, 'driver', {
      steps,
    });
    const payload = { text: `"é\\😀\n\0\ud800${noise(1024 * KB)}` };
    let id;
    const accepting = await traffic(async () => {
      id = await enqueue('a', payload);
    });
    // Some drivers send bytes as hexadecimal.
    expect([1, 2]).toContain(Math.round(accepting.up / (1024 * KB)));
    expect(await hasPayload(id)).toBe(true);

    const given = [];
    const worker = jobWorker(operation, async (input, attempt) => {
      given.push(input.text === payload.text);
      for (const name of names) await attempt.step(name, () => 'ok');
      if (given.length === 1) throw new Error('The first attempt fails');
    });
    const deliver = () => worker(sqsEvent({ body: sent[0].message.body }), lambdaContext());
    const running = await traffic(() =>
      deliver()
        .catch(() => {})
        .then(deliver),
    );
    expect(given).toEqual([true, true]);
    expect(running.up).toBeLessThan(256 * KB);
    expect(await hasPayload(id)).toBe(false);
  });

  test('a pass sends waiting jobs again without reading or writing their payloads', async () => {
    const { store, operation, enqueue, traffic, sent } = await jobs(engine);
    const payloads = ['a', 'b', 'c'].map((key) => noise(256 * KB, key));
    const ids = await Promise.all(payloads.map((payload, key) => enqueue(`${key}`, payload)));
    vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 600_000, shouldAdvanceTime: true });
    onTestFinished(() => vi.useRealTimers());
    const { up, down } = await traffic(() => reconcile({ store, operations: [operation] }));
    expect(sent).toHaveLength(6);
    expect(up + down).toBeLessThan(128 * KB);
    for (const [index, id] of ids.entries()) {
      const { sends, payloadJson } = (await store.get(id)).delivery;
      expect([sends, payloadJson === `"${payloads[index]}"`]).toEqual([2, true]);
    }
  });

  test('a poll and a listing read no payload', async () => {
    const { store, operation, enqueue, traffic } = await jobs(engine);
    const id = await enqueue('a', noise(256 * KB));
    const poll = statusHandler(operation, { scope: () => 'shop' });
    const polling = await traffic(async () => {
      const { body } = await poll(httpApiEvent({ method: 'GET', path: `/${id}` }), lambdaContext());
      expect(JSON.parse(body).state).toBe('pending');
    });
    const listing = await traffic(async () => {
      const { cases } = await new Admin(store, async () => 'ann').list({ states: ['pending'] });
      expect(cases).toMatchObject([{ operationId: id }]);
    });
    expect(polling.down).toBeLessThan(16 * KB);
    expect(listing.down).toBeLessThan(16 * KB);
  });

  test('an operator decides a job without reading its payload, and a retry keeps it', async () => {
    const { store, operation, enqueue, traffic, sent } = await jobs(engine, 'driver', {
      safeToRerun: false,
    });
    const payload = noise(256 * KB);
    const operationId = await enqueue('a', payload);
    const given = [];
    const worker = jobWorker(operation, (input) => {
      if (given.push(input === payload) === 1) throw new Error('The first attempt fails');
    });
    const deliver = () => worker(sqsEvent({ body: sent[0].message.body }), lambdaContext());
    await deliver().catch(() => {});
    const admin = new Admin(store, async () => 'ann');
    const { up, down } = await traffic(async () => {
      const { revision } = (await admin.preview(operationId, { action: 'retry' })).shown;
      await admin.resolve({ operationId, revision, action: 'retry', reason: 'Checked' });
    });
    expect(up + down).toBeLessThan(64 * KB);
    await deliver();
    expect(given).toEqual([true, true]);
  });

  test("a FIFO group's jobs are sent without reading their payloads, and keep them", async () => {
    const { store, operation, traffic, sent } = await jobs(engine);
    const payloads = ['a', 'b', 'c'].map((key) => noise(256 * KB, key));
    const job = (payload) => ({ payload, queueUrl: `${queueUrl}.fifo`, groupId: 'g' });
    const outage = vi.spyOn(store.sender, 'send').mockRejectedValue(new Error('SQS is down'));
    for (const [key, payload] of payloads.entries())
      await operation.enqueue(request(`${key}`, job(payload))).catch(() => {});
    outage.mockRestore();
    vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 600_000, shouldAdvanceTime: true });
    onTestFinished(() => vi.useRealTimers());
    const { up, down } = await traffic(() => reconcile({ store, operations: [operation] }));
    const ids = payloads.map((_, key) => operation.idFor(request(`${key}`)));
    expect(sent.map(({ id }) => id)).toEqual(ids);
    expect(up + down).toBeLessThan(128 * KB);
    for (const [index, id] of ids.entries())
      expect((await store.get(id)).delivery.payloadJson === `"${payloads[index]}"`).toBe(true);
  });

  test('a refused write leaves the payload, and is told the whole record', async () => {
    const { store, enqueue } = await jobs(engine);
    const stale = await store.get(await enqueue('a', noise(20 * KB)));
    const current = changed(stale);
    await store.replace(stale, current);
    const conflict = { kind: 'conflict', current };
    for (const payloadJson of [undefined, `"${noise(20 * KB, 'other')}"`]) {
      expect(await store.replace(stale, withPayload(stale, payloadJson))).toEqual(conflict);
      expect(await store.create(withPayload(stale, payloadJson))).toEqual(conflict);
    }
    expect(await store.get(stale.id)).toEqual(current);
  });

  test('a record whose payload is missing is unreadable', async () => {
    const { store, enqueue, losePayload } = await jobs(engine);
    const id = await enqueue('a', noise(20 * KB));
    await losePayload(id);
    await expect(store.get(id)).rejects.toMatchObject({
      code: 'SEMEL_UNREADABLE_RECORD',
      message: expect.stringContaining('its payload is missing'),
    });
  });
});

describe.each([...setups, ['Valkey', 'iovalkey']])('on %s through %s', (engine, library) => {
  test('every change of a payload is stored, also when different ones go out together', async () => {
    const { store, enqueue, hasPayload } = await jobs(engine, library);
    // With its quotes, the first is the longest that stays in the record.
    const short = noise(16 * KB - 2);
    const payloads = [undefined, short, `${short}a`, `${short}b`];
    const pairs = payloads.flatMap((before) => payloads.map((after) => [before, after]));
    const ids = await Promise.all(pairs.map(([before], key) => enqueue(`${key}`, before ?? null)));
    const records = await Promise.all(ids.map((id) => store.get(id)));
    const nexts = records.map((record, index) =>
      withPayload(record, JSON.stringify(pairs[index][1])),
    );
    const replaceAll = () =>
      Promise.all(records.map((record, index) => store.replace(record, nexts[index])));
    expect(await replaceAll()).toEqual(ids.map(() => WRITTEN));
    expect(await Promise.all(ids.map((id) => store.get(id)))).toEqual(nexts);
    expect(await Promise.all(ids.map(hasPayload))).toEqual(
      pairs.map(([, after]) => after?.length > short.length),
    );
    const { records: scanned } = await store.scan({ limit: 1000 });
    expect(ids.map((id) => scanned.find((record) => record.id === id))).toEqual(nexts);
  });

  test('an attached record brings its own payload, and keeps none that it overwrites', async () => {
    const { store, enqueue, hasPayload } = await jobs(engine, library);
    const [parent, small, large] = await Promise.all(
      [noise(20 * KB), 1, noise(20 * KB)].map(async (each, key) =>
        store.get(await enqueue(`${key}`, each)),
      ),
    );
    const records = [withPayload(small, `"${noise(20 * KB, 'new')}"`), withPayload(large, '1')];
    const next = changed(parent);
    await store.replace(parent, next, { attachments: { writes: [], records } });
    for (const record of [next, ...records]) expect(await store.get(record.id)).toEqual(record);
    expect(await hasPayload(large.id)).toBe(false);
  });
});

test.each(engines)('a transaction ends a large job on %s', async (engine) => {
  const { store, operation, enqueue, sent, insert, orders, hasPayload } = await jobs(engine);
  const id = await enqueue('a', noise(20 * KB));
  const worker = jobWorker(operation, (_, attempt) =>
    attempt.transaction(async (tx) => void (await insert(tx, 'a'))),
  );
  await worker(sqsEvent({ body: sent[0].message.body }), lambdaContext());
  expect([(await store.get(id)).state, await orders(), await hasPayload(id)]).toEqual([
    'completed',
    ['a'],
    false,
  ]);
});
