import { expect, it } from 'vitest';
import { lapse } from '../../src/core/lapse.js';
import { reporterOf } from '../../src/core/report.js';
import { endStep, stepEndAfterError, withoutStep, withStepDone } from '../../src/core/step-end.js';
import {
  admit,
  afterFailure,
  at,
  begin,
  claimed,
  finish,
  LEASE_MS,
  lastEntry,
  stepPolicy,
  verified,
  WINDOW,
  WINDOW_MS,
  withDoneStep,
} from './support.js';

const LATE_MS = 80_000;
const charge = (safeToRerun = false) => stepPolicy('charge', safeToRerun);
const undoable = stepPolicy('charge', true, { undoable: true });
const mail = stepPolicy('mail', true);
const wallet = stepPolicy('wallet');
const steps = [charge(), mail, wallet, stepPolicy('card'), stepPolicy('ship')];
const running = () => claimed(true, { steps });
const started = (policy = charge()) => begin(running(), policy, 0);
const lapsed = (record) => lapse(record, at(LEASE_MS));
const retried = (record, nowMs = 20_000) => admit(record, nowMs, { safeToRerun: true, steps }).next;
const verdictOn = ({ next }, verdict) =>
  verified(lapsed(next), verdict, 15_000, { step: 'charge' });
const cardFailure = ({ steps }) => ({ name: 'card', step: steps.card });

/** A second attempt starts the step that the first left open. */
const rerun = (policy = charge(WINDOW), nowMs = 20_000) =>
  begin(retried(started(policy).next), policy, nowMs);

it.each([
  ['an unsafe step', charge()],
  ['a step that started without a trace', mail],
])('the result of %s is stored, and the attempt goes on', (_, policy) => {
  const start = started(policy);
  const record = finish(start, 'done', 5, { resultJson: '7', reference: 'ch_1' });
  expect(record).toMatchObject({ state: 'processing', leaseEndsAtMs: LEASE_MS });
  expect(record.steps[start.name]).toMatchObject({ state: 'done', resultJson: '7' });
  expect(lastEntry(record)).toMatchObject({
    event: 'step-done',
    step: start.name,
    evidence: 'ch_1',
  });
});

it.each(['unknown', 'running'])('a step that is %s stays open, with its reference', (kind) => {
  for (const policy of [charge(), undoable]) {
    const record = finish(started(policy), kind, 5, { reference: 'ch_1' });
    expect(record.steps.charge).toMatchObject({ state: 'started', reference: 'ch_1' });
  }
});

it.each(['running', 'absent'])('an untraced step that is %s costs no write', (kind) => {
  const start = begin(withDoneStep(running(), 'charge'), mail);
  expect(finish(start, kind)).toBe(start.next);
});

it('a step that had no effect is forgotten, and the others are kept', () => {
  const start = begin(withDoneStep(running(), 'ship'), charge());
  expect(finish(start, 'absent').steps).toEqual({ ship: start.next.steps.ship });
  expect(finish(started(), 'absent').steps).toEqual({});
});

it('"no effect" does not close a step that an earlier attempt left open', () => {
  const start = rerun();
  expect(finish(start, 'absent', 9 * WINDOW_MS)).toBe(start.next);
  expect(finish(start, 'done', 21_000).steps.charge.state).toBe('done');
});

it('a failure is forgotten when the step that followed it had no effect either', () => {
  for (const follower of [wallet, mail]) {
    const start = afterFailure(withDoneStep(running(), 'ship'), 'card', follower);
    expect(Object.keys(finish(start, 'absent').steps)).toEqual(['ship']);
  }
});

it('a failure is kept when the untraced step that followed it may have had an effect', () => {
  const start = afterFailure(running(), 'card', mail);
  expect(finish(start, 'unknown').steps).toEqual(start.next.steps);
});

it('a failure is kept while any step that followed it stands', () => {
  const paid = finish(afterFailure(running(), 'card', wallet), 'done');
  const failures = [cardFailure(paid)];
  const shipping = begin(paid, stepPolicy('ship'), 1, { failures });
  expect(shipping.next.steps.card.followedBy).toEqual(['wallet', 'ship']);
  expect(finish(shipping, 'absent').steps).toEqual(paid.steps);
});

it("an earlier attempt's failure is kept, since what followed it then may stand", () => {
  const second = retried(afterFailure(running(), 'card', mail).next);
  const start = begin(second, wallet, 20_000, { failures: [cardFailure(second)] });
  expect(finish(start, 'absent', 20_001).steps.card.followedBy).toContain('wallet');
});

it('an owner that finishes its step after its lease frees the key for a retry', () => {
  const start = started();
  const record = lapsed(start.next);
  expect(record.state).toBe('awaiting_confirmation');
  expect(finish(start, 'done', LATE_MS, { record }).state).toBe('retryable');
});

it('the end of a step leaves a record with the person who has it', () => {
  const start = started();
  const record = verdictOn(start, 'ambiguous');
  expect(finish(start, 'done', LATE_MS, { record })).toMatchObject({
    state: 'manual_review',
    steps: { charge: { state: 'done' } },
  });
});

it('the end of a step does not replace what verify has confirmed', () => {
  const start = started();
  const record = verdictOn(start, 'correct');
  expect(finish(start, 'done', LATE_MS, { record, resultJson: '7' })).toBe(record);
});

it('an owner overrules an "absent" from verify, as long as nobody has taken over', () => {
  const start = started();
  const record = verdictOn(start, 'absent');
  expect(finish(start, 'absent', LATE_MS, { record })).toBe(record);
  expect(finish(start, 'done', LATE_MS, { record }).steps.charge.state).toBe('done');
  expect(finish(start, 'unknown', LATE_MS, { record }).state).toBe('awaiting_confirmation');
});

it('a step that is confirmed as done loses its error, and the others are kept', () => {
  const { next } = afterFailure(running(), 'card', wallet);
  expect(withStepDone(next, 'card', '7')).toEqual({
    card: { state: 'done', attempt: 1, startedAtMs: 1, safeUntilMs: 0, resultJson: '7' },
    wallet: next.steps.wallet,
  });
});

it('a step that never started cannot be confirmed', () => {
  const { next } = started();
  expect(withStepDone(next, 'ship', '7')).toEqual(next.steps);
});

it('a record that loses its last step has none', () => {
  expect(withoutStep(started().next, 'charge')).toBeUndefined();
});

it('an untraced step whose outcome is unknown is noted once, and not opened', () => {
  const start = begin(running(), mail);
  const record = finish(start, 'unknown');
  expect([record.doubtedSteps, record.steps]).toEqual([['mail'], undefined]);
  expect(lastEntry(record)).toMatchObject({ event: 'step-unknown', step: 'mail' });
  expect(finish(start, 'unknown', 2, { record })).toBe(record);
  expect(finish(begin(record, stepPolicy('sms', true)), 'unknown').doubtedSteps).toEqual([
    'mail',
    'sms',
  ]);
});

it('a final error leaves a step that an earlier attempt opened to verify', () => {
  const { next, name, step } = rerun(undoable);
  const end = { name, step, kind: 'absent', isFinal: true };
  const record = endStep(next, reporterOf(next), end, at(21_000));
  expect(record.steps.charge).toMatchObject({ state: 'started', safeUntilMs: 21_000 });
  expect(lastEntry(record)).toMatchObject({ event: 'step-held', step: 'charge' });
  expect(endStep(next, reporterOf(next), { ...end, isFinal: false }, at(21_000))).toBe(next);
});

it.each([
  ['final', undefined, 'absent', true],
  ['final', 'ch_1', 'absent', true],
  ['retryable', undefined, 'absent', false],
  ['retryable', 'ch_1', 'unknown', false],
  ['unknown', undefined, 'unknown', false],
])('a %s error with the reference %s leaves a step %s', (errorClass, reference, kind, isFinal) => {
  const named = { name: 'charge', step: { ...started().step, reference } };
  expect(stepEndAfterError(named, errorClass)).toEqual({ ...named, kind, isFinal });
});

it('an untraced step that is running costs no write, even after a failure', () => {
  const start = afterFailure(running(), 'card', mail);
  expect(finish(start, 'running', 5, { reference: 'm_1' })).toBe(start.next);
});
