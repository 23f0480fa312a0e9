import { RetryableError } from 'semel';
import { snsKey } from 'semel/sqs';
import { sqsEvent } from 'semel/testing';
import { describe, expect, it, vi } from 'vitest';
import { snsNotification } from './samples.js';
import { adapters, failuresOf, setUp } from './support.js';

describe.each(adapters)('a topic that feeds two functions with one operation: %s', (_, adapter) => {
  function functions() {
    const [work, onEvent] = [vi.fn(), vi.fn()];
    const { operation, harness } = setUp({ onEvent });
    const body = snsNotification('a');
    async function deliver(functionName, options = {}) {
      const handler = adapter(
        operation,
        { key: snsKey, reportBatchItemFailures: true, ...options },
        work,
      );
      const event = sqsEvent({ body, messageId: functionName });
      return failuresOf(await handler(event, { ...harness.context(), functionName }));
    }
    const refusals = () => onEvent.mock.calls.flat().filter(({ type }) => type === 'refused');
    return { deliver, work, refusals };
  }

  it("keeps the second one's message, and logs why", async () => {
    const { deliver, work, refusals } = functions();
    expect(await deliver('email')).toEqual([]);
    expect(await deliver('sms')).toEqual(['sms']);
    expect(await deliver('email')).toEqual([]);
    expect(work).toHaveBeenCalledOnce();
    expect(refusals()).toMatchObject([
      {
        messageId: 'sms',
        error: { message: expect.stringContaining('name as asFunction') },
      },
    ]);
  });

  it.each(['sqs', 'shop', () => 'tenant'])('does so under the scope %s too', async (scope) => {
    const { deliver, work } = functions();
    expect(await deliver('email', { scope })).toEqual([]);
    expect(await deliver('sms', { scope })).toEqual(['sms']);
    expect(await deliver('renamed', { scope, asFunction: 'email' })).toEqual([]);
    expect(work).toHaveBeenCalledOnce();
  });

  it("lets a renamed function finish the old one's work under its name, once", async () => {
    const { deliver, work } = functions();
    work.mockRejectedValueOnce(new RetryableError());
    expect(await deliver('old')).toEqual(['old']);
    expect(await deliver('new', { asFunction: 'old' })).toEqual([]);
    expect(await deliver('newer', { asFunction: 'old' })).toEqual([]);
    expect(work.mock.calls.map(([, attempt]) => attempt.number)).toEqual([1, 2]);
  });
});
