import { expect, it } from 'vitest';
import { answerFrom, secondsUntilDue } from '../../src/core/answer.js';
import { raiseDuplicate } from '../../src/core/late.js';
import { takeTurnToAsk } from '../../src/core/question.js';
import {
  at,
  claimed,
  decided,
  LEASE_MS,
  recordIn,
  report,
  SETTLED,
  terms,
  verified,
} from './support.js';

it.each(SETTLED)('a %s record answers with its stored outcome', (state) => {
  expect(answerFrom(recordIn(state), 2)).toMatchObject({
    kind: 'settled',
    state,
    outcome: { resultJson: '"stored"' },
  });
});

it('a settled record without an outcome answers with an empty one', () => {
  expect(answerFrom({ ...recordIn('completed'), outcome: undefined }, 2).outcome).toEqual({});
});

it('an answer names the credentials of the request that produced it', () => {
  const record = report(claimed(false, { credentialsDigest: 'token' }), 'completed');
  expect(answerFrom(record, 2).credentialsDigest).toBe('token');
});

it.each([
  ['pending', 'busy', 2],
  ['processing', 'busy', LEASE_MS],
  ['awaiting_confirmation', 'unresolved', 1 + terms.verifyAfterMs],
  ['manual_review', 'unresolved', undefined],
])('a %s record answers "%s", and says when it may next change', (state, kind, dueAtMs) => {
  expect(answerFrom(recordIn(state), 2)).toEqual({ kind, state, dueAtMs });
});

it.each(['completed', 'failed', 'not_applicable'])(
  'a record that its handler left %s answers at first hand, whatever is noted later',
  (state) => {
    expect(answerFrom(recordIn(state), 2).secondHand).toBeUndefined();
    expect(answerFrom(raiseDuplicate(recordIn(state), {}, at(2)), 3).secondHand).toBeUndefined();
  },
);

it('a record that verify or a person settled answers at second hand', () => {
  const held = recordIn('awaiting_confirmation');
  expect(answerFrom(verified(held, 'correct'), 2).secondHand).toBe(true);
  expect(answerFrom(decided(held, 'completed'), 2).secondHand).toBe(true);
});

it('a record whose history begins with its ending still answers at first hand', () => {
  const record = recordIn('completed');
  const trimmed = { ...record, history: record.history.slice(-1) };
  expect(answerFrom(trimmed, 2).secondHand).toBeUndefined();
});

it('a record whose history does not say who settled it answers at second hand', () => {
  expect(answerFrom({ ...recordIn('completed'), history: [] }, 2).secondHand).toBe(true);
});

it.each([
  [3001, 3],
  [500, 1],
  [undefined, 60],
])('at second 1, a caller held until %s comes back in %d s', (dueAtMs, seconds) => {
  expect(secondsUntilDue({ dueAtMs }, 1000)).toBe(seconds);
});

it('a caller comes back no sooner than the reconciler, nor before its own turn to ask', () => {
  const askedAt = (nowMs) =>
    takeTurnToAsk(recordIn('awaiting_confirmation'), () => true, at(nowMs));
  expect(answerFrom(askedAt(2), 2).dueAtMs).toBe(1 + terms.verifyAfterMs);
  expect(answerFrom(askedAt(600_000), 600_000).dueAtMs).toBe(660_000);
});
