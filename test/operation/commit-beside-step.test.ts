import { FinalError } from 'semel';
import { expect, it } from 'vitest';
import { gate, scene, throws } from './steps-support.js';

async function stateAfterCompensating(handler) {
  const steps = {
    charge: { safeToRerun: false, compensate: async () => {} },
    mail: { safeToRerun: true },
  };
  const { run, decide, reconcileAfter, state } = scene({ steps });
  await run(async (attempt) => {
    await attempt.step('charge', async () => 1);
    return handler(attempt);
  });
  await decide({ action: 'compensate' });
  await reconcileAfter(1);
  await reconcileAfter(1);
  return state();
}

it('a compensation does not forget an always-safe step that ran beside the commit', async () => {
  const { wait, open } = gate();
  const handler = (attempt) =>
    Promise.all([attempt.step('mail', wait), attempt.commit({ result: 1 }).finally(open)]);
  expect(await stateAfterCompensating(handler)).toBe('manual_review');
});

it('a compensation leaves out a step that was refused before the commit', async () => {
  const handler = async (attempt) => {
    await attempt.step('mail', throws(new FinalError('No such address'))).catch(() => {});
    return attempt.commit({ result: 1 });
  };
  expect(await stateAfterCompensating(handler)).toBe('compensated');
});
