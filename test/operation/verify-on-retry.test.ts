import middy from '@middy/core';
import { httpHandler, idempotentHttp } from 'semel/http';
import { jobWorker } from 'semel/jobs';
import { sqsHandler } from 'semel/sqs';
import { httpApiEvent, memoryStore, sqsEvent } from 'semel/testing';
import { github, webhookHandler } from 'semel/webhooks';
import { describe, expect, it, vi } from 'vitest';
import { SECRET, SENDERS } from '../webhooks/senders.js';
import { gate, input, scene, timeout } from './steps-support.js';

const UNRESOLVED = { code: 'SEMEL_UNRESOLVED' };
const paid = { statusCode: 201, body: 'paid' };
const says = (verdict) => vi.fn(() => ({ verdict, result: paid }));

async function unknownOutcome(verify, options = {}) {
  const world = scene({ safeToRerun: false, verify, ...options });
  await expect(world.run(timeout)).rejects.toThrow('timeout');
  return world;
}

describe('a retry that meets an unknown outcome', () => {
  const request = () => httpApiEvent({ key: 'k' });
  it.each([
    [
      'httpHandler',
      (operation, work) => httpHandler(operation, { scope: 'public' }, work),
      request,
    ],
    [
      'idempotentHttp',
      (operation, work) => middy(work).use(idempotentHttp(operation, { scope: 'public' })),
      request,
    ],
    [
      'webhookHandler',
      (operation, work) => webhookHandler(operation, github({ secret: SECRET }), work),
      async () => httpApiEvent(await SENDERS.github.deliver({ id: 'd1', secret: SECRET })),
    ],
  ])('gets the result at once from %s', async (_, wrap, eventOf) => {
    const { operation, harness } = scene({ safeToRerun: false, verify: says('correct') });
    const work = vi.fn(timeout);
    const handler = wrap(operation, work);
    await expect(harness.invoke(handler, await eventOf())).rejects.toThrow('timeout');
    expect(await harness.invoke(handler, await eventOf())).toMatchObject(paid);
    expect(work).toHaveBeenCalledOnce();
  });

  it('goes on to the remaining steps, after asking about each open one', async () => {
    const step = { safeToRerun: false, verify: says('correct') };
    const { run, harness } = scene({ steps: { charge: step, reserve: step, ship: step } });
    const order = (work) => async (attempt) => [
      ...(await Promise.all([attempt.step('charge', work), attempt.step('reserve', work)])),
      await attempt.step('ship', () => 'shipped'),
    ];
    const work = vi.fn(timeout);
    await expect(run(order(work))).rejects.toThrow('timeout');
    expect(await run(order(work))).toEqual([paid, paid, 'shipped']);
    expect(work).toHaveBeenCalledTimes(2);
    expect(harness.events.filter(({ verdict }) => verdict === 'correct')).toHaveLength(2);
  });

  it('runs on absent only after verifyAfterSeconds, and needs no reconciler', async () => {
    const { run, harness } = await unknownOutcome(says('absent'));
    harness.advance(58);
    await expect(run(() => 'again')).rejects.toMatchObject(UNRESOLVED);
    harness.advance(2);
    expect(await run(() => 'again')).toBe('again');
  });

  it('does not count an absent that was asked early and answered late', async () => {
    const { run, harness } = await unknownOutcome(() => {
      harness.advance(2);
      return { verdict: 'absent' };
    });
    harness.advance(59);
    await expect(run(() => 'again')).rejects.toMatchObject(UNRESOLVED);
  });

  it('asks once for a whole storm', async () => {
    const { open, wait, reached } = gate();
    const verify = vi.fn(() => wait().then(() => ({ verdict: 'correct', result: 'paid' })));
    const { run, harness } = await unknownOutcome(verify);
    harness.advance(20);
    const first = run(timeout);
    await reached;
    const storm = await Promise.allSettled(Array.from({ length: 200 }, () => run(timeout)));
    open();
    expect(new Set(storm.map(({ reason }) => reason.code))).toEqual(new Set([UNRESOLVED.code]));
    expect(await first).toBe('paid');
    expect(verify).toHaveBeenCalledOnce();
  });

  it('is refused as usual when verify fails, or hangs for a third of its time', async () => {
    const verify = vi.fn(() => new Promise(() => {})).mockRejectedValueOnce(new Error('down'));
    const { run, runFor, harness, state } = await unknownOutcome(verify);
    await expect(run(timeout)).rejects.toMatchObject(UNRESOLVED);
    harness.advance(2);
    const refused = runFor(timeout, 9);
    await vi.waitFor(() => expect(verify).toHaveBeenCalledTimes(2));
    harness.advance(3);
    await expect(refused).rejects.toMatchObject(UNRESOLVED);
    expect(verify.mock.calls[1][0].signal.aborted).toBe(true);
    expect(await state()).toBe('awaiting_confirmation');
  });

  it.each([true, false])('asks a hanging verify once in a batch (context: %s)', async (isTimed) => {
    const verify = vi.fn(() => Promise.reject(new DOMException('hung', 'TimeoutError')));
    const { operation, harness } = scene({ safeToRerun: false, verify });
    const options = { key: ({ body }) => body, concurrency: 1, reportBatchItemFailures: true };
    const handler = sqsHandler(operation, options, timeout);
    const event = sqsEvent({ body: 'a' }, { body: 'b' });
    await harness.invoke(handler, event);
    const retry = isTimed ? harness.invoke(handler, event) : handler(event);
    expect((await retry).batchItemFailures).toHaveLength(2);
    expect(verify).toHaveBeenCalledOnce();
  });

  it('gets 202 with whenBusy: { location }', async () => {
    const { operation } = scene({ safeToRerun: false });
    const whenBusy = { location: (id) => `/orders/${id}` };
    const handler = httpHandler(operation, { scope: 'public', whenBusy }, timeout);
    await expect(handler(request())).rejects.toThrow('timeout');
    expect(await handler(request())).toMatchObject({
      statusCode: 202,
      headers: { Location: expect.stringMatching(/^\/orders\/\w{32}$/), 'Retry-After': '60' },
    });
  });
});

it('a first call, a replay and a refusal without verify cost no extra request', async () => {
  const memory = memoryStore();
  const calls = ['create', 'replace', 'get'].map((name) => vi.spyOn(memory, name));
  const requests = () => calls.map(({ mock }) => mock.calls.length);
  const { run } = scene({ safeToRerun: false, verify: says('correct'), store: memory });
  for (const _ of ['first', 'replay']) await run(() => 'paid');
  expect(requests()).toEqual([2, 1, 0]);
  const unverified = await unknownOutcome(undefined, { name: 'other', store: memory });
  await expect(unverified.run(timeout)).rejects.toMatchObject(UNRESOLVED);
  expect(requests()).toEqual([4, 2, 0]);
});

describe('without a person', () => {
  async function queuedJob(options) {
    const world = scene(options);
    await world.operation.enqueue({ ...input, queueUrl: 'https://sqs.test/1/jobs' });
    let delivered = 0;
    const work = async (handler) => {
      const worker = jobWorker(world.operation, handler, { reportBatchItemFailures: true });
      for (const { message } of world.store.sent.slice(delivered)) {
        delivered++;
        await world.harness.invoke(worker, sqsEvent({ body: message.body }));
      }
    };
    return { ...world, work };
  }

  it('a job runs once after 65 minutes in a healthy queue', async () => {
    const { reconcileAfter, work, state } = await queuedJob({ safeToRerun: false });
    for (let minutes = 0; minutes < 65; minutes++) await reconcileAfter(60);
    const handler = vi.fn();
    await work(handler);
    expect(await state()).toBe('completed');
    expect(handler).toHaveBeenCalledOnce();
  });

  it('a job outlasts a bad deploy of 30 minutes', async () => {
    const { reconcileAfter, work, state } = await queuedJob({
      safeToRerun: false,
      verify: says('absent'),
    });
    for (let minutes = 0; minutes < 33; minutes++) {
      await work(minutes < 30 ? timeout : () => 'done');
      await reconcileAfter(60);
      expect(await state()).not.toBe('manual_review');
    }
    expect(await state()).toBe('completed');
  });

  it('so does a request, unless its author has set maxAttempts', async () => {
    for (const maxAttempts of [undefined, 5]) {
      const { run, reconcileAfter } = await unknownOutcome(says('absent'), { maxAttempts });
      for (let minutes = 0; minutes < 30; minutes++) {
        await reconcileAfter(60);
        await expect(run(timeout)).rejects.toThrow();
      }
      await reconcileAfter(60);
      const answer = await run(() => 'done').catch(({ state }) => state);
      expect(answer).toBe(maxAttempts ? 'manual_review' : 'done');
    }
  });
});
