import { setTimeout as sleep } from 'node:timers/promises';
import { defineOperation } from 'semel';
import { startReconciler } from 'semel/reconciler';
import { memoryStore } from 'semel/testing';
import { afterEach, expect, it, onTestFinished, vi } from 'vitest';
import { held } from '../http/support.js';

afterEach(() => {
  vi.unstubAllEnvs();
  vi.useRealTimers();
});

function start(options) {
  const types = [];
  const onEvent = ({ type }) => types.push(type);
  const reconciler = startReconciler({ intervalSeconds: 0.01, onEvent, ...options });
  onTestFinished(reconciler.stop);
  return { ...reconciler, count: (type) => types.filter((each) => each === type).length };
}

it('makes pass after pass, and none once it is stopped', async () => {
  const { stop, count } = start({ store: memoryStore() });
  await expect.poll(() => count('pass')).toBeGreaterThan(1);
  await stop();
  const passes = count('pass');
  await sleep(50);
  expect(count('pass')).toBe(passes);
});

it('stops only when the verdict in hand has been stored', async () => {
  const store = memoryStore();
  const { work: verify, started, release } = held(() => ({ verdict: 'correct', result: 1 }));
  const operation = defineOperation({ name: 'pay', store, safeToRerun: false, verify });
  const request = { scope: 's', key: 'k', payload: null };
  await expect(operation.run(request, () => JSON.parse('{'))).rejects.toThrow();
  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 600_000 });
  const { stop } = start({ store, operations: [operation] });
  await started;
  const stopped = stop().then(() => store.get(operation.idFor(request)));
  setTimeout(release, 20);
  expect((await stopped).state).toBe('completed');
});

it('reports a pass that fails, and goes on', async () => {
  const store = memoryStore();
  const due = vi.spyOn(store, 'due').mockRejectedValue(new Error('The store is down'));
  const { count } = start({ store });
  await expect.poll(() => count('store-failed'), { timeout: 20_000 }).toBeGreaterThan(0);
  const passes = count('pass');
  due.mockRestore();
  await expect.poll(() => count('pass'), { timeout: 5000 }).toBeGreaterThan(passes);
});

it.each([
  [false, 1000],
  [true, 60_000],
])(
  'after a pass that ran out of time, observeOnly: %s pauses %i ms',
  async (observeOnly, pauseMs) => {
    vi.useFakeTimers();
    const store = memoryStore();
    vi.spyOn(store, 'due').mockImplementation(async ({ lane }) => {
      if (lane !== 'work') return { rows: [] };
      vi.setSystemTime(Date.now() + 25_000);
      return { rows: [{ id: 'a', atMs: 0 }] };
    });
    const { count } = start({ store, observeOnly, intervalSeconds: 60 });
    await vi.advanceTimersByTimeAsync(pauseMs - 1);
    expect(count('pass')).toBe(1);
    await vi.advanceTimersByTimeAsync(1);
    expect(count('pass')).toBe(2);
  },
);

it('does not hurry back to a provider that the pass has spared', async () => {
  vi.useFakeTimers();
  const store = memoryStore();
  const verify = vi.fn(() => Promise.reject(new Error('429')));
  const operation = defineOperation({ name: 'pay', store, safeToRerun: false, verify });
  for (let key = 0; key < 300; key++)
    await operation.run({ scope: 's', key, payload: null }, () => JSON.parse('{')).catch(() => {});
  vi.setSystemTime(Date.now() + 600_000);
  start({ store, operations: [operation], intervalSeconds: 60 });
  await vi.advanceTimersByTimeAsync(59_000);
  expect(verify.mock.calls.length).toBeGreaterThanOrEqual(5);
  expect(verify.mock.calls.length).toBeLessThan(15);
});

it('refuses wrong options at once, and a Lambda sandbox', () => {
  const store = memoryStore();
  expect(() => startReconciler({ store, intervalSeconds: 0 })).toThrow(/intervalSeconds is 0/);
  expect(() => startReconciler({})).toThrow(/store is missing/);
  vi.stubEnv('AWS_LAMBDA_RUNTIME_API', '127.0.0.1:1');
  expect(() => startReconciler({ store })).toThrow(/reconcilerHandler/);
});
