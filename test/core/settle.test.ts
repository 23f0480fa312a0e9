import { expect, it } from 'vitest';
import { lapse } from '../../src/core/lapse.js';
import { reporterOf } from '../../src/core/report.js';
import { amendResult, overstay } from '../../src/core/settle.js';
import {
  admit,
  afterFailure,
  at,
  claimed,
  decided,
  finish,
  LEASE_MS,
  lastEntry,
  repeated,
  report,
  stepPolicy,
  terms,
  verified,
  WINDOW,
  WINDOW_MS,
  withDoneStep,
  withOpenStep,
} from './support.js';

const LATE_MS = 80_000;
const lapsed = (record) => lapse(record, at(LEASE_MS));
const reportNow = (record, kind, more) => report(record, kind, 5, record, more);
const reportLate = (record, kind, by) => report(record, kind, LATE_MS, by);
/** The attempt that holds `first` reports after `change` has come between. */
const reportAfter = (first, change, kind) => reportLate(change(first), kind, first);

/** A second attempt holds the record of `first`, which has not reported. */
const takenOver = (first, safeToRerun = false) =>
  admit(safeToRerun ? first : verified(lapsed(first), 'absent'), 75_000, { safeToRerun }).next;

/** The card was declined, and the handler paid from the wallet instead. */
const paidAnotherWay = () =>
  finish(
    afterFailure(claimed(true, { steps: [stepPolicy('card')] }), 'card', stepPolicy('wallet')),
    'done',
  );
const throwing = (thrown, caught = []) => ({ stepErrors: { thrown, caught } });

it.each([
  ['completed', 'completed'],
  ['failed', 'failed'],
  ['not_applicable', 'not-applicable'],
])('an attempt that ends as %s settles the record with its outcome', (kind, event) => {
  const record = reportNow(claimed(), kind, { reason: 'why' });
  expect(record).toMatchObject({ state: kind, outcome: { resultJson: '"stored"' } });
  expect(lastEntry(record)).toMatchObject({ event, reason: 'why' });
});

it('an attempt that had no effect frees the key, and leaves no doubt', () => {
  const record = report(claimed(false), 'retryable');
  expect(record).toMatchObject({
    state: 'retryable',
    doubtedAttempt: undefined,
    leaseEndsAtMs: undefined,
  });
  expect(lastEntry(record)).toMatchObject({ event: 'retryable', reason: 'Error' });
});

it('an unknown outcome frees the key only if the work is safe to rerun', () => {
  expect(report(claimed(true), 'unknown')).toMatchObject({ state: 'retryable', doubtedAttempt: 1 });
  expect(report(claimed(false), 'unknown', 7)).toMatchObject({
    state: 'awaiting_confirmation',
    wakeAtMs: 7 + terms.verifyAfterMs,
  });
});

it('a report may name its own event for the history', () => {
  const record = reportNow(claimed(), 'retryable', { event: 'not-started' });
  expect(lastEntry(record).event).toBe('not-started');
});

it('"nothing happened" does not clear the doubt about an earlier attempt', () => {
  const record = report(repeated(WINDOW), 'retryable', 3);
  expect(record.doubtedAttempt).toBe(1);
  expect(admit(record, WINDOW_MS, { safeToRerun: WINDOW }).answer.kind).toBe('unresolved');
});

it.each(['completed', 'retryable'])(
  'an owner whose lease has lapsed still reports %s, if nobody has taken over',
  (kind) => {
    expect(reportAfter(claimed(), lapsed, kind)).toMatchObject({
      state: kind,
      doubtedAttempt: undefined,
    });
  },
);

it('a report that settles nothing leaves a record with the person who has it', () => {
  const toReview = (record) => verified(lapsed(record), 'ambiguous');
  expect(reportAfter(claimed(), toReview, 'retryable').state).toBe('manual_review');
});

it.each(['completed', 'not_applicable'])(
  "a handler that catches an open step's error and ends as %s leaves its own work in doubt",
  (kind) => {
    const record = report(withOpenStep(claimed(false), 'charge'), kind);
    expect(record).toMatchObject({ state: 'awaiting_confirmation', doubtedAttempt: 1 });
    expect(record.outcome).toBeUndefined();
    expect(lastEntry(record)).toMatchObject({
      event: 'unknown',
      reason: expect.stringContaining("a step's outcome was unknown"),
    });
    const stepCleared = verified(record, 'absent', LATE_MS, { step: 'charge' });
    expect(admit(stepCleared, LATE_MS).answer.kind).toBe('unresolved');
  },
);

it('a final failure beside an open step leaves the work around it in doubt too', () => {
  expect(report(withOpenStep(claimed(false), 'charge'), 'failed')).toMatchObject({
    state: 'awaiting_confirmation',
    doubtedAttempt: 1,
  });
});

it.each([
  ['failed', {}, 'a final failure'],
  ['not_applicable', {}, 'notApplicable'],
  ['completed', { declined: true }, 'a final failure'],
])('saying "not done" (%s, %j) after a finished step goes to a person', (kind, more, ending) => {
  const record = reportNow(withDoneStep(claimed(), 'charge'), kind, { reason: 'why', ...more });
  expect(record).toMatchObject({
    state: 'manual_review',
    leaseEndsAtMs: undefined,
    idleSinceMs: 5,
    steps: { charge: { state: 'done' } },
  });
  expect(lastEntry(record).reason).toBe(`${ending} (why) came after a finished step`);
});

it('a success settles the record, whatever is finished or in doubt behind it', () => {
  expect(report(withDoneStep(claimed(), 'charge'), 'completed').state).toBe('completed');
  expect(report(repeated(WINDOW), 'completed', 3).state).toBe('completed');
});

it('saying "not done" after an attempt in doubt goes to a person, unless the work is always safe', () => {
  expect(lastEntry(report(repeated(WINDOW), 'failed', 3))).toMatchObject({
    state: 'manual_review',
    reason: expect.stringContaining('an attempt whose outcome is unknown'),
  });
  expect(report(repeated(true), 'failed', 3).state).toBe('failed');
});

it('an owner that is in doubt only because it is late may still say "not done"', () => {
  expect(reportAfter(claimed(), lapsed, 'failed').state).toBe('failed');
});

it("a step's failure is kept for the retry when the handler ends with another error", () => {
  for (const more of [{}, throwing([], ['card']), throwing(['wallet', 'ship'])]) {
    const record = reportNow(paidAnotherWay(), 'unknown', more);
    expect(record).toMatchObject({ state: 'retryable', steps: { card: { state: 'failed' } } });
  }
});

it('a handler that throws the errors of all its failed steps gets to run those again', () => {
  const before = paidAnotherWay();
  const record = reportNow(before, 'unknown', throwing(['card']));
  expect(record).toMatchObject({ state: 'retryable', doubtedAttempt: 1 });
  expect(record.steps).toEqual({ wallet: before.steps.wallet });
});

it('a handler that throws one step error and swallows another goes to a person', () => {
  const record = reportNow(paidAnotherWay(), 'unknown', throwing(['card'], ['voucher']));
  expect(record).toMatchObject({ state: 'manual_review', doubtedAttempt: 1 });
  expect(lastEntry(record).reason).toContain('the error of step card');
});

it("a handler that throws an earlier attempt's step error goes to a person", () => {
  const options = { safeToRerun: true, steps: [stepPolicy('card'), stepPolicy('wallet')] };
  const second = admit(report(paidAnotherWay(), 'retryable'), 2, options).next;
  const both = finish(afterFailure(second, 'voucher', stepPolicy('ship')), 'done');
  expect(reportNow(both, 'retryable', throwing(['card', 'voucher']))).toMatchObject({
    state: 'manual_review',
    doubtedAttempt: undefined,
  });
});

it('unsafe work that outlives the longest lease goes to a person, in doubt', () => {
  const running = claimed();
  const record = overstay(running, reporterOf(running), at(5));
  expect(record).toMatchObject({ state: 'manual_review', doubtedAttempt: 1 });
  expect(lastEntry(record).reason).toContain('attempt 1 is still running');
});

it('work that is always safe, or has lost the record, may outlive the longest lease', () => {
  const safe = claimed(true);
  expect(overstay(safe, reporterOf(safe), at(5))).toBe(safe);
  const first = claimed();
  const second = takenOver(first);
  expect(overstay(second, reporterOf(first), at(LATE_MS))).toBe(second);
});

it("an amendment does not replace a person's decision", () => {
  const running = claimed();
  const closed = decided(running, 'failed');
  expect(amendResult(closed, reporterOf(running), { resultJson: '1' }, at(30_000))).toBe(closed);
});

it('only the owner can amend a result, and only once it is stored', () => {
  const running = claimed();
  const completed = report(running, 'completed');
  const outcome = { resultJson: '"sent"' };
  const amended = (record, by) => amendResult(record, reporterOf(by), outcome, at(5));
  expect(amended(completed, running)).toMatchObject({ state: 'completed', outcome });
  expect(lastEntry(amended(completed, running)).event).toBe('amended');
  expect(amended(completed, claimed())).toBe(completed);
  expect(amended(running, running)).toBe(running);
});

it('leaves a safe step that the handler no longer comes to for verify', () => {
  const open = withOpenStep(claimed(true), 'charge', WINDOW);
  const stateAfter = (kind, skippedSteps) => report(open, kind, 5, open, { skippedSteps }).state;
  expect(stateAfter('failed', [])).toBe('retryable');
  expect(stateAfter('failed', ['charge'])).toBe('awaiting_confirmation');
  expect(stateAfter('unknown', ['charge'])).toBe('awaiting_confirmation');
});

it('leaves alone a skipped step that has ended after all', () => {
  const done = withDoneStep(claimed(true), 'charge');
  const ended = report(done, 'completed', 5, done, { skippedSteps: ['charge', 'gone'] });
  expect(ended.history.map(({ event }) => event)).not.toContain('step-held');
});

it('remembers an untraced step that was still running, for a compensation', () => {
  const running = claimed(true);
  expect(report(running, 'completed', 5, running, { doubtedSteps: ['mail'] })).toMatchObject({
    state: 'completed',
    doubtedSteps: ['mail'],
  });
  expect(report(running, 'completed').doubtedSteps).toBeUndefined();
});
