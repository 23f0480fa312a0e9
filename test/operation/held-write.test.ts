import { ConditionFailedError } from 'semel';
import { describe, expect, it, vi } from 'vitest';
import { environment, provideEnvironment } from '../../src/runtime/environment.js';
import { memoryStore } from '../../src/stores/memory.js';
import { createDynamo } from '../fixtures/dynamo.js';
import { createWorld, failureOf, idle, request } from '../fixtures/world.js';

const unsafe = { safeToRerun: false };

it('five unsafe steps cost 7 requests, and each start is stored before its work', async () => {
  const names = [...'abcde'];
  const steps = Object.fromEntries(names.map((name) => [name, unsafe]));
  const { operation, requests } = await createDynamo({ safeToRerun: true, steps });
  const seen = [];
  await operation.run(request, async (attempt) => {
    for (const name of names) await attempt.step(name, () => seen.push(requests.length));
  });
  expect(seen).toEqual([2, 3, 4, 5, 6]);
  expect(requests).toEqual(Array(7).fill('PutItem'));
});

describe("a step's end", () => {
  /** Runs the step `a`, and then `rest`, which by default never ends. */
  async function afterStep(options, store?, rest = (_) => new Promise(() => {})) {
    const world = createWorld(store);
    const operation = world.define({ safeToRerun: true, steps: { a: options } });
    operation
      .run(request, async (attempt) => {
        await attempt.step('a', () => 'result');
        return rest(attempt);
      })
      .catch(() => {});
    await idle();
    return { world, state: async () => (await world.record(operation)).steps.a.state };
  }

  it('is written after 5 ms if nothing else is', async () => {
    const { world, state } = await afterStep(unsafe);
    await world.advance(0.004);
    expect(await state()).toBe('started');
    await world.advance(0.001);
    expect(await state()).toBe('done');
  });

  it.each([
    ['is always safe', { safeToRerun: true }],
    ['has a safe window', { safeToRerun: { withinSeconds: 60 } }],
    ['is on a store with transactions', unsafe, { ...memoryStore(), transaction: vi.fn() }],
  ])('is written before the handler goes on, if the step %s', async (_, options, store) => {
    expect(await (await afterStep(options, store)).state()).toBe('done');
  });

  it.each([
    ['returns', () => 'ok'],
    ['throws', () => Promise.reject(new Error('down'))],
  ])('goes with the report, and leaves no timer, if the handler %s', async (_, rest) => {
    const { world, state } = await afterStep(unsafe, undefined, rest);
    expect([await state(), world.timers.size]).toEqual(['done', 0]);
  });

  it('is still written if the commit that carried it was rejected', async () => {
    const memory = memoryStore();
    const replace = async (previous, next, { attachments }) =>
      attachments ? { kind: 'rejected', index: 0 } : memory.replace(previous, next);
    let error;
    const { world, state } = await afterStep(unsafe, { ...memory, replace }, async (attempt) => {
      error = await failureOf(attempt.commit({ result: 'ok', writes: [{}] }));
      return new Promise(() => {});
    });
    expect(error).toBeInstanceOf(ConditionFailedError);
    await world.advance(0.005);
    expect(await state()).toBe('done');
  });
});

describe('a step whose end is held does not count as left running', () => {
  /** In a sandbox, counts how often the process is ended for a harmless task that outlives `work`. */
  async function exitsAfter(store, work) {
    const world = createWorld(store);
    const endProcess = vi.fn();
    const host = {
      kind: 'sandbox',
      endProcess,
      activeResources: () => [],
      beforeEachCallback: () => () => {},
    };
    const sandboxed = { ...environment(), host: () => host };
    provideEnvironment(() => sandboxed);
    const operation = world.define({ safeToRerun: true, steps: { a: unsafe, b: unsafe } });
    let thaw;
    await operation.run({ ...request, context: world.context(60) }, (attempt) => {
      new Promise((resolve) => {
        thaw = resolve;
      }).then(async () => 'metrics are flushed');
      return work(attempt, world);
    });
    world.jump(3600);
    thaw();
    await idle();
    return endProcess.mock.calls.length;
  }

  it('after a rejected commit', async () => {
    const memory = memoryStore();
    const replace = async (previous, next, { attachments }) =>
      attachments ? { kind: 'rejected', index: 0 } : memory.replace(previous, next);
    const exits = await exitsAfter({ ...memory, replace }, async (attempt) => {
      await attempt.step('a', () => 'result');
      return attempt.commit({ result: 'ok', writes: [{}] }).catch(() => 'sold out');
    });
    expect(exits).toBe(0);
  });

  it('after a write that was under way when it ended', async () => {
    const memory = memoryStore();
    let beforeReply = () => {};
    async function replace(previous, next) {
      await beforeReply();
      return memory.replace(previous, next);
    }
    const exits = await exitsAfter({ ...memory, replace }, async (attempt, world) => {
      let endB;
      const b = attempt.step('b', () => new Promise((resolve) => (endB = resolve)));
      await attempt.step('a', () => 'result');
      beforeReply = () => endB() ?? b;
      await world.advance(0.005);
      return 'ok';
    });
    expect(exits).toBe(0);
  });
});
