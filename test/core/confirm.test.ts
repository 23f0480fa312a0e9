import { expect, it } from 'vitest';
import { escalate } from '../../src/core/advance.js';
import { confirm, weighConfirmations } from '../../src/core/confirm.js';
import { erase } from '../../src/core/erase.js';
import { lapse } from '../../src/core/lapse.js';
import { plan } from '../../src/core/plan.js';
import { isWhole } from '../../src/core/stored-record.js';
import {
  admit,
  afterFailure,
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
  terms,
  verified,
  withDoneStep,
  withOpenStep,
} from './support.js';

function told(record, verdict, { nowMs = 9, steps, ...more } = {}) {
  return confirm(
    record,
    policyOf(false, steps),
    { verdict, resultJson: '"told"', ...more },
    at(nowMs),
  );
}
const events = ({ history }) => history.map(({ event }) => event);
const charge = { step: 'charge' };

function expectOnlyNoted(record, verdict, more = {}) {
  const next = told(record, verdict, more);
  expect(events(next)).toEqual([...events(record), 'confirmed']);
  expect([next.state, next.concern]).toEqual([record.state, undefined]);
}

function expectContradiction(record, verdict, more = {}) {
  const next = told(record, verdict, more);
  expect(next).toMatchObject({ concern: 'contradicted', due: { lane: 'review' } });
  expect(next.state).toBe(record.outcome ? record.state : 'manual_review');
  expect(next.outcome).toEqual(record.outcome);
  expect(lastEntry(next).reason).toContain('contradicts');
}

it('correct settles pending work, and keeps only what tells a repeat', () => {
  const record = told(pendingWork(), 'correct', {
    reference: 'r1',
    evidence: 'event 1',
    reason: 'paid',
  });
  expect(record).toMatchObject({ state: 'completed', outcome: { resultJson: '"told"' } });
  expect(record.confirmations).toEqual([
    { verdict: 'correct', reference: 'r1', attempt: 1, resultDigest: expect.any(String) },
  ]);
  expect(erase(record, at(10)).confirmations).toEqual([{ verdict: 'correct', attempt: 1 }]);
  expect(record.history.at(-2)).toMatchObject({
    event: 'confirmed',
    verdict: 'correct',
    evidence: 'event 1',
    reason: 'paid',
  });
  expect(erase(record, at(10))).toMatchObject({
    pending: undefined,
    confirmations: [{ verdict: 'correct' }],
  });
  expect(JSON.stringify(erase(record, at(10)))).not.toContain('r1');
});

it('an erased record takes a verdict, and none of its data', () => {
  const data = { reference: 'Ann', reason: 'Ann', evidence: 'Ann' };
  const record = erase(told(pendingWork(claimed(), 'Ann'), 'correct', data), at(10));
  expect(told(record, 'correct', data)).toBe(record);
  expectContradiction(record, 'absent', data);
  expect(JSON.stringify(told(record, 'absent', data))).not.toContain('Ann');
});

it('correct settles a step alone, also one whose start was not written', () => {
  const untraced = report(claimed(true, { steps: [stepPolicy('charge', true)] }), 'unknown');
  for (const record of [pendingStep(), untraced]) {
    const next = told(record, 'correct', charge);
    expect(next).toMatchObject({
      state: 'retryable',
      steps: { charge: { state: 'done', attempt: 1, resultJson: '"told"' } },
    });
  }
  const steps = [stepPolicy('ship')];
  expect(lastEntry(told(pendingWork(), 'correct', { steps })).reason).toContain(
    'not finished: ship',
  );
});

it('a repeat writes nothing', () => {
  const twoSteps = report(withOpenStep(withOpenStep(claimed(true), 'charge'), 'ship'), 'unknown');
  const once = told(twoSteps, 'correct', charge);
  expect(told(once, 'correct', charge)).toBe(once);
  const both = told(once, 'correct', { step: 'ship' });
  expect(both.steps.ship.state).toBe('done');
  expect(told(both, 'correct', charge)).toBe(both);
});

it('absent frees a pending effect at once, and the record stays listed for its retry', () => {
  const record = told(pendingWork(), 'absent');
  expect(record).toMatchObject({ state: 'retryable', due: { atMs: 9 + terms.escalateAfterMs } });
  expect(told(pendingStep(), 'absent', charge)).toMatchObject({
    state: 'retryable',
    steps: undefined,
  });
  expect(told(pendingWork(), 'not_applicable').state).toBe('not_applicable');
});

it('absent frees an unknown effect only if it came after the verify delay', () => {
  const held = recordIn('awaiting_confirmation');
  expectOnlyNoted(held, 'absent', { nowMs: terms.verifyAfterMs });
  expectOnlyNoted(held, 'not_applicable');
  expect(told(held, 'absent', { nowMs: 1 + terms.verifyAfterMs }).state).toBe('retryable');
});

it("after a rerun, absent counts only with the latest request's reference", () => {
  const rerun = admit(verified(recordIn('awaiting_confirmation'), 'absent'), 80_000).next;
  const nowMs = 200_000;
  const second = pendingWork(rerun, 'r2', 80_001);
  expectOnlyNoted(second, 'absent', { nowMs });
  expectOnlyNoted(second, 'absent', { nowMs, reference: 'r1' });
  expectOnlyNoted(report(rerun, 'unknown', 80_001), 'absent', { nowMs });
  expectOnlyNoted(pendingWork(), 'absent', { reference: 'another' });
  expect(told(second, 'absent', { nowMs, reference: 'r2' }).state).toBe('retryable');
});

it('an early one waits for the end of the attempt', () => {
  const early = told(claimed(), 'correct', { nowMs: 2 });
  expect(early).toMatchObject({ state: 'processing', leaseEndsAtMs: LEASE_MS });
  expect(pendingWork(early)).toMatchObject({
    state: 'completed',
    outcome: { resultJson: '"told"' },
  });
  expect(report(early, 'completed')).toMatchObject({ outcome: { resultJson: '"stored"' } });
  expect(report(early, 'completed').concern).toBeUndefined();
  expect(report(early, 'retryable').concern).toBe('contradicted');
  expect(pendingWork(told(claimed(), 'absent', { nowMs: 2 })).state).toBe('retryable');
});

it('if the attempt dies, a retry or the reconciler acts on it, and writes that', () => {
  const early = told(claimed(true), 'correct', { nowMs: 2 });
  expect(admit(early, LEASE_MS - 1)).toEqual({ answer: expect.objectContaining({ kind: 'busy' }) });
  expect(admit(early, LEASE_MS)).toMatchObject({
    next: { state: 'completed' },
    answer: { kind: 'settled' },
  });
  expect(plan(early, at(LEASE_MS))).toMatchObject({ task: 'none', record: { state: 'completed' } });
  expect(told(claimed(), 'correct', { nowMs: LEASE_MS }).state).toBe('completed');
});

it('one that an older release has left is still acted on, once', () => {
  const { confirmations } = told(claimed(), 'correct', { nowMs: 2 });
  const left = { ...recordIn('completed'), confirmations };
  const { next } = admit(left, 9);
  expect(lastEntry(next)).toMatchObject({ event: 'confirmed', revision: next.revision, atMs: 9 });
  expect(admit(next, 10).next).toBeUndefined();
  const another = told({ ...left, confirmations: [{ ...charge, verdict: 'correct' }] }, 'correct');
  expect(another.concern).toBeUndefined();
});

it('a late one that agrees is only noted', () => {
  expectOnlyNoted(recordIn('completed'), 'correct', { reference: 'r1' });
  expectOnlyNoted(recordIn('failed'), 'absent');
  expectOnlyNoted(recordIn('retryable'), 'absent', { nowMs: 70_000 });
  expectOnlyNoted(report(claimed(), 'completed', 1, undefined, { declined: true }), 'absent');
  expectOnlyNoted(recordIn('completed'), 'absent', charge);
  expectOnlyNoted(report(withDoneStep(claimed(true), 'charge'), 'retryable'), 'correct', charge);
  expectOnlyNoted(decided(pendingStep(), 'completed'), 'correct', charge);
});

it('one that contradicts the record goes to review, and changes no outcome', () => {
  expectContradiction(recordIn('completed'), 'absent');
  expectContradiction(recordIn('completed'), 'divergent');
  expectContradiction(recordIn('failed'), 'correct');
  expectContradiction(recordIn('retryable'), 'correct');
  expectContradiction(recordIn('retryable'), 'correct', charge);
  expectContradiction(pendingWork(), 'correct', { reference: 'another' });
  expectContradiction(verified(pendingWork(), 'correct'), 'correct', { reference: 'another' });
  const steps = [stepPolicy('charge', true), stepPolicy('wallet')];
  const replaced = afterFailure(claimed(true, { steps }), 'charge', steps[1]).next;
  expectContradiction(report(replaced, 'unknown'), 'correct', charge);
  const again = told(told(pendingWork(), 'correct', { reference: 'r1' }), 'correct', {
    reference: 'r2',
  });
  expect(again.concern).toBe('contradicted');
  expect(told(told(pendingWork(), 'absent'), 'correct').state).toBe('manual_review');
});

it('divergent is acted on as from verify', () => {
  expect(lastEntry(told(pendingWork(), 'divergent')).verdict).toBe('divergent');
  expect(told(pendingWork(), 'divergent', { compensate: true }).compensation).toEqual({ done: [] });
});

it('during a compensation, correct lists it for afterwards', () => {
  const undoing = decided(pendingWork(), 'compensate');
  expect(told(undoing, 'correct')).toMatchObject({ state: undoing.state, possibleDuplicate: true });
  expectOnlyNoted(undoing, 'absent');
});

it('in review, correct ends only one for want of an answer or a retry, and absent frees nothing', () => {
  const inReview = (note, record = pendingWork()) => escalate(record, note, at(6));
  for (const note of [{ verdict: 'pending' }, { verdict: 'ambiguous' }, { cause: 'abandoned' }])
    expect(told(inReview(note), 'correct').state).toBe('completed');
  expect(told(inReview({ verdict: 'pending' }), 'absent').state).toBe('manual_review');
  expectOnlyNoted(inReview({ verdict: 'divergent' }), 'correct');
  const flagged = { ...pendingWork(), possibleDuplicate: true };
  expectOnlyNoted(inReview({ verdict: 'pending' }, flagged), 'correct');
});

it('a record with a damaged list of confirmations is not whole', () => {
  const record = told(pendingWork(), 'correct');
  const lists = [record.confirmations, 'text', [{}, null]];
  expect(lists.map((confirmations) => isWhole({ ...record, confirmations }))).toEqual([
    true,
    false,
    false,
  ]);
});

it('work that a kept confirmation leaves half done is left to resume, and not to a person', () => {
  const running = withOpenStep(claimed(true, { terms: { resumable: true } }), 'charge');
  const { record } = plan(told(running, 'correct', { ...charge, nowMs: 2 }), at(LEASE_MS));
  expect(record).toMatchObject({ state: 'retryable', due: { atMs: LEASE_MS } });
});

it('correct agrees with a completed record whose always-safe step was in doubt', () => {
  const record = { ...report(claimed(true), 'completed'), doubtedSteps: ['charge'] };
  expect(told(record, 'correct', { step: 'charge' }).concern).toBeUndefined();
  expect(told(record, 'correct', { step: 'ship' }).concern).toBe('contradicted');
});

it('a kept confirmation is weighed once, even if that changes nothing else', () => {
  const lapsed = lapse(told(claimed(), 'absent', { nowMs: 2 }), at(LEASE_MS));
  const weighed = weighConfirmations(lapsed, at(LEASE_MS + 1));
  expect(events(weighed)).toEqual([...events(lapsed), 'confirmed']);
  expect(weighed.confirmations).toEqual([{ verdict: 'absent', attempt: 1 }]);
  expect(weighConfirmations(weighed, at(LEASE_MS + 2))).toBe(weighed);
});
