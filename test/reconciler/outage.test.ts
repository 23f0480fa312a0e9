import { expect, it, vi } from 'vitest';
import { Admin } from '../../src/admin/admin.js';
import { ALARM_AGE_MS } from '../../src/core/outage.js';
import { keys } from '../fixtures/dynamo.js';
import { createWorld, failureOf, leaveUnknown, request, throwing } from '../fixtures/world.js';

const failing = () => vi.fn(throwing(new TypeError('A bug')));

async function passes(world, operation, minutes) {
  for (let minute = 0; minute < minutes; minute++) {
    world.jump(60);
    await world.reconcile([operation]);
  }
  return world.record(operation);
}

it.each([{}, { steps: { log: { safeToRerun: true } } }])(
  'a verify that keeps failing is asked every five minutes for a second hour (%j)',
  async (options) => {
    const world = createWorld();
    const verify = failing();
    const pay = world.define({ verify, ...options });
    await leaveUnknown(pay);
    await passes(world, pay, 60);
    verify.mockClear();
    const { state, history } = await passes(world, pay, 59);
    expect(state).toBe('awaiting_confirmation');
    expect(verify).toHaveBeenCalledTimes(12);
    expect(history.map(({ event }) => event)).toContain('unknown');
    expect((await passes(world, pay, 1)).state).toBe('manual_review');
  },
);

it.each([{}, { steps: { log: { safeToRerun: true } } }])(
  'an hour that the author has set holds exactly (%j)',
  async (options) => {
    const world = createWorld();
    const pay = world.define({ verify: failing(), escalateAfterSeconds: 3600, ...options });
    await leaveUnknown(pay);
    expect((await passes(world, pay, 59)).state).toBe('awaiting_confirmation');
    expect((await passes(world, pay, 1)).state).toBe('manual_review');
  },
);

it('meanwhile the alarm sees its age, and an operator can list and decide it', async () => {
  const world = createWorld();
  const pay = world.define({ verify: failing() });
  await leaveUnknown(pay);
  const { id, revision } = await passes(world, pay, 95);
  const ages = world.events('pass').map(({ backlog }) => backlog.oldestUnresolvedSeconds);
  expect(ages).toEqual(Array.from({ length: 95 }, (_, index) => (index + 1) * 60));

  const admin = new Admin(world.store, async () => 'ops');
  expect((await admin.list()).cases).toMatchObject([
    { operationId: id, state: 'awaiting_confirmation' },
  ]);
  await admin.resolve({ operationId: id, action: 'retry', reason: 'no such charge', revision });
  expect(await pay.run(request, () => 'paid')).toBe('paid');
});

it('once the alarm has called a person, absent no longer runs what they may have done by hand', async () => {
  const world = createWorld();
  const verify = failing();
  const pay = world.define({ verify });
  await leaveUnknown(pay);
  await passes(world, pay, ALARM_AGE_MS / 60_000);

  verify.mockReturnValue({ verdict: 'absent' });
  expect((await passes(world, pay, 60)).history.at(-1)).toMatchObject({ verdict: 'absent' });
  expect(await failureOf(pay.run(request, () => 'paid'))).toMatchObject({ state: 'manual_review' });
});

it('a retry in an outage is told to come back when it may next ask, and is answered then', async () => {
  const world = createWorld();
  const verify = failing();
  const pay = world.define({ verify });
  await leaveUnknown(pay);
  world.jump(600);
  const retry = () => pay.run(request, () => 'paid again');
  expect(await failureOf(retry())).toMatchObject({ retryAfterSeconds: 60 });

  verify.mockReturnValue({ verdict: 'correct', result: 'paid' });
  world.jump(60);
  expect(await retry()).toBe('paid');
});

it('old records whose verify keeps failing do not keep a new one waiting', async () => {
  const world = createWorld();
  const verify = ({ subject }) => (subject ? { verdict: 'correct' } : failing()());
  const pay = world.define({ verify });
  for (const key of keys(100)) await leaveUnknown(pay, { key });
  world.jump(3600);
  await leaveUnknown(pay, { subject: 'new' });
  expect((await passes(world, pay, 1)).state).toBe('completed');
});

it('a resume that meets the outage finishes after it, and is never in review', async () => {
  const world = createWorld();
  const [ship, verify] = [failing(), failing()];
  const resume = async (attempt) => {
    await attempt.step('charge', () => {});
    await attempt.step('ship', ship);
  };
  const steps = { charge: { safeToRerun: false }, ship: { safeToRerun: false, verify } };
  const order = world.define({ safeToRerun: true, steps, resume });
  verify.mockReturnValueOnce({ verdict: 'absent' });
  await failureOf(order.run(request, resume));
  await passes(world, order, 100);
  expect(ship).toHaveBeenCalledTimes(2);

  verify.mockReturnValue({ verdict: 'absent' });
  ship.mockReturnValue('shipped');
  expect((await passes(world, order, 6)).state).toBe('completed');
  expect(world.events('reconciled').map(({ to }) => to)).not.toContain('manual_review');
});
