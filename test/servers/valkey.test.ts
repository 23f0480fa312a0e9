import { randomUUID } from 'node:crypto';
import { CreateQueueCommand, ReceiveMessageCommand, SQSClient } from '@aws-sdk/client-sqs';
import { createClient, createCluster } from '@redis/client';
import { Cluster, Valkey } from 'iovalkey';
import { defineOperation } from 'semel';
import { reconcile } from 'semel/reconciler';
import { memoryStore, storeContract, testHarness } from 'semel/testing';
import { valkeyStore } from 'semel/valkey';
import { afterAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { startSqsEmulator } from '../../infra/local/sqs-emulator.js';
import { startValkey, startValkeyCluster } from '../../infra/local/valkey.js';
import { waitFor } from '../../infra/local/wait.js';

const host = '127.0.0.1';
const [server, cluster] = await Promise.all([startValkey(), startValkeyCluster()]);
const clients = {
  iovalkey: new Valkey(server.port, host),
  'iovalkey with a key prefix': new Valkey(server.port, host, { keyPrefix: 'a[1]*\\' }),
  'an iovalkey cluster': new Cluster([{ host, port: cluster.port }]),
  'node-redis': await createClient({ url: `redis://${host}:${server.port}` }).connect(),
  'a node-redis cluster': await createCluster({
    rootNodes: [{ url: `redis://${host}:${cluster.port}` }],
  }).connect(),
};
afterAll(async () => {
  for (const client of Object.values(clients)) await valkeyStore({ client }).close();
  await Promise.all([server.stop(), cluster.stop()]);
});

describe.each(Object.entries(clients))('on %s', (_, client) => {
  for (const { name, run } of storeContract(() => valkeyStore({ client, name: randomUUID() })))
    test(name, run);
});

function payouts(options = {}, more = {}) {
  const store = valkeyStore({ client: clients.iovalkey, name: randomUUID(), ...options });
  const operation = defineOperation({ name: 'pay', store, safeToRerun: false, ...more });
  const paid = [];
  const pay = (key, work = () => paid.push(key)) =>
    operation.run({ scope: 'shop', key, payload: null }, work);
  return { store, operation, paid, pay };
}

async function ownServer(...settings) {
  const own = await startValkey(...settings);
  const client = new Valkey(own.port, host).on('error', () => {});
  onTestFinished(async () => {
    client.disconnect();
    await own.stop();
  });
  return { ...own, client };
}

test('a first call takes two round trips and a replay one, with one more each minute for the check', async () => {
  const sent = vi.spyOn(clients.iovalkey, 'sendCommand');
  onTestFinished(() => sent.mockRestore());
  const { pay, paid } = payouts();
  await pay('a');
  expect(sent).toHaveBeenCalledTimes(3);
  await pay('a');
  expect(sent).toHaveBeenCalledTimes(4);
  await pay('b');
  expect(sent).toHaveBeenCalledTimes(6);
  expect(paid).toEqual(['a', 'b']);
});

test('a settled record expires, and a held one waits for the reconciler', async () => {
  const verify = () => ({ verdict: 'correct', result: 'found' });
  const { store, operation, pay } = payouts({}, { verify, verifyAfterSeconds: 0 });
  await expect(pay('a', () => Promise.reject(new Error('lost')))).rejects.toThrow();
  const key = `{${store.name}}:${operation.idFor({ scope: 'shop', key: 'a' })}`;
  expect(await clients.iovalkey.ttl(key)).toBe(-1);
  await waitFor(
    'a verdict',
    async () => (await reconcile({ store, operations: [operation] })).completed === 1,
  );
  expect(await pay('a')).toBe('found');
  expect((await clients.iovalkey.ttl(key)) / 86_400).toBeCloseTo(30);
});

test('a commit sends its messages, and refuses writes before anything is stored', async () => {
  const { sender, sent } = memoryStore();
  const { pay } = payouts({ sender });
  const messages = [{ queueUrl: 'http://127.0.0.1/1/receipts', body: 'paid' }];
  const withWrites = (attempt) => attempt.commit({ result: 1, writes: [{}], messages });
  await expect(pay('a', withWrites)).rejects.toThrow('cannot make your writes');
  await pay('b', (attempt) => attempt.commit({ result: 1, messages }));
  expect(sent.map(({ message }) => message.body)).toEqual(['paid']);
});

test('messages go to SQS unless it is given a sender', async () => {
  const { endpoint, stop } = await startSqsEmulator();
  const sqs = new SQSClient({ endpoint, useQueueUrlAsEndpoint: false });
  vi.stubEnv('AWS_ENDPOINT_URL_SQS', endpoint);
  onTestFinished(() => vi.unstubAllEnvs());
  onTestFinished(stop);
  const { QueueUrl } = await sqs.send(new CreateQueueCommand({ QueueName: 'receipts' }));
  const messages = [{ queueUrl: endpoint + new URL(QueueUrl).pathname, body: 'paid' }];
  await payouts().pay('a', (attempt) => attempt.commit({ messages }));
  const { Messages } = await sqs.send(new ReceiveMessageCommand({ QueueUrl }));
  expect(Messages).toMatchObject([{ Body: 'paid' }]);
});

test('stores of one name on two servers are not taken for one', async () => {
  const here = payouts({ name: 'shared' });
  const there = payouts({ name: 'shared', client: clients['an iovalkey cluster'] });
  const operations = [there.operation];
  await expect(reconcile({ store: here.store, operations })).rejects.toThrow('another store');
  const same = valkeyStore({ name: 'shared', client: clients['an iovalkey cluster'] });
  await reconcile({ store: same, operations });

  const harness = testHarness();
  onTestFinished(() => harness.close());
  await harness.invoke(() => here.pay('a').then(() => there.pay('a')), {});
  expect([here.paid, there.paid]).toEqual([['a'], ['a']]);
});

test('a damaged record is an error, and a scan goes past it', async () => {
  const { store, operation, pay, paid } = payouts();
  await pay('a');
  const id = operation.idFor({ scope: 'shop', key: 'b' });
  await clients.iovalkey.hset(`{${store.name}}:${id}`, 'other', 'data');
  await expect(pay('b')).rejects.toMatchObject({ code: 'SEMEL_UNREADABLE_RECORD' });
  expect(paid).toEqual(['a']);
  const { records, unreadableIds } = await store.scan({ limit: 100_000 });
  expect([records.length, unreadableIds]).toEqual([1, [id]]);
});

describe('a server that can forget', () => {
  test.each([
    ['eviction', ['--maxmemory-policy', 'volatile-lru']],
    ['restart', ['--appendonly', 'no']],
    ['restart', ['--appendfsync', 'everysec']],
    ['restart', ['--rename-command', 'CONFIG', '']],
  ])('by %s is refused before any work, unless that is accepted', async (risk, settings) => {
    const { client } = await ownServer(...settings);
    const refused = payouts({ client, acceptRisks: ['failover'] });
    await expect(refused.pay('a')).rejects.toThrow(`add '${risk}' to acceptRisks`);
    expect(await refused.store.diagnose()).toMatchObject([{ status: 'fail' }]);
    expect([refused.paid, await client.dbsize()]).toEqual([[], 0]);
    expect(await payouts({ client, acceptRisks: [risk] }).pay('a')).toBe(1);
  });

  test('by failover is refused, and its replica always', async () => {
    const primary = await ownServer();
    const replica = await ownServer('--replicaof', host, String(primary.port));
    await waitFor('a replica', async () => /connected_slaves:1/.test(await primary.cli('info')));
    await expect(payouts({ client: primary.client }).pay('a')).rejects.toThrow("add 'failover'");
    const acceptRisks = ['eviction', 'restart', 'failover'];
    await expect(payouts({ client: replica.client, acceptRisks }).pay('a')).rejects.toThrow(
      'it is no primary',
    );
  });

  test('since a minute ago is refused too', async () => {
    const { client, cli } = await ownServer();
    const { pay } = payouts({ client });
    await pay('a');
    await cli('config', 'set', 'maxmemory-policy', 'allkeys-lru');
    vi.setSystemTime(Date.now() + 60_000);
    onTestFinished(() => vi.useRealTimers());
    await expect(pay('b')).rejects.toThrow('allkeys-lru');
  });

  test('since the work began still takes its result', async () => {
    const { client, cli } = await ownServer();
    const { pay } = payouts({ client }, { leaseSeconds: 600 });
    onTestFinished(() => vi.useRealTimers());
    await pay('a', async () => {
      await cli('config', 'set', 'maxmemory-policy', 'allkeys-lru');
      vi.setSystemTime(Date.now() + 60_000);
      return 'paid';
    });
    await expect(pay('b')).rejects.toThrow('allkeys-lru');
    await cli('config', 'set', 'maxmemory-policy', 'noeviction');
    expect(await pay('a')).toBe('paid');
  });

  test('leaves no row in the index for a record that it has evicted', async () => {
    const { store, operation, pay } = payouts();
    await expect(pay('a', () => Promise.reject(new Error('lost')))).rejects.toThrow();
    await clients.iovalkey.del(`{${store.name}}:${operation.idFor({ scope: 'shop', key: 'a' })}`);
    await store.due({ lane: 'work', untilMs: Number.MAX_SAFE_INTEGER, limit: 10 });
    await store.due({ lane: 'review', untilMs: Number.MAX_SAFE_INTEGER, limit: 10 });
    expect(await clients.iovalkey.zcard(`{${store.name}}:due`)).toBe(0);
  });
});

test('a server that fills up during the work still takes its result', async () => {
  const { client, cli } = await ownServer();
  const { pay } = payouts({ client });
  await pay('a', () => cli('config', 'set', 'maxmemory', '1'));
  expect(await pay('a')).toBe('OK');
});

test('a full server refuses new keys, and replays the others', async () => {
  const { client, cli } = await ownServer();
  const { pay, paid } = payouts({ client });
  await pay('a');
  await cli('config', 'set', 'maxmemory', '1');
  await expect(pay('b')).rejects.toMatchObject({ code: 'SEMEL_STORE_UNAVAILABLE' });
  expect([await pay('a'), paid]).toEqual([1, ['a']]);
});

test('a server that is killed still replays when it is back', async () => {
  const { client, kill, start } = await ownServer();
  const { pay, paid } = payouts({ client });
  await pay('a');
  await kill();
  await start();
  expect([await pay('a'), paid]).toEqual([1, ['a']]);
});

test.each([
  [{ client: {} }, 'a client of iovalkey'],
  [{ name: 'a}b' }, 'letters, digits'],
  [{ acceptRisks: ['evict'] }, 'eviction, restart, failover'],
])('%j is refused by name', (options, message) => {
  expect(() => payouts(options)).toThrow(message);
});
