import { expect, it } from 'vitest';
import { commitAttempt, concernAfterCommit, holdAfterEarlyCommit } from '../../src/core/commit.js';
import { reporterOf } from '../../src/core/report.js';
import { at, claimed, job, lastEntry, withDoneStep, withOpenStep } from './support.js';

const outcome = { resultJson: '1' };
const outgoing = {
  messages: [job.message, job.message],
  reservations: [undefined, { ticket: 't' }],
  actingSteps: new Set(),
};
const committed = (record, by = record) =>
  commitAttempt(record, reporterOf(by), outcome, outgoing, at(1));

it('a commit completes the record, and gives each message a record with its place', () => {
  const { next, outbox } = committed(claimed());
  expect(next).toMatchObject({ state: 'completed', outcome });
  expect(lastEntry(next).reason).toBe('committed');
  expect(outbox.map(({ delivery }) => delivery.turn?.ticket)).toEqual([undefined, 't']);
});

it('a commit remembers the steps that have begun and have no entry', () => {
  const record = withDoneStep(claimed(true), 'charge');
  const acting = { ...outgoing, actingSteps: new Set(['charge', 'mail']) };
  const { next } = commitAttempt(record, reporterOf(record), outcome, acting, at(2));
  expect(next.doubtedSteps).toEqual(['mail']);
  expect(next.history.filter(({ event }) => event === 'step-unknown')).toHaveLength(1);
});

it('there is no commit after the record is lost, or beside an open step', () => {
  expect(committed(claimed(), claimed())).toBeUndefined();
  expect(committed(withOpenStep(claimed(), 'charge'))).toBeUndefined();
});

it('an early commit puts the record in review, if the attempt owns it or it is free', () => {
  const record = claimed(true);
  const other = { ...reporterOf(record), owner: 'other' };
  for (const held of [
    holdAfterEarlyCommit(record, reporterOf(record), at(1)),
    holdAfterEarlyCommit({ ...record, state: 'retryable' }, other, at(1)),
  ]) {
    expect(held.state).toBe('manual_review');
    expect(lastEntry(held)).toMatchObject({
      event: 'escalated',
      reason: 'its SQL may have been committed without the completion, so rows may stand',
    });
  }
  expect(holdAfterEarlyCommit(record, other, at(1))).toBe(record);
  const { next } = committed(record);
  expect(holdAfterEarlyCommit(next, reporterOf(record), at(2))).toBe(next);
});

it('work after a commit is a concern, and so is a declining result after a finished step', () => {
  const charged = withDoneStep(claimed(), 'charge');
  expect(concernAfterCommit(charged, true, () => true)).toBe('work-after-commit');
  expect(concernAfterCommit(charged, false, () => true)).toBe('declined-after-effect');
  expect(concernAfterCommit(charged, false, () => false)).toBeUndefined();
  expect(concernAfterCommit(claimed(), false, () => true)).toBeUndefined();
});
