import { httpHandler } from 'semel/http';
import { httpApiEvent } from 'semel/testing';
import { expect, it, vi } from 'vitest';
import { escalate } from '../../src/core/advance.js';
import { embeddedMetrics } from '../../src/telemetry/cloudwatch.js';
import { keys } from '../fixtures/dynamo.js';
import { createWorld, request, START_MS, throwing } from '../fixtures/world.js';

async function completed(answer, options = {}) {
  const world = createWorld();
  const verify = vi.fn(answer);
  const pay = world.define({ verify, spotCheckFraction: 1, ...options });
  await pay.run(request, () => 'paid');
  const after = (seconds) => {
    world.jump(seconds);
    return world.reconcile([pay]);
  };
  const listed = () => world.store.records().filter(({ due }) => due);
  return { world, pay, verify, after, listed };
}

it('a difference is listed and counted once, and changes no replay', async () => {
  const { world, pay, verify, after, listed } = await completed(() => ({ verdict: 'absent' }));
  await after(59);
  expect(verify).not.toHaveBeenCalled();
  for (const seconds of [1, 3600]) await after(seconds);
  expect(listed()).toMatchObject([{ state: 'completed', concern: 'effect-differs' }]);
  const metrics = world.events('reconciled').flatMap((event) => embeddedMetrics(event) ?? []);
  expect(metrics).toMatchObject([{ Differences: 1 }]);
  expect(await pay.run(request, vi.fn())).toBe('paid');
});

it('about the given fraction is checked, and correct work is left as it is', async () => {
  const correct = () => ({ verdict: 'correct', result: 'other' });
  const { pay, verify, after, listed } = await completed(correct, { spotCheckFraction: 0.1 });
  for (const key of keys(500)) await pay.run({ ...request, key }, () => 'paid');
  await after(60);
  expect(Math.abs(verify.mock.calls.length - 50)).toBeLessThan(20);
  expect(listed()).toEqual([]);
});

it('each finished step is checked, also after a commit', async () => {
  const world = createWorld();
  const step = (verdict) => ({ safeToRerun: false, verify: () => ({ verdict }) });
  const steps = { charge: step('correct'), ship: step('divergent'), unused: step('absent') };
  const order = world.define({ safeToRerun: true, steps, spotCheckFraction: 1 });
  await order.run(request, async (attempt) => {
    for (const name of ['charge', 'ship']) await attempt.step(name, () => name);
    return attempt.commit({ result: 'done' });
  });
  world.jump(60);
  await world.reconcile([order]);
  expect((await world.record(order)).history.at(-1)).toMatchObject({
    step: 'ship',
    verdict: 'divergent',
  });
});

it('a stored refusal is not checked', async () => {
  const world = createWorld();
  const pay = world.define({ verify: () => ({ verdict: 'absent' }), spotCheckFraction: 1 });
  const handler = httpHandler(pay, { scope: () => 'all' }, () => ({ statusCode: 402 }));
  await handler(httpApiEvent({ key: 'key' }), world.context(30));
  expect(world.store.records()).toMatchObject([{ operation: 'pay', state: 'completed' }]);
});

it('a check that gets no answer is tried again, and then dropped', async () => {
  const { verify, after, listed } = await completed(throwing(new Error('down')));
  for (const seconds of [60, 60, 3600]) await after(seconds);
  expect([verify.mock.calls.length, listed()]).toEqual([3, []]);
});

it('a reminder that the first release has sent to review is taken out again', async () => {
  const { world, after, listed } = await completed(() => ({ verdict: 'correct' }));
  const stamp = { nowMs: START_MS, revision: 'released', by: 'reconciler' };
  await world.store.replace(listed()[0], escalate(listed()[0], {}, stamp));
  await after(300);
  expect(listed()).toEqual([]);
});

it('is refused without a verify', () => {
  expect(() => createWorld().define({ spotCheckFraction: 0.1 })).toThrow('needs a verify');
});

it('unknown work does not wait behind the checks of its own operation', async () => {
  const asked = [];
  const { pay, world, after } = await completed(async ({ subject }) => {
    asked.push(subject);
    await new Promise(setImmediate);
    return { verdict: 'correct' };
  });
  for (const key of keys(60)) await pay.run({ ...request, key }, () => 'paid');
  world.jump(1);
  const unknown = { ...request, key: 'unknown', subject: 'unknown' };
  await pay.run(unknown, throwing(new Error('timeout'))).catch(() => {});
  await after(60);
  expect(asked).toHaveLength(62);
  expect(asked.slice(0, 20)).toContain('unknown');
});
