import { expect, it } from 'vitest';
import { givesUpAskingAtMs, isInLongOutage } from '../../src/core/outage.js';
import { withPendingWork } from '../../src/core/pending.js';
import { isStalled } from '../../src/core/schedule.js';
import { applyVerification } from '../../src/core/verdict.js';
import { at, claimed, lastEntry, report, withDoneStep, withOpenStep } from './support.js';

const HOUR_MS = 3_600_000;
const ALARM_MS = 2 * HOUR_MS;
const LATER_MS = 1.5 * HOUR_MS;
const byDefault = { ridesOutOutages: true };

/** Unknown since time 1. */
const held = (terms?) => report(claimed(false, { terms }), 'unknown');
const answered = (record, verdict, nowMs, policy = byDefault, step?) =>
  applyVerification(record, policy, { verdict, step }, at(nowMs));

it('a failing verify gets until the alarm, unless the author chose the wait or an effect is pending', () => {
  expect(givesUpAskingAtMs(held(), byDefault)).toBe(ALARM_MS);
  const triedLately = { ...held(), idleSinceMs: LATER_MS };
  expect(givesUpAskingAtMs(triedLately, byDefault)).toBe(LATER_MS + HOUR_MS);
  expect(givesUpAskingAtMs(held({ watched: true }), byDefault)).toBe(ALARM_MS);
  expect(givesUpAskingAtMs(held(), { ridesOutOutages: false })).toBe(HOUR_MS + 1);
  expect(givesUpAskingAtMs(held({ escalateAfterMs: 600_000 }), byDefault)).toBe(600_001);
  expect(givesUpAskingAtMs(withPendingWork(held()), byDefault)).toBe(HOUR_MS + 1);
});

it('an outage is long from the moment at which the record would have gone to review', () => {
  expect(isInLongOutage(held(), byDefault, HOUR_MS)).toBe(false);
  expect(isInLongOutage(held(), byDefault, HOUR_MS + 1)).toBe(true);
  expect(isInLongOutage(held(), {}, HOUR_MS + 1)).toBe(false);
  expect(isInLongOutage({ ...held(), state: 'manual_review' }, byDefault, ALARM_MS)).toBe(false);
});

it('past the hour it is asked every five minutes, counts as stalled, and reaches review before the alarm', () => {
  const later = answered(held(), 'error', LATER_MS);
  expect(later).toMatchObject({ state: 'awaiting_confirmation', wakeAtMs: LATER_MS + 300_000 });
  expect(isStalled(later, LATER_MS)).toBe(true);
  expect(answered(later, 'error', ALARM_MS - 1).wakeAtMs).toBe(ALARM_MS);
  expect(lastEntry(answered(later, 'error', ALARM_MS))).toMatchObject({
    state: 'manual_review',
    reason: 'verify kept failing',
  });
});

it('a verdict of pending keeps its hour', () => {
  expect(answered(held(), 'pending', HOUR_MS).wakeAtMs).toBe(HOUR_MS + 1);
  expect(answered(held(), 'pending', HOUR_MS + 1).state).toBe('manual_review');
});

it('of the failures past the hour, the history keeps only the latest', () => {
  const record = [HOUR_MS - 1, HOUR_MS, HOUR_MS + 1, LATER_MS].reduce(
    (before, nowMs) => answered(before, 'error', nowMs),
    held(),
  );
  expect(record.history.map(({ atMs }) => atMs)).toEqual([0, 1, HOUR_MS - 1, HOUR_MS, LATER_MS]);
  const asked = { ...lastEntry(record), event: 'asked' };
  const next = answered({ ...record, history: [...record.history, asked] }, 'error', LATER_MS + 1);
  expect(next.history).toContainEqual(asked);
});

it('a long outage does not count as time in which resume has failed', () => {
  const open = report(withOpenStep(withDoneStep(claimed(true), 'charge'), 'ship'), 'unknown');
  const sinceMs = (record, nowMs) =>
    answered(record, 'absent', nowMs, byDefault, 'ship').resumingSinceMs;
  expect(sinceMs({ ...open, resumingSinceMs: 1 }, HOUR_MS)).toBe(1);
  expect(sinceMs({ ...open, resumingSinceMs: 1 }, LATER_MS)).toBe(LATER_MS);
  expect(sinceMs(open, LATER_MS)).toBeUndefined();
});
