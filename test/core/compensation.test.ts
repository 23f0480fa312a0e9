import { expect, it } from 'vitest';
import {
  claimCompensation,
  claimedCompensation,
  endCompensation,
  requestCompensation,
} from '../../src/core/compensation.js';
import {
  accepted,
  admit,
  afterFailure,
  at,
  begin,
  claimed,
  decided,
  finish,
  LEASE_MS,
  lastEntry,
  recordIn,
  report,
  stepPolicy,
  terms,
  withDoneStep,
} from './support.js';

const requested = (record) => requestCompensation(record, { event: 'asked' }, at(100));
const claimNext = (record, ...names) =>
  claimCompensation(record, new Set(names), LEASE_MS, at(200));
const running = () => claimNext(requested(recordIn('completed')), '*');
const ended = (kind, nowMs = 300) =>
  endCompensation(running(), { kind, reason: 'Timeout', evidence: 'log' }, at(nowMs));

/** Its steps are stored in another order than they started in. */
function ordered(safeToRerun = true) {
  const two = withDoneStep(withDoneStep(claimed(safeToRerun), 'charge', 5), 'ship', 9);
  return report(withDoneStep(two, 'reserve', 2), 'completed', 10);
}

/** Carries out every compensation that is offered. */
function undo(stored, ...names) {
  const undone = [];
  let record = claimNext(requested(stored), ...names);
  while (record.compensation?.running !== undefined && undone.length < 10) {
    undone.push(record.compensation.running);
    record = claimNext(endCompensation(record, { kind: 'done' }, at(200)), ...names);
  }
  return { undone, record };
}

it('a request to compensate holds duplicates, and is due at once', () => {
  const record = requested(recordIn('completed'));
  expect(record).toMatchObject({ due: { lane: 'work', atMs: 100 }, idleSinceMs: 100 });
  expect(record.compensation).toEqual({ done: [] });
  expect(admit(record, 101).answer.kind).toBe('unresolved');
});

it('a second request keeps what was undone, and frees what was claimed', () => {
  const partly = { ...running(), compensation: { done: ['ship'], running: 'charge' } };
  expect(requested(partly).compensation).toEqual({ done: ['ship'] });
});

it('a compensation is claimed for the length of a lease before it runs', () => {
  expect(running()).toMatchObject({ compensation: { running: '*' }, wakeAtMs: 200 + LEASE_MS });
  expect(lastEntry(running())).toMatchObject({ event: 'compensation-started', step: '*' });
});

it('steps are undone once each, from the latest to the earliest, and then the operation', () => {
  const { undone, record } = undo(ordered(), '*', 'reserve', 'charge', 'ship');
  expect(undone).toEqual(['ship', 'charge', 'reserve', '*']);
  expect(record.state).toBe('compensated');
  expect(lastEntry(record).event).toBe('compensated');
});

it("a compensated record no longer replays the work's result", () => {
  expect(undo(ordered(), '*').record.outcome).toEqual({});
});

it('a safe operation needs no compensate of its own if every step has one', () => {
  expect(undo(ordered(), 'reserve', 'charge', 'ship').record.state).toBe('compensated');
});

it("the operation's compensate answers for the steps that have none", () => {
  const { undone, record } = undo(ordered(), '*', 'charge');
  expect(undone).toEqual(['charge', '*']);
  expect(record.state).toBe('compensated');
});

it('steps that nothing undoes are named to a person', () => {
  const { record } = undo(ordered(), 'charge');
  expect(record.state).toBe('manual_review');
  expect(lastEntry(record).reason).toContain('effects stand: ship, reserve');
});

it('a step that failed is not undone', () => {
  const paid = finish(afterFailure(claimed(true), 'card', stepPolicy('wallet')), 'done');
  const { undone, record } = undo(report(paid, 'completed'), 'card', 'wallet');
  expect(undone).toEqual(['wallet']);
  expect(record.state).toBe('compensated');
});

it.each([
  ['work without a compensate', () => undo(recordIn('awaiting_confirmation'))],
  ['a job that never started', () => undo(accepted(), '*')],
])('%s is not called compensated', (_, run) => {
  const { undone, record } = run();
  expect(undone).toEqual([]);
  expect(record.state).toBe('manual_review');
  expect(lastEntry(record).reason).toContain('nothing that ran has a compensate');
});

it('a finished compensation is noted, and the next is due at once', () => {
  const record = ended('done');
  expect(record.compensation).toEqual({ done: ['*'] });
  expect(record.wakeAtMs).toBe(300);
  expect(lastEntry(record)).toMatchObject({
    event: 'compensation-done',
    step: '*',
    evidence: 'log',
  });
});

it('a compensation that had no effect is tried again after a pause', () => {
  const record = ended('absent');
  expect(record).toMatchObject({ state: 'awaiting_confirmation', wakeAtMs: 1300 });
  expect(record.compensation).toEqual({ done: [] });
});

it('one that keeps having no effect goes to a person when the wait is over', () => {
  const overMs = 100 + terms.escalateAfterMs;
  expect(ended('absent', overMs - 1).state).toBe('awaiting_confirmation');
  expect(lastEntry(ended('absent', overMs))).toMatchObject({
    state: 'manual_review',
    reason: expect.stringContaining('kept failing: Timeout'),
  });
});

it('one that is refused goes to a person at once', () => {
  const record = ended('failed');
  expect(record.compensation).toEqual({ done: [] });
  expect(lastEntry(record)).toMatchObject({
    state: 'manual_review',
    step: '*',
    reason: expect.stringContaining('was refused: Timeout'),
  });
});

it('one whose outcome is unknown stays claimed, and goes to a person', () => {
  const record = ended('unknown');
  expect(record.compensation.running).toBe('*');
  expect(lastEntry(record)).toMatchObject({
    state: 'manual_review',
    step: '*',
    reason: expect.stringContaining('unknown: Timeout'),
  });
});

it('the end of a compensation that is not claimed changes nothing', () => {
  for (const record of [recordIn('completed'), requested(recordIn('completed'))])
    expect(endCompensation(record, { kind: 'done' }, at(300))).toBe(record);
});

it('unsafe work outside the steps that nothing undoes is named to a person', () => {
  const { record } = undo(ordered(false), 'reserve', 'charge', 'ship');
  expect(record.state).toBe('manual_review');
  expect(lastEntry(record).reason).toContain('outside its steps');
});

it('so is an untraced step that may have acted', () => {
  const start = begin(withDoneStep(claimed(true), 'charge'), stepPolicy('mail', true));
  const { record } = undo(report(finish(start, 'unknown'), 'completed'), 'charge');
  expect(lastEntry(record).reason).toMatch(/effects stand: mail$/);
});

it('a step that may have acted without an entry is undone first, if it has a compensate', () => {
  const done = report(withDoneStep(claimed(true), 'charge'), 'completed');
  const asked = decided({ ...done, doubtedSteps: ['mail'] }, 'compensate');
  const { compensation } = claimCompensation(asked, new Set(['charge', 'mail']), 1000, at(20_000));
  expect(compensation).toEqual({ done: [], running: 'mail' });
});

it('a compensation may be run only while its claim stands', () => {
  const asked = decided(recordIn('completed'), 'compensate');
  const running = claimCompensation(asked, new Set(['*']), 1000, at(20_000));
  const lost = endCompensation(running, { kind: 'unknown' }, at(20_001));
  const records = [recordIn('awaiting_confirmation'), asked, running, lost];
  expect(records.map(claimedCompensation)).toEqual([undefined, undefined, '*', undefined]);
});
