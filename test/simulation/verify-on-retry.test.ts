import { expect, it } from 'vitest';
import { bundle, inThread } from './bundle.js';

it('finds no violation in any order of a worker and a retry that asks verify', async () => {
  const { questions, failure } = await inThread(await bundle(), 'enumerate', 'verify on retry');

  expect(failure).toBeUndefined();
  expect(questions).toBeGreaterThan(0);
});
