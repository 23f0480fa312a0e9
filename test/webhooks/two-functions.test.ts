import { defineOperation } from 'semel';
import { jobWorker } from 'semel/jobs';
import { httpApiEvent, memoryStore, sqsEvent, testHarness } from 'semel/testing';
import { webhookHandler, webhookJob } from 'semel/webhooks';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { SECRET, SENDERS } from './senders.js';

describe.each(Object.entries(SENDERS))('two endpoints with one operation: %s', (_, sender) => {
  function endpoints(edge) {
    const onEvent = vi.fn();
    const store = memoryStore();
    const operation = defineOperation({ name: 'hook', store, safeToRerun: false, onEvent });
    const harness = testHarness({ operations: [operation] });
    onTestFinished(() => harness.close());
    async function deliver(functionName, options = {}) {
      const handler = edge(operation, sender.preset({ secret: SECRET }), options);
      const event = httpApiEvent(await sender.deliver({ id: 'd1' }));
      return (await handler(event, { ...harness.context(), functionName })).statusCode;
    }
    const refusals = () => onEvent.mock.calls.flat().filter(({ type }) => type === 'refused');
    return { deliver, refusals, operation, harness };
  }

  it("does not acknowledge the second one's event, and logs why", async () => {
    const work = vi.fn();
    const { deliver, refusals } = endpoints((operation, preset, options) =>
      webhookHandler(operation, preset, work, options),
    );
    expect(await deliver('billing')).toBe(200);
    expect(await deliver('analytics')).toBe(500);
    expect(await deliver('billing')).toBe(200);
    expect(await deliver('renamed', { asFunction: 'billing' })).toBe(200);
    expect(work).toHaveBeenCalledOnce();
    expect(refusals()).toMatchObject([
      { error: { message: expect.stringContaining('name as asFunction') } },
    ]);
  });

  it('makes no second job of it, and a worker of any name runs the first', async () => {
    const { deliver, operation, harness } = endpoints((operation, preset, options) =>
      webhookJob(operation, preset, { queueUrl: 'https://sqs.example/1/hooks', ...options }),
    );
    expect([await deliver('billing'), await deliver('analytics')]).toEqual([200, 500]);
    expect(harness.store.sent).toHaveLength(1);

    const work = vi.fn();
    const event = sqsEvent({ body: harness.store.sent[0].message.body });
    await jobWorker(operation, work)(event, { ...harness.context(), functionName: 'worker' });
    expect(await deliver('renamed', { asFunction: 'billing' })).toBe(200);
    expect(work).toHaveBeenCalledOnce();
  });
});
