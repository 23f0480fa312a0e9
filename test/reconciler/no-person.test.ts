// Work that has a `verify`, and a `resume` or a worker, ends without a person.
import { PendingError, RetryableError } from 'semel';
import { describe, expect, it, vi } from 'vitest';
import { memoryStore } from '../../src/stores/memory.js';
import { createWorld, failureOf, request, throwing } from '../fixtures/world.js';

const lostReply = throwing(new Error('reset'));
const down = throwing(new RetryableError('down'));

function shop(chargeOptions = {}, store = memoryStore()) {
  const world = createWorld(store);
  const charge = vi.fn(() => 'charged');
  const ship = vi.fn(() => 'shipped');
  const verify = vi.fn(() => ({ verdict: 'correct', result: 'found' }));
  const work = async (attempt) => [
    await attempt.step('charge', charge),
    await attempt.step('ship', ship),
  ];
  const steps = {
    charge: { safeToRerun: false, verify, ...chargeOptions },
    ship: { safeToRerun: false },
  };
  const order = world.define({ safeToRerun: true, steps, resume: work });
  async function passes(minutes) {
    for (let minute = 0; minute < minutes; minute++) {
      world.jump(60);
      await world.reconcile([order]);
    }
    return (await world.record(order))?.state;
  }
  const reviews = () => world.events('reconciled').filter(({ to }) => to === 'manual_review');
  const run = (key = request.key) => order.run({ ...request, key }, work);
  return { world, order, charge, ship, verify, passes, reviews, run };
}

describe('a charge that is safe to repeat for a day, whose reply is lost and whose client has gone', () => {
  async function left() {
    const world = shop({ safeToRerun: { withinSeconds: 86_400 } });
    world.charge.mockImplementationOnce(lostReply);
    await failureOf(world.run());
    return world;
  }

  it('is verified and resumed in place of a review', async () => {
    const { charge, passes, reviews, run } = await left();
    expect(await passes(60)).toBe('completed');
    expect(await run()).toEqual(['found', 'shipped']);
    expect([charge.mock.calls.length, reviews()]).toEqual([1, []]);
  });

  it('is left to a late retry if it never landed', async () => {
    const { verify, charge, passes, reviews, run } = await left();
    verify.mockReturnValue({ verdict: 'absent' });
    expect(await passes(90)).toBe('retryable');
    expect([charge.mock.calls.length, reviews()]).toEqual([1, []]);
    expect(await run()).toEqual(['charged', 'shipped']);
  });

  it('is asked about again in review, if verify was failing', async () => {
    const { verify, passes } = await left();
    verify.mockImplementation(lostReply);
    expect(await passes(70)).toBe('manual_review');
    verify.mockReturnValue({ verdict: 'correct', result: 'found' });
    expect(await passes(15)).toBe('completed');
  });

  it.each([
    ['fails', lostReply],
    ['cannot tell', () => ({ verdict: 'ambiguous' })],
  ])('still takes a late retry while verify %s', async (_, answer) => {
    const { verify, passes, run } = await left();
    verify.mockImplementation(answer);
    expect(await passes(90)).toBe('manual_review');
    expect(await run()).toEqual(['charged', 'shipped']);
  });
});

it('a job that waited over an hour in its queue goes on once its charge is found', async () => {
  const sender = { send: async (envelopes) => envelopes.map(() => undefined) };
  const { order, charge, passes, run } = shop({}, Object.assign(memoryStore(), { sender }));
  await order.enqueue({ ...request, queueUrl: 'https://sqs.invalid/1/jobs' });
  await passes(65);
  charge.mockImplementationOnce(lostReply);
  expect((await failureOf(run())).message).toBe('reset');
  expect(await passes(2)).toBe('pending');
});

describe('a resume whose step the provider decides later', () => {
  async function halfDone(count) {
    const world = shop();
    world.ship.mockImplementation(down);
    for (let index = 0; index < count; index++)
      await failureOf(world.run(index ? `key-${index}` : undefined));
    world.ship.mockReset().mockImplementation(throwing(new PendingError()));
    return world;
  }

  it('is no failure, and so keeps no other order waiting', async () => {
    const { ship, passes } = await halfDone(40);
    await passes(1);
    expect(ship).toHaveBeenCalledTimes(40);
  });

  it.each([30, 300])('goes on in the pass after a confirmation at minute %i', async (minutes) => {
    const { order, passes } = await halfDone(1);
    await passes(minutes);
    await order.confirm(
      { operationId: order.idFor(request), step: 'ship' },
      { verdict: 'correct' },
    );
    expect(await passes(1)).toBe('completed');
  });
});
