import { RetryableError } from 'semel';
import { describe, expect, it, vi } from 'vitest';
import { environment, sleep } from '../../src/runtime/environment.js';
import { memoryStore } from '../../src/stores/memory.js';
import { keys } from '../fixtures/dynamo.js';
import {
  createWorld,
  failureOf,
  idle,
  leaveUnknown,
  request,
  throwing,
} from '../fixtures/world.js';

const correct = () => ({ verdict: 'correct' });
const states = (world, name) =>
  new Set(world.store.records().flatMap((each) => (each.operation === name ? [each.state] : [])));

async function backlog(world, count, options) {
  const operation = world.define(options);
  for (const key of keys(count)) await leaveUnknown(operation, { key });
  world.jump(1);
  return operation;
}

it('a payout does not wait behind 2,000 slow records', async () => {
  const world = createWorld();
  const verify = vi.fn(() => sleep(environment(), 8000).then(correct));
  const slow = await backlog(world, 2000, { name: 'slow', verify });
  const pay = await backlog(world, 1, { verify: correct });
  world.jump(60);
  const pass = world.reconcile([slow, pay]);
  await idle();
  expect(states(world, 'pay')).toEqual(new Set(['completed']));
  expect((await world.through(pass)).finished).toBe(false);
  // Five waves, which grow to the default concurrency.
  expect(verify).toHaveBeenCalledTimes(10 + 20 + 40 + 50 + 50);
});

describe('a provider that keeps failing', () => {
  it('gets a few calls in a pass, and its records still reach a person', async () => {
    const world = createWorld();
    const verify = vi.fn(() => idle().then(throwing(new Error('429'))));
    const pay = await backlog(world, 300, { verify });
    world.jump(60);
    expect(await world.reconcile([pay])).toMatchObject({ postponed: 300, finished: false });
    expect(verify.mock.calls.length).toBeLessThan(15);
    world.jump(3600);
    expect(await world.reconcile([pay])).toMatchObject({ postponed: 300, escalated: 0 });
    world.jump(3600);
    expect((await world.reconcile([pay])).escalated).toBe(300);
    expect(verify.mock.calls.length).toBeLessThan(45);
  });

  it('gets a few resumes in a pass', async () => {
    const world = createWorld();
    const resume = vi.fn(async (attempt) => {
      await attempt.step('charge', idle);
      throw new RetryableError('down');
    });
    const order = world.define({
      safeToRerun: true,
      steps: { charge: { safeToRerun: false } },
      resume,
    });
    for (const key of keys(50)) await failureOf(order.run({ ...request, key }, resume));
    resume.mockClear();
    world.jump(60);
    await world.reconcile([order]);
    expect(resume.mock.calls.length).toBeGreaterThan(4);
    expect(resume.mock.calls.length).toBeLessThan(15);
  });
});

describe('two services on one table', () => {
  async function services() {
    const send = vi.fn(async (messages) => messages.map(() => new Error('AccessDenied')));
    const world = createWorld(memoryStore({ sender: { send } }));
    const [ours, theirs] = ['ours', 'theirs'].map((name) =>
      world.define({ name, verify: correct }),
    );
    await world.reconcile([theirs]);
    await leaveUnknown(theirs);
    const messages = [{ queueUrl: 'https://sqs.us-east-1.amazonaws.com/1/theirs', body: 'x' }];
    await theirs.run({ ...request, key: 'sends' }, (attempt) => attempt.commit({ messages }));
    send.mockClear();
    return { world, ours, theirs, send };
  }

  it("leave each other's records and messages alone", async () => {
    const { world, ours, theirs, send } = await services();
    for (const operations of [[ours], [], [ours]]) {
      world.jump(60);
      expect(await world.reconcile(operations)).toMatchObject({ examined: 2, skipped: 2 });
    }
    expect(send).not.toHaveBeenCalled();
    expect((await world.reconcile([theirs])).completed).toBe(1);
    expect(send).toHaveBeenCalledTimes(1);
  });

  it('tell a person about those of a reconciler that has stopped', async () => {
    const { world, ours, theirs } = await services();
    world.jump(3600);
    await world.reconcile([ours]);
    expect((await world.record(theirs)).state).toBe('manual_review');
  });
});

it('a pass holds only a few large jobs at once', async () => {
  const world = createWorld();
  const report = world.define();
  const queueUrl = 'https://sqs.us-east-1.amazonaws.com/1/jobs';
  const payload = 'x'.repeat(300_000);
  for (const key of keys(20)) await report.enqueue({ ...request, key, payload, queueUrl });
  let inFlight = 0;
  let most = 0;
  for (const method of ['get', 'replace']) {
    const call = world.store[method];
    world.store[method] = async (...input) => {
      most = Math.max(most, ++inFlight);
      await idle();
      inFlight--;
      return call(...input);
    };
  }
  world.jump(120);
  expect((await world.reconcile([report])).sent).toBe(20);
  expect(most).toBe(2);
});

it('a pass doubles its reads while the records are small', async () => {
  const world = createWorld();
  const report = world.define();
  const queueUrl = 'https://sqs.us-east-1.amazonaws.com/1/jobs';
  for (const key of keys(23)) await report.enqueue({ ...request, key, payload: 1, queueUrl });
  const unread = new Set(keys(23).map((key) => report.idFor({ ...request, key })));
  const waves = [];
  let wave;
  const { get } = world.store;
  world.store.get = async (id, options) => {
    if (!unread.delete(id)) return get(id, options);
    if (!wave) waves.push(0);
    wave ??= idle().then(() => {
      wave = undefined;
    });
    waves[waves.length - 1]++;
    await wave;
    return get(id, options);
  };
  world.jump(120);
  await world.reconcile([report]);
  expect(waves).toEqual([1, 2, 4, 8, 8]);
});
