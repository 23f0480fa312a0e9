import { expect, it } from 'vitest';
import {
  escalationOf,
  hasDiverged,
  justRaisedDuplicate,
  rerunAllowedBy,
  retryCauseOf,
} from '../../src/core/history-queries.js';
import { raiseDuplicate } from '../../src/core/late.js';
import {
  admit,
  at,
  claimed,
  decided,
  lastEntry,
  recordIn,
  report,
  verified,
  withOpenStep,
} from './support.js';

const judged = (verdict, more?) =>
  verified(recordIn('awaiting_confirmation'), verdict, 70_000, more);
const withLastEntry = (record, changes) => ({
  ...record,
  history: [...record.history.slice(0, -1), { ...lastEntry(record), ...changes }],
});

it('a divergence is known by its verdict, whatever its reason says', () => {
  expect(hasDiverged(withLastEntry(judged('divergent'), { reason: 'reworded' }))).toBe(true);
  const reason = 'verify found a different effect';
  expect(hasDiverged(withLastEntry(judged('ambiguous'), { reason }))).toBe(false);
  expect(hasDiverged(judged('divergent', { compensate: true }))).toBe(true);
  expect(hasDiverged(judged('pending'))).toBe(false);
});

it.each([
  ['verify found a different effect', true],
  ['verify found a different effect: 5 instead of 4', true],
  ['verify could not tell: verify found a different effect', false],
  [undefined, false],
])('an escalation that the first release stored as %j is a divergence: %s', (reason, expected) => {
  const released = withLastEntry(judged('divergent'), { verdict: undefined, reason });
  expect(hasDiverged(released)).toBe(expected);
});

it('a divergence is answered by a retry or an eviction, and by no other decision', () => {
  const completed = decided(judged('divergent'), 'completed');
  expect(hasDiverged(completed)).toBe(true);
  expect(hasDiverged(decided(completed, 'evict'))).toBe(false);
  expect(hasDiverged(decided(judged('divergent'), 'retry'))).toBe(false);
});

it("a step's divergence counts only while that step is open", () => {
  const held = report(withOpenStep(claimed(true), 'charge'), 'unknown');
  const diverged = verified(held, 'divergent', 70_000, { step: 'charge' });
  expect(hasDiverged(diverged)).toBe(true);
  expect(hasDiverged(decided(diverged, 'completed', 80_000, { step: 'charge' }))).toBe(false);
  expect(hasDiverged({ ...diverged, steps: undefined })).toBe(false);
});

it('a rerun names the event that allowed it, and a first attempt none', () => {
  expect(rerunAllowedBy(admit(judged('absent'), 80_000).next)).toBe('verified-absent');
  const evicted = decided(recordIn('completed'), 'evict');
  expect(rerunAllowedBy(admit(evicted, 80_000).next)).toBeUndefined();
});

it.each([
  ['retryable', 'retryable'],
  ['not-started', 'retryable'],
  ['unknown', 'error'],
  ['batch-failed', 'error'],
  ['lease-lapsed', 'timeout'],
  ['reopened', 'timeout'],
  ['verified-absent', 'verdict'],
  ['verified-correct', 'verdict'],
  ['decided-retry', 'operator'],
  ['decided-completed', 'operator'],
])('a rerun after %s counts under the cause %s', (event, cause) => {
  expect(retryCauseOf(event)).toBe(cause);
});

it('a possible duplicate is news only in the revision that raised it', () => {
  const raised = raiseDuplicate(recordIn('completed'), {}, at(2));
  expect(justRaisedDuplicate(raised)).toBe(true);
  expect(justRaisedDuplicate(decided(raised, 'acknowledge'))).toBe(false);
});

it('an escalation stands only while the record is in review', () => {
  const inReview = recordIn('manual_review');
  expect(escalationOf(inReview)).toBe(lastEntry(inReview));
  expect(escalationOf(decided(inReview, 'retry'))).toBeUndefined();
  expect(escalationOf(recordIn('awaiting_confirmation'))).toBeUndefined();
});
