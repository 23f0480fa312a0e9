// Evidence that is early, stale or disputed must not start a second effect.
import { expect, it } from 'vitest';
import { escalate } from '../../src/core/advance.js';
import { confirm } from '../../src/core/confirm.js';
import { plan } from '../../src/core/plan.js';
import { sendBackRefusalOf } from '../../src/core/review.js';
import { fromStoredReruns, toStoredReruns } from '../../src/core/stored-record.js';
import {
  admit,
  at,
  begin,
  claimed,
  decided,
  finish,
  pendingStep,
  pendingWork,
  policyOf,
  recordIn,
  report,
  stepPolicy,
  verified,
  WINDOW,
  withDoneStep,
  withOpenStep,
} from './support.js';

const told = (record, verdict, nowMs, more = {}) =>
  confirm(record, policyOf(false), { verdict, ...more }, at(nowMs));
const charge = { step: 'charge' };

it("after an eviction, absent frees a pending effect only with its request's reference", () => {
  const again = admit(decided(recordIn('failed'), 'evict'), 30_000).next;
  const pending = pendingWork(again, 'r2', 30_001);
  expect(told(pending, 'absent', 30_002).state).toBe('awaiting_confirmation');
  expect(told(pending, 'absent', 30_002, { reference: 'r2' }).state).toBe('retryable');
});

it("after an eviction, correct completes a pending effect only with its request's reference", () => {
  const again = admit(decided(recordIn('completed'), 'evict'), 30_000).next;
  const pending = pendingWork(again, 'r2', 30_001);
  const unknown = report(again, 'unknown', 30_001);
  expect(told(pending, 'correct', 30_002).state).toBe('awaiting_confirmation');
  expect(told(unknown, 'correct', 30_002, { reference: 'r1' }).state).toBe('awaiting_confirmation');
  expect(told(unknown, 'divergent', 30_002, { compensate: true }).state).toBe('manual_review');
  expect(told(pending, 'correct', 30_002, { reference: 'r2' }).state).toBe('completed');
});

it('either verdict agrees about a step that the handler finished without', () => {
  const concernsOf = (record, more = charge) =>
    ['absent', 'correct'].map((verdict) => told(record, verdict, 30_000, more).concern);
  const doubted = { ...claimed(true), doubtedSteps: ['charge'] };
  expect(concernsOf(report(doubted, 'completed'))).toEqual([undefined, undefined]);

  const contradicted = ['contradicted', undefined];
  expect(concernsOf(report(doubted, 'completed'), {})).toEqual(contradicted);
  expect(concernsOf(report(withDoneStep(doubted, 'charge'), 'completed'))).toEqual(contradicted);
  expect(concernsOf(decided(report(doubted, 'unknown'), 'completed'))).toEqual(contradicted);
});

it('after an eviction, a correct that crosses a compensation is still shown to a person', () => {
  const again = admit(decided(recordIn('completed'), 'evict'), 30_000).next;
  const undoing = decided(report(again, 'unknown', 30_001), 'compensate', 30_002);
  expect(told(undoing, 'correct', 30_003).possibleDuplicate).toBe(true);
});

it('absent from before a step began is not about its request', () => {
  const stateIfToldAt = (nowMs) =>
    pendingStep(false, told(claimed(true), 'absent', nowMs, charge)).state;
  expect([0, 1].map(stateIfToldAt)).toEqual(['awaiting_confirmation', 'retryable']);
});

it.each(['correct', 'divergent'])(
  'an unsafe step does not start once it is confirmed as %s',
  (verdict) => {
    const record = told(told(claimed(true), 'absent', 0, { step: 'ship' }), verdict, 0, charge);
    const kindOf = (...policy) => begin(record, stepPolicy(...policy)).kind;
    expect([kindOf('charge'), kindOf('charge', WINDOW)]).toEqual(['refused', 'refused']);
    expect([kindOf('charge', true), kindOf('ship')]).toEqual(['run', 'run']);

    const inReview = report(record, 'unknown');
    expect(inReview).toMatchObject({ state: 'manual_review', concern: 'contradicted' });
    const allowed = admit(decided(inReview, 'retry'), 20_001, { safeToRerun: true }).next;
    expect(begin(allowed, stepPolicy('charge'), 20_002).kind).toBe('run');
  },
);

it('a confirmed step is still repeated inside its safe window', () => {
  const policy = stepPolicy('charge', WINDOW);
  const open = report(begin(claimed(true, { steps: [policy] }), policy).next, 'unknown');
  const second = admit(open, 2, { safeToRerun: true, steps: [policy] }).next;
  expect(begin(told(second, 'correct', 3, charge), policy, 4).kind).toBe('run');
});

it('correct for a request that was refused and replaced is a contradiction', () => {
  const concernAfter = (refusal, more) => {
    const rerun = admit(told(pendingWork(), 'absent', 9, refusal), 10).next;
    return told(report(rerun, 'completed', 11), 'correct', 12, more).concern;
  };
  const r1 = { reference: 'r1' };
  expect(concernAfter(r1, r1)).toBe('contradicted');
  expect(concernAfter(r1, { reference: 'r2' })).toBeUndefined();
  expect(concernAfter({}, {})).toBeUndefined();
  const ofAStep = told(recordIn('completed'), 'absent', 9, { ...charge, ...r1 });
  expect(told(ofAStep, 'correct', 10, r1).concern).toBeUndefined();
  // Some providers keep one reference for all the tries at a payment.
  const second = pendingWork(admit(told(pendingWork(), 'absent', 9, r1), 10).next, 'r1', 11);
  expect(told(second, 'correct', 12, r1).state).toBe('completed');
});

it('a record is not sent back to verify against a confirmation', () => {
  const usedUp = verified({ ...recordIn('awaiting_confirmation'), reruns: 2 }, 'absent');
  const refusalIfTold = (verdict) => sendBackRefusalOf(told(usedUp, verdict, 80_000), 90_000);
  expect(refusalIfTold('correct')).toContain('has confirmed an effect');
  expect(refusalIfTold('absent')).toBeUndefined();

  const sent = finish(begin(claimed(true), stepPolicy('charge')), 'running', 1, {
    reference: 'r2',
  });
  const early = told(told(sent, 'absent', 2), 'correct', 2, { ...charge, reference: 'r1' });
  const { record } = plan(early, at(20_000, 'reconciler'));
  expect(sendBackRefusalOf(record, 90_000)).toContain('has confirmed an effect');

  const half = report(withOpenStep(withDoneStep(claimed(true), 'charge'), 'ship'), 'unknown');
  const unanswered = escalate(told(half, 'correct', 2, charge), { verdict: 'error' }, at(3));
  expect(sendBackRefusalOf(unanswered, 90_000)).toBeUndefined();
});

it('a pending effect is stored with no reruns left, and read back with its own count', () => {
  for (const reruns of [undefined, 2]) {
    for (const record of [pendingWork(), pendingStep()]) {
      const stored = toStoredReruns({ ...record, reruns });
      expect(stored).toBe(1e12 + (reruns ?? 0));
      expect(fromStoredReruns(stored)).toBe(reruns);
    }
    expect(toStoredReruns({ ...recordIn('awaiting_confirmation'), reruns })).toBe(reruns);
  }
  expect(fromStoredReruns(2)).toBe(2);
});

it("a confirmation ends the first release's review of a pending effect", () => {
  const stateAfter = (record, reason) =>
    told(escalate(record, { reason }, at(6)), 'correct', 9).state;
  const reason = 'verify found no effect, and maxAttempts (5) is used up';
  expect(stateAfter(pendingWork(), reason)).toBe('completed');
  expect(stateAfter(pendingWork(), 'verify found a different effect')).toBe('manual_review');
  expect(stateAfter(recordIn('awaiting_confirmation'), reason)).toBe('manual_review');
});
