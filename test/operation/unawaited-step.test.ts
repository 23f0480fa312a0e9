import { RetryableError } from 'semel';
import { expect, it, vi } from 'vitest';
import { scene, throws } from './steps-support.js';

const steps = { charge: { safeToRerun: false } };
const busy = new RetryableError('429');

it('a step that fails after its handler has returned is run again by the retry', async () => {
  const { run, state } = scene({ steps });
  const forgetting = (work) => (attempt) => void attempt.step('charge', work).catch(() => {});
  await expect(run(forgetting(throws(busy)))).rejects.toBe(busy);
  expect(await state()).toBe('retryable');

  const charge = vi.fn();
  await run(forgetting(charge));
  expect([charge.mock.calls.length, await state()]).toEqual([1, 'completed']);
});

it('a handler that meets the failure may go on without the step', async () => {
  const { run } = scene({ steps });
  const optional = (attempt) => attempt.step('charge', throws(busy)).catch(() => 'skipped');
  expect(await run(optional)).toBe('skipped');
});
