import { createHash } from 'node:crypto';
import { DeleteItemCommand, PutItemCommand } from '@aws-sdk/client-dynamodb';
import fc from 'fast-check';
import { defineOperation } from 'semel';
import { dynamoStore } from 'semel/dynamodb';
import { jobWorker } from 'semel/jobs';
import { sqsEvent } from 'semel/testing';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { advance, settledAs } from '../../../src/core/advance.js';
import { provideEnvironment, realEnvironment } from '../../../src/runtime/environment.js';
import { partKeysOf } from '../../../src/stores/dynamodb/item.js';
import { sizeOfItem } from '../../../src/stores/dynamodb/size.js';
import { createDynamo } from '../../fixtures/dynamo.js';
import { at } from '../../fixtures/records.js';
import { failureOf, request } from '../../fixtures/world.js';
import { createTable, dynamoClient } from '../../support/services.js';

const KB = 1024;
const queueUrl = 'http://127.0.0.1/1/jobs';
const sender = { send: async (envelopes) => envelopes.map(() => undefined) };
/** Text that compresses to about `bytes`. */
const noise = (bytes, seed = '') =>
  createHash('shake128', { outputLength: bytes }).update(seed).digest('base64');
const unsafeSteps = (count) =>
  Object.fromEntries(Array.from({ length: count }, (_, n) => [`s${n}`, { safeToRerun: false }]));
const changed = (record, changes = {}) =>
  advance(record, changes, { event: 'amended' }, at(Date.now()));
const plain = (value) => JSON.parse(JSON.stringify(value));

/** Times and tokens decide how well a record compresses, so each run gets the same ones. */
function makeRepeatable() {
  let ticks = 0;
  const environment = {
    ...realEnvironment,
    now: () => 1_800_000_000_000 + ticks,
    random: () => 0.5,
    token: () => String(ticks++),
  };
  provideEnvironment(() => environment);
  onTestFinished(() => provideEnvironment(undefined));
}

/**
 * Counts write units as DynamoDB bills them: by the larger of the old and the new item, even for a
 * delete or a refused write. DynamoDB Local reports none for a refusal. The index is not counted.
 */
async function billed(options) {
  makeRepeatable();
  const client = dynamoClient();
  const sizes = new Map();
  let units = 0;
  client.middlewareStack.add(
    (next, { commandName }) =>
      async (args) => {
        if (!/PutItem|DeleteItem/.test(commandName)) return next(args);
        const { Item, Key = Item } = args.input;
        units += Math.ceil(Math.max(1, sizeOfItem(Item), sizes.get(Key.pk.S) ?? 0) / KB);
        const reply = await next(args);
        sizes.set(Key.pk.S, sizeOfItem(Item));
        return reply;
      },
    { step: 'initialize' },
  );
  const store = dynamoStore({ tableName: await createTable(), client, sender });
  async function unitsOf(work) {
    units = 0;
    await work();
    return units;
  }
  return {
    unitsOf,
    operation: defineOperation({ name: 'pay', store, safeToRerun: true, ...options }),
  };
}

const runSteps = async (attempt, steps, resultOf) => {
  for (const name of Object.keys(steps)) await attempt.step(name, () => resultOf(name));
};

describe('write units', () => {
  it('a job of 2 MB with ten steps writes its payload once, and no duplicate writes it again', async () => {
    const steps = unsafeSteps(10);
    const { operation, unitsOf } = await billed({ steps });
    // As text it is 2,000 KB.
    const payload = noise(1500 * KB);
    const enqueue = () => operation.enqueue({ ...request, payload, queueUrl });
    let given;
    const worker = jobWorker(operation, (input, attempt) => {
      given = input;
      return runSteps(attempt, steps, () => 'ok');
    });
    const body = JSON.stringify({ operationId: operation.idFor(request) });
    const context = { awsRequestId: 'worker', getRemainingTimeInMillis: () => 60_000 };

    expect(await unitsOf(enqueue)).toBe(1506);
    // With no reconciler, the first duplicate sends the message again, and notes that.
    expect([await unitsOf(enqueue), await unitsOf(enqueue)]).toEqual([1, 0]);
    // Deleting the payload costs what writing it did.
    expect(await unitsOf(() => worker(sqsEvent({ body }), context))).toBe(1520);
    expect(given === payload).toBe(true);
  });

  it('a replay of 300 KB costs one', async () => {
    const { operation, unitsOf } = await billed();
    await operation.run(request, () => noise(300 * KB));
    expect(await unitsOf(() => operation.run(request, vi.fn()))).toBe(1);
  });

  it.each([
    [100, 10, 0, 219],
    [30, 10 * KB, 0, 995],
    [30, 10, 11 * KB, 109],
  ])(
    '%i steps of %i bytes, with a subject of %i, cost %i',
    async (count, bytes, subjectBytes, units) => {
      const steps = unsafeSteps(count);
      const { operation, unitsOf } = await billed({ steps });
      const input = { ...request, subject: noise(subjectBytes) };
      const work = (attempt) => runSteps(attempt, steps, (name) => noise(bytes, name));
      expect(await unitsOf(() => operation.run(input, work))).toBe(units);
    },
  );
});

describe('blocks', () => {
  const payload = noise(20 * KB);

  /** A waiting job with a large payload. */
  async function waitingJob() {
    const dynamo = await createDynamo({}, { sender });
    await dynamo.operation.enqueue({ ...request, payload, queueUrl });
    const id = dynamo.operation.idFor(request);
    return { ...dynamo, id, record: await dynamo.store.get(id) };
  }

  /** The table holds the record and the parts that it points at, and nothing else. */
  async function expectTidy(items) {
    const all = await items();
    const item = all.find(({ revision }) => revision);
    expect(all.map(({ pk }) => pk.S).sort()).toEqual([item.pk.S, ...partKeysOf(item)].sort());
    for (const { expiresAt } of all) expect(expiresAt).toEqual(item.expiresAt);
    return item;
  }

  it('any changes, by writers that win or lose, read back whole and leave nothing behind', async () => {
    const { store, items, id, record: first } = await waitingJob();
    const json = fc
      .tuple(fc.constantFrom(0, 3 * KB, 5 * KB, 20 * KB), fc.constantFrom('', '\n', '😀'))
      .map(([bytes, text]) => JSON.stringify(noise(bytes, text) + text));
    const change = fc.record({
      member: fc.constantFrom('subject', 'payload', 'a', 'b', '__proto__', 'state'),
      json: fc.option(json, { nil: undefined }),
      writer: fc.constantFrom('owner', 'owner', 'copy', 'stale', 'twice'),
    });
    const step = { state: 'done', attempt: 1, startedAtMs: 0, safeUntilMs: 0 };
    const changesFor = (record, { member, json }) =>
      ({
        subject: { subject: json && JSON.parse(json) },
        payload: { delivery: { ...first.delivery, payloadJson: json } },
        state:
          json?.length > 5 * KB
            ? settledAs('completed', { resultJson: json })
            : { state: 'manual_review' },
      })[member === '__proto__' ? 'none' : member] ?? {
        steps: { ...record.steps, [member]: { ...step, resultJson: json } },
      };

    let [before, record] = [first, changed(first)];
    await store.replace(before, record);
    const formats = new Set();
    for (const each of fc.sample(change, { seed: 16, numRuns: 70 })) {
      const from = { copy: structuredClone(record), stale: before }[each.writer] ?? record;
      const next = changed(from, changesFor(from, each));
      const { kind } = await store.replace(from, next);
      expect(kind).toBe(each.writer === 'stale' ? 'conflict' : 'written');
      if (each.writer === 'twice') await store.replace(from, next);
      if (kind === 'written') [before, record] = [record, next];
      expect(plain(await store.get(id))).toEqual(plain(record));
      formats.add((await expectTidy(items)).format.N);
    }
    expect([...formats].sort()).toEqual(['1', '2']);
  });

  it('survive a write that is repeated after somebody has built on it', async () => {
    const { store, items, id, record } = await waitingJob();
    const second = changed(record, { subject: noise(9 * KB) });
    await store.replace(record, second);
    const third = changed(second);
    await store.replace(second, third);

    expect(plain((await store.replace(record, second)).current)).toEqual(plain(third));
    expect(plain(await store.get(id))).toEqual(plain(third));
    await expectTidy(items);
  });

  it("are indexed in their record's shard, so that no one partition takes them all", async () => {
    const { items, id } = await waitingJob();
    const shard = Number.parseInt(id.slice(0, 4), 16) % 32;
    const shards = (await items()).map(({ dueShard }) => dueShard.S.replace('outbox', 'work'));
    expect(shard).not.toBe(0);
    expect(shards.sort()).toEqual([`parts#${shard}`, `work#${shard}`]);
  });

  it('are not read again after a lost race', async () => {
    const { store, record, requests } = await waitingJob();
    await store.replace(record, changed(record));
    requests.length = 0;
    const { current } = await store.replace(record, changed(record));
    expect(requests).toEqual(['PutItem']);
    expect(current.delivery.payloadJson === JSON.stringify(payload)).toBe(true);
  });

  it.each([
    ['the record that it read', (record) => record, {}, ['GetItem', 'PutItem']],
    ['a copy', structuredClone, {}, undefined],
    [
      'a record that can have no blocks',
      (record) => record,
      { state: 'completed', outcome: {} },
      undefined,
    ],
  ])(
    'a reader who leaves the payload out keeps it, when it changes %s',
    async (_, pass, changes, calls) => {
      const { store, id, requests, items } = await waitingJob();
      requests.length = 0;
      const light = pass(await store.get(id, { withoutPayload: true }));
      expect(JSON.stringify(light).length).toBeLessThan(2 * KB);
      await store.replace(light, changed(light, changes));
      if (calls) expect(requests).toEqual(calls);
      expect((await store.get(id)).delivery.payloadJson === JSON.stringify(payload)).toBe(true);
      await expectTidy(items);
    },
  );

  it.each([
    ['missing', (TableName, { pk }) => new DeleteItemCommand({ TableName, Key: { pk } })],
    [
      'damaged',
      (TableName, { pk }) => new PutItemCommand({ TableName, Item: { pk, body: { S: '' } } }),
    ],
  ])('a record whose block is %s is unreadable', async (_, damage) => {
    const { store, id, items, direct, tableName } = await waitingJob();
    await direct.send(
      damage(
        tableName,
        (await items()).find(({ revision }) => !revision),
      ),
    );
    expect((await failureOf(store.get(id))).code).toBe('SEMEL_UNREADABLE_RECORD');
  });

  it('are not used for a small job, or for a call without steps', async () => {
    const { operation, items } = await createDynamo({}, { sender });
    await operation.enqueue({ ...request, payload: noise(3 * KB), queueUrl });
    const during = await operation.run(
      { ...request, key: 'call', subject: noise(11 * KB) },
      async () => (await items()).map(({ format }) => format.N),
    );
    expect(during).toEqual(['1', '1']);
  });
});

it("a write that takes out a settled record's result fails until its part is deleted", async () => {
  const { operation, store, wire, items } = await createDynamo();
  await operation.run(request, () => noise(20 * KB));
  const record = await store.get(operation.idFor(request));
  const emptied = changed(record, { outcome: {} });
  wire.fault = (send, name) => (name === 'DeleteItem' ? Promise.reject(new Error('down')) : send());
  await expect(store.replace(record, emptied)).rejects.toThrow('down');

  wire.fault = (send) => send();
  await store.replace(record, emptied);
  expect(await items()).toHaveLength(1);
});
