import { RetryableError } from 'semel';
import { expect, it, vi } from 'vitest';
import { decide } from '../../src/core/decide.js';
import { createWorld, failureOf, leaveUnknown, request, throwing } from '../fixtures/world.js';

async function passes(world, operation, minutes) {
  for (let minute = 0; minute < minutes; minute++) {
    world.jump(60);
    await world.reconcile([operation]);
  }
  return world.record(operation);
}

/** An unknown outcome, after 95 minutes in which `verify` has failed. */
async function afterOutage() {
  const world = createWorld();
  const verify = vi.fn(throwing(new Error('down')));
  const pay = world.define({ verify, escalateAfterSeconds: 3600 });
  await leaveUnknown(pay);
  expect((await passes(world, pay, 95)).state).toBe('manual_review');
  return { world, pay, verify };
}

it('a record in review is closed when the provider is back', async () => {
  const { world, pay, verify } = await afterOutage();
  verify.mockReturnValue({ verdict: 'correct', result: 'paid' });
  await passes(world, pay, 15);
  expect(await pay.run(request, vi.fn())).toBe('paid');
});

it('is asked slowly, and the list is read only every five minutes', async () => {
  const { world, pay, verify } = await afterOutage();
  verify.mockClear();
  const due = vi.spyOn(world.store, 'due');
  await passes(world, pay, 60);
  expect(verify).toHaveBeenCalledTimes(5);
  // Every pass also reads it once, to count the backlog.
  expect(due.mock.calls.filter(([{ lane }]) => lane === 'review')).toHaveLength(60 + 12);
});

it('absent frees the key only after a person has sent the record back', async () => {
  const { world, pay, verify } = await afterOutage();
  verify.mockReturnValue({ verdict: 'absent', evidence: 'no such charge' });
  const shown = await passes(world, pay, 15);
  expect(shown.history.at(-1)).toMatchObject({ verdict: 'absent', evidence: 'no such charge' });
  expect((await failureOf(pay.run(request, vi.fn()))).state).toBe('manual_review');

  const stamp = { nowMs: shown.history.at(-1).atMs, revision: 'next', by: 'operator:ops' };
  const decision = { action: 'verify', reason: 'it is back', revision: shown.revision };
  await world.store.replace(shown, decide(shown, decision, stamp));
  await passes(world, pay, 1);
  expect(await pay.run(request, () => 'paid')).toBe('paid');
});

it('a verify that is deployed later is asked', async () => {
  const world = createWorld();
  await leaveUnknown(world.define());
  expect((await passes(world, world.define(), 30)).state).toBe('manual_review');
  const mended = world.define({ verify: () => ({ verdict: 'correct' }) });
  expect((await passes(world, mended, 5)).state).toBe('completed');
});

it('a resume that has failed for an hour stays listed, and finishes after the outage', async () => {
  const world = createWorld();
  const ship = vi.fn(throwing(new RetryableError('down')));
  const charge = vi.fn();
  const resume = async (attempt) => {
    await attempt.step('charge', charge);
    await attempt.step('ship', ship);
  };
  const steps = { charge: { safeToRerun: false }, ship: { safeToRerun: false } };
  const order = world.define({ safeToRerun: true, steps, resume });
  await failureOf(order.run(request, resume));
  await passes(world, order, 65);
  for (let minute = 0; minute < 30; minute++)
    expect((await passes(world, order, 1)).state).toBe('manual_review');
  ship.mockReturnValue('sent');
  expect((await passes(world, order, 15)).state).toBe('completed');
  expect(charge).toHaveBeenCalledTimes(1);
});
