import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { dynamoStore } from 'semel/dynamodb';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { advance } from '../../../src/core/advance.js';
import { withReplayCache } from '../../../src/stores/dynamodb/replay-cache.js';
import { createDynamo } from '../../fixtures/dynamo.js';
import { at, inState } from '../../fixtures/records.js';
import { failureOf, request } from '../../fixtures/world.js';

async function cached(replayCache, options = {}) {
  vi.useFakeTimers({ toFake: ['Date'] });
  onTestFinished(() => vi.useRealTimers());
  const dynamo = await createDynamo(options, { replayCache });
  /** The answer, and the number of requests that it took. */
  async function call(result, key = request.key) {
    const before = dynamo.requests.length;
    const answer = await dynamo.operation.run({ ...request, key }, () => result);
    return [answer, dynamo.requests.length - before];
  }
  return { ...dynamo, call };
}

/** Changes the stored result, as an erasure does. */
async function overwrite(store, id) {
  const record = await store.get(id);
  const changes = { outcome: { resultJson: '"changed"' } };
  await store.replace(record, advance(record, changes, { event: 'amended' }, at(Date.now())));
}

describe('the replay cache', () => {
  it('is off by default', async () => {
    const { call } = await cached(undefined);
    await call('first');
    expect(await call('second')).toEqual(['first', 1]);
  });

  it("misses another process's change for its seconds at most, however often it is used", async () => {
    const { call, operation, tableName } = await cached({ seconds: 10 });
    await call('first');
    await overwrite(dynamoStore({ tableName }), operation.idFor(request));
    const answers = [];
    for (const ms of [5000, 4999, 1, 0]) {
      vi.advanceTimersByTime(ms);
      answers.push(await call('second'));
    }
    expect(answers).toEqual([
      ['first', 0],
      ['first', 0],
      ['changed', 1],
      ['changed', 0],
    ]);
  });

  it("sees its own process's change at once", async () => {
    const { call, operation, store } = await cached({ seconds: 10 });
    await call('first');
    await overwrite(store, operation.idFor(request));
    expect(await call('second')).toEqual(['changed', 0]);
  });

  it('still refuses another payload', async () => {
    const { call, operation } = await cached({ seconds: 10 });
    await call('first');
    const error = await failureOf(operation.run({ ...request, payload: 'other' }, vi.fn()));
    expect(error.code).toBe('SEMEL_PAYLOAD_MISMATCH');
  });

  it('keeps no work that is unsettled, and no key past its retention', async () => {
    const options = { safeToRerun: true, retentionSeconds: 600 };
    const { call, operation } = await cached({ seconds: 3600 }, options);
    await failureOf(operation.run(request, () => Promise.reject(new Error('down'))));
    expect(await call('first')).toEqual(['first', 3]);
    vi.advanceTimersByTime(601_000);
    expect((await call('second'))[0]).toBe('second');
  });

  it("keeps none of Semel's own records", async () => {
    const { store, requests } = await cached({ seconds: 10 });
    const list = { ...inState.completed, operation: 'semel:group', expiresAtMs: Date.now() * 2 };
    await store.create(list);
    await store.create(list);
    expect(requests).toHaveLength(2);
  });

  it('drops the oldest to stay within its bytes, and none for a result that cannot fit', async () => {
    const { call } = await cached({ seconds: 10, maxBytes: 10_000 });
    for (const key of 'abc') await call('é'.repeat(2000), key);
    await call('x'.repeat(10_000), 'd');
    const counts = [];
    for (const key of 'dcba') counts.push((await call('again', key))[1]);
    expect(counts).toEqual([1, 0, 0, 1]);
  });

  it('holds on to no more memory than its bytes, while other code fills small buffers', async () => {
    setFlagsFromString('--expose-gc');
    const collect = runInNewContext('gc');
    // The second collection waits until the first one's buffers are freed.
    const bytesInUse = () => collect() ?? collect() ?? process.memoryUsage().arrayBuffers;
    const maxBytes = 1_000_000;
    const swap = withReplayCache(async () => ({ kind: 'written' }), { seconds: 3600, maxBytes });
    const settled = (id) => ({ ...inState.completed, id, expiresAtMs: Date.now() * 2 });
    const before = bytesInUse();
    for (let count = 0; count < 3000; count++) {
      Buffer.from('x'.repeat(4000));
      await swap(undefined, settled(`key${count}`));
    }
    expect(bytesInUse() - before).toBeLessThan(2 * maxBytes);
    expect((await swap(undefined, settled('key2999'))).kind).toBe('conflict');
  });

  it.each([
    [true, 'replayCache is true'],
    [{}, 'seconds is missing'],
    [{ seconds: 5, maxBytes: 0 }, 'maxBytes is 0'],
  ])('refuses %j', (replayCache, message) => {
    expect(() => dynamoStore({ replayCache })).toThrow(message);
  });
});
