import { expect, it } from 'vitest';
import { doubtIn, insteadOfReview } from '../../src/core/abandoned.js';
import { escalate } from '../../src/core/advance.js';
import { reviewCauseOf } from '../../src/core/history-queries.js';
import { applyRecheck, recheckOf } from '../../src/core/review.js';
import {
  at,
  claimed,
  job,
  lastEntry,
  policyOf,
  report,
  stepPolicy,
  verified,
  WINDOW,
  withOpenStep,
} from './support.js';

/** Unknown since time 1, and safe to repeat. */
const openCharge = (safeToRerun = WINDOW) =>
  report(withOpenStep(claimed(true), 'charge', safeToRerun), 'unknown');
const answered = (record, verdict, nowMs) =>
  insteadOfReview(record, policyOf(true), { verdict, step: 'charge' }, at(nowMs));
const inReview = (note) => escalate(openCharge(), note, at(2));

it('the doubt is an open step, or else work with a window and no steps', () => {
  const unknown = (safeToRerun, steps?) => report(claimed(safeToRerun, { steps }), 'unknown');
  expect(doubtIn(openCharge())).toStrictEqual({ step: 'charge' });
  expect(doubtIn(unknown(WINDOW))).toStrictEqual({ step: undefined });
  expect(doubtIn(unknown(WINDOW, [stepPolicy('charge')]))).toBeUndefined();
  expect(doubtIn(unknown(true))).toBeUndefined();
  expect(doubtIn(report(claimed(WINDOW), 'retryable'))).toBeUndefined();
});

it('correct spares the review at once, and absent once a request has had time to land', () => {
  expect(answered(openCharge(), 'correct', 2).steps.charge.state).toBe('done');
  expect(answered(openCharge(), 'absent', 60_000)).toBeUndefined();
  expect(lastEntry(answered(openCharge(), 'absent', 60_001)).event).toBe('verified-absent');
});

it.each(['error', 'pending', 'ambiguous', 'divergent', 'not_applicable'])(
  '%s does not spare it',
  (verdict) => expect(answered(openCharge(), verdict, 70_000)).toBeUndefined(),
);

it('nor does an absent that uses up maxAttempts', () => {
  expect(answered({ ...openCharge(), reruns: 2 }, 'absent', 70_000)).toBeUndefined();
});

it('in review for want of a retry it is still asked about, and ambiguous changes nothing', () => {
  const record = inReview({ cause: 'abandoned' });
  expect(recheckOf(record, 1e9)).toEqual({ task: 'verify', step: 'charge' });
  expect(recheckOf(inReview({ cause: 'steps-changed' }), 1e9)).toBeUndefined();
  const rechecked = (each, verdict) =>
    applyRecheck(each, policyOf(true), { verdict, step: 'charge' }, at(1e9));
  expect(reviewCauseOf(rechecked(record, 'ambiguous'))).toBe('abandoned');
  expect(reviewCauseOf(rechecked(record, 'divergent'))).toBeUndefined();
  expect(lastEntry(rechecked(inReview({ verdict: 'error' }), 'ambiguous')).event).toBe('escalated');
});

it("a step that is found starts resume's time afresh, and a job's sends stop counting", () => {
  const found = (more) =>
    verified({ ...openCharge(false), ...more }, 'correct', 70_000, { step: 'charge' });
  expect(found({ resumingSinceMs: 1 }).resumingSinceMs).toBe(70_000);
  expect(found({}).resumingSinceMs).toBeUndefined();
  const terms = { ...openCharge().terms, capped: undefined };
  expect(found({ terms, delivery: { ...job, sends: 5 } }).delivery.sends).toBe(1);
});
