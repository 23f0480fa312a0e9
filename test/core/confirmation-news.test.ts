import { expect, it } from 'vitest';
import { escalate } from '../../src/core/advance.js';
import { answerFrom } from '../../src/core/answer.js';
import { confirm } from '../../src/core/confirm.js';
import { needsStep } from '../../src/core/confirmation-news.js';
import { lapse } from '../../src/core/lapse.js';
import { isPending } from '../../src/core/pending.js';
import {
  admit,
  at,
  claimed,
  decided,
  LEASE_MS,
  lastEntry,
  pendingStep,
  pendingWork,
  policyOf,
  recordIn,
  report,
  stepPolicy,
  verified,
  withDoneStep,
  withOpenStep,
} from './support.js';

const told = (record, verdict, more = {}) =>
  confirm(record, policyOf(false), { verdict, ...more }, at(9));
const charge = { step: 'charge' };
const steps = [stepPolicy('charge')];
const unknownStep = () => report(withOpenStep(claimed(true), 'charge'), 'unknown');

it('pending holds an unknown effect against absent from verify, even one that is safe to repeat', () => {
  const untraced = report(claimed(true, { steps: [stepPolicy('charge', true)] }), 'unknown');
  for (const [record, step] of [
    [recordIn('awaiting_confirmation'), undefined],
    [report(claimed(true), 'unknown'), undefined],
    [unknownStep(), 'charge'],
    [untraced, 'charge'],
  ]) {
    const held = told(record, 'pending', { step, reference: 'r1' });
    expect(isPending(held, step)).toBe(true);
    expect(lastEntry(held)).toMatchObject({ event: 'pending', step });
    expect(verified(held, 'absent', 70_000, { step }).state).toBe('awaiting_confirmation');
    expect(told(held, 'pending', { step, reference: 'r1' })).toBe(held);
    expect(told(held, 'absent', { step, reference: 'r1' }).state).toBe('retryable');
  }
});

it('pending restarts no wait, ends no review, and waits for a running attempt', () => {
  const waiting = recordIn('awaiting_confirmation');
  expect(told(waiting, 'pending').wakeAtMs).toBe(waiting.wakeAtMs);
  expect(told(escalate(waiting, {}, at(5)), 'pending').state).toBe('manual_review');
  const early = told(claimed(true), 'pending');
  expect(report(early, 'unknown').state).toBe('awaiting_confirmation');
  for (const ending of ['completed', 'failed'])
    expect(report(early, ending).concern).toBeUndefined();
  const done = report(withDoneStep(told(claimed(true), 'pending', charge), 'charge'), 'retryable');
  expect(done.state).toBe('retryable');
  expect(isPending(told(decided(waiting, 'compensate'), 'pending'), undefined)).toBe(false);
});

it('pending is no news once its request is pending or decided', () => {
  const refused = told(pendingWork(), 'absent', { reference: 'r1' });
  const done = report(withDoneStep(claimed(true), 'charge'), 'retryable');
  for (const record of [pendingWork(), refused, told(pendingWork(), 'absent'), recordIn('failed')])
    for (const reference of ['r1', undefined])
      expect(told(record, 'pending', { reference })).toBe(record);
  expect(told(done, 'pending', charge)).toBe(done);
  const rerun = report(admit(refused, 10).next, 'unknown', 11);
  expect(told(rerun, 'pending', { reference: 'r1' })).toBe(rerun);
  for (const reference of ['r2', undefined])
    expect(isPending(told(rerun, 'pending', { reference }), undefined)).toBe(true);
});

it('pending for an effect that was freed, or for a second request, goes to review', () => {
  const refused = told(pendingWork(), 'absent', { reference: 'r1' });
  for (const record of [recordIn('retryable'), pendingWork(), refused])
    expect(told(record, 'pending', { reference: 'r2' }).state).toBe('manual_review');
});

it('a second correct with another result is listed once, and the first result stands', () => {
  const first = told(pendingWork(), 'correct', { resultJson: '{"a":1,"b":2}' });
  for (const resultJson of ['{"b":2,"a":1}', undefined])
    expect(told(first, 'correct', { resultJson })).toBe(first);
  const second = told(first, 'correct', { resultJson: '9' });
  expect(second).toMatchObject({
    outcome: first.outcome,
    concern: 'contradicted',
    due: { lane: 'review' },
  });
  expect(lastEntry(second)).toMatchObject({
    event: 'flagged',
    reason: expect.stringContaining('different results'),
  });
  expect(told(second, 'correct', { resultJson: '10' })).toBe(second);
  const seen = decided(second, 'acknowledge');
  expect(told(seen, 'correct', { resultJson: '9' })).toBe(seen);
  expect(told(first, 'correct', { resultJson: '9', reference: 'r1' }).concern).toBe('contradicted');
});

it("another result for a step lets the work go on, and is listed at the work's end", () => {
  const first = told(pendingStep(), 'correct', { ...charge, resultJson: '1' });
  const second = told(first, 'correct', { ...charge, resultJson: '2' });
  expect(second).toMatchObject({ state: 'retryable', steps: first.steps, due: first.due });
  const rerun = admit(second, 10, { safeToRerun: true, steps }).next;
  expect(report(rerun, 'completed', 11)).toMatchObject({
    state: 'completed',
    due: { lane: 'review' },
  });
});

it('only results of correct are compared, and only if they may be stored', () => {
  const secretive = pendingWork(claimed(false, { terms: { dropsResults: true } }));
  for (const first of [
    told(secretive, 'correct', { resultJson: '1' }),
    told(pendingWork(), 'correct'),
  ])
    expect(told(first, 'correct', { resultJson: '2' })).toBe(first);
  const closed = told(pendingWork(), 'not_applicable', { resultJson: '1' });
  expect(told(closed, 'not_applicable', { resultJson: '2' })).toBe(closed);
});

it('a confirmation needs a step, unless work outside the steps is what is in doubt', () => {
  const needs = (record, reference?) => needsStep(record, policyOf(true, steps), reference);
  const unsafe = claimed(false, { steps });
  const safe = claimed(true, { steps });
  expect(
    [safe, pendingStep(false, safe), pendingStep(false, unsafe)].map((each) => needs(each)),
  ).toEqual([true, true, true]);
  const beforeSteps = report(claimed(true), 'unknown');
  const confirmed = { ...safe, confirmations: [{ verdict: 'correct' }] };
  const running = withOpenStep(unsafe, 'charge');
  const died = lapse(running, at(LEASE_MS));
  for (const record of [
    report(unsafe, 'unknown'),
    running,
    died,
    pendingWork(safe),
    beforeSteps,
    confirmed,
  ])
    expect(needs(record)).toBe(false);
  const both = { ...pendingWork(safe), steps: { charge: { reference: 'r2' }, ship: {} } };
  expect(['r1', 'r2', undefined].map((reference) => needs(both, reference))).toEqual([
    false,
    true,
    false,
  ]);
  expect(needsStep(safe, { ...policyOf(true), stepPolicies: undefined }, undefined)).toBe(false);
});

it("an answer says whether the last attempt was the reconciler's", () => {
  const done = recordIn('completed');
  const [first, last] = [done.history[0], done.history.at(-1)];
  const resumed = (claimants, resumingSinceMs?) => {
    const history = [first, ...claimants.map((by) => ({ ...first, by })), last];
    return answerFrom({ ...done, history, resumingSinceMs }, 9).resumed;
  };
  expect(resumed(['reconciler'], 5)).toBe(true);
  expect(resumed([], 5)).toBe(true);
  expect(resumed(['reconciler', 'process'], 5)).toBeUndefined();
  expect(resumed([])).toBeUndefined();
});

it('a confirmation needs no step when the work outside is pending, though a step is open', () => {
  const running = withOpenStep(claimed(false, { steps }), 'charge');
  const needs = (record) => needsStep(record, policyOf(false, steps), undefined);
  expect([needs(report(running, 'unknown')), needs(pendingWork(running))]).toEqual([true, false]);
});
