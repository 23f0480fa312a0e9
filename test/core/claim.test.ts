import { expect, it } from 'vitest';
import { holdsKey, mustEndByMs } from '../../src/core/claim.js';
import { plan } from '../../src/core/plan.js';
import { ALWAYS_SAFE } from '../../src/core/safety.js';
import { EMPTY_FINGERPRINT } from '../../src/core/same-request.js';
import {
  accepted,
  admit,
  at,
  claimed,
  decided,
  identity,
  LEASE_MS,
  lastEntry,
  recordIn,
  repeated,
  report,
  SETTLED,
  STATES,
  stepPolicy,
  terms,
  WINDOW,
  WINDOW_MS,
  withDoneStep,
} from './support.js';

const YEAR_MS = 365 * 86_400_000;
const LATER_MS = 2 * terms.escalateAfterMs;
const mismatch = { answer: { kind: 'mismatch' } };
const windowed = { safeToRerun: WINDOW };
const events = (record) => record.history.map(({ event }) => event);
const halfDone = (options = {}) =>
  report(withDoneStep(claimed(true, options), 'charge'), 'retryable');
const abandoned = (record) => plan(record, at(LATER_MS)).record;

it('the first request starts the first attempt, and stores its identity and terms', () => {
  const { next, answer } = admit(undefined, 5, { subject: 'order', formerFingerprint: 'old' });
  expect(answer).toBeUndefined();
  expect(next).toMatchObject({
    ...identity,
    operation: 'pay',
    subject: 'order',
    state: 'processing',
    attempts: 1,
    owner: expect.any(String),
    createdAtMs: 5,
    leaseEndsAtMs: 5 + LEASE_MS,
  });
  expect(next.terms).toStrictEqual(terms);
  expect(next).not.toHaveProperty('formerFingerprint');
  expect(events(next)).toEqual(['claimed']);
});

it.each([
  ['pending', 'busy'],
  ['processing', 'busy'],
  ['awaiting_confirmation', 'unresolved'],
  ['manual_review', 'unresolved'],
  ...SETTLED.map((state) => [state, 'settled']),
])('a duplicate of a %s record is told "%s", and writes nothing', (state, kind) => {
  expect(admit(recordIn(state), 2)).toEqual({ answer: expect.objectContaining({ kind, state }) });
});

it('a duplicate of a retryable record starts a new attempt under a new owner', () => {
  const before = recordIn('retryable');
  const { next, answer } = admit(before, 2);
  expect(answer).toBeUndefined();
  expect(next).toMatchObject({
    state: 'processing',
    attempts: 2,
    createdAtMs: 0,
    idleSinceMs: undefined,
  });
  expect(next.owner).not.toBe(before.owner);
});

it("a queue's consumer starts a pending job, and nothing else that is held", () => {
  const consumer = { startsJobs: true };
  expect(admit(accepted(), 2, consumer).next).toMatchObject({
    state: 'processing',
    wakeAtMs: undefined,
  });
  expect(admit(claimed(), 2, consumer).answer.kind).toBe('busy');
});

it.each(STATES)('another payload is a mismatch when the record is %s', (state) => {
  expect(admit(recordIn(state), 2, { fingerprint: 'other', startsJobs: true })).toEqual(mismatch);
});

it('another payload cannot take over a lapsed lease', () => {
  const other = { fingerprint: 'other', safeToRerun: true };
  expect(admit(claimed(true), LEASE_MS, other)).toEqual(mismatch);
});

it('a lapsed lease is taken over only if the work is safe to rerun', () => {
  expect(admit(claimed(true), LEASE_MS, { safeToRerun: true }).next.attempts).toBe(2);
  expect(admit(claimed(false), LEASE_MS)).toEqual({
    answer: expect.objectContaining({ kind: 'unresolved' }),
  });
});

it('withinSeconds allows a rerun until the window closes, and none after', () => {
  const doubted = report(claimed(WINDOW), 'unknown');
  expect(admit(doubted, WINDOW_MS - 1, windowed).next.state).toBe('processing');
  expect(admit(doubted, WINDOW_MS, windowed).answer.kind).toBe('unresolved');
});

it('withinSeconds counts from the first start, not from the latest', () => {
  const again = report(repeated(WINDOW, 90_000), 'unknown', 90_001);
  expect(admit(again, WINDOW_MS, windowed).answer.kind).toBe('unresolved');
});

it('withinSeconds does not hold a key whose attempts all had no effect', () => {
  const harmless = report(claimed(WINDOW), 'retryable');
  expect(admit(harmless, 2 * WINDOW_MS, windowed).next.attempts).toBe(2);
});

it('a rerun that relies on a window must end inside it, and a first attempt need not', () => {
  expect(mustEndByMs(repeated(WINDOW))).toBe(WINDOW_MS);
  expect(mustEndByMs(claimed(WINDOW))).toBe(ALWAYS_SAFE);
});

it('a deploy cannot make an old attempt safe', () => {
  expect(admit(claimed(false), LEASE_MS, { safeToRerun: true }).answer.kind).toBe('unresolved');
});

it.each([true, { withinSeconds: 1000 }])(
  "a deploy to safeToRerun: %j does not extend an old attempt's window",
  (safeToRerun) => {
    const second = admit(report(claimed(WINDOW), 'unknown'), 2, { safeToRerun }).next;
    expect(mustEndByMs(second)).toBe(WINDOW_MS);
    const ended = report(second, 'retryable', 3);
    expect(admit(ended, WINDOW_MS, { safeToRerun }).answer.kind).toBe('unresolved');
  },
);

it('a deploy makes the next attempt safe when no earlier one is in doubt', () => {
  const second = admit(recordIn('retryable'), 2, { safeToRerun: true }).next;
  expect(report(second, 'unknown', 3).state).toBe('retryable');
});

it('a deploy can make an old attempt unsafe, and stores that for the reconciler', () => {
  const { answer, next } = admit(claimed(true), LEASE_MS, { safeToRerun: false });
  expect(answer.kind).toBe('unresolved');
  expect(next).toMatchObject({ due: { lane: 'work' }, expiresAtMs: undefined });
});

it('a deploy that withdraws safety writes nothing while the record is running or held', () => {
  expect(admit(claimed(true), 2).next).toBeUndefined();
  const held = plan(report(claimed(WINDOW), 'unknown'), at(WINDOW_MS)).record;
  expect(admit(held, WINDOW_MS + 1).next).toBeUndefined();
});

it('each attempt takes the terms of its own deploy and caller', () => {
  const options = { terms: { maxAttempts: 9 }, retriedBy: 'nobody' };
  const { next } = admit(recordIn('retryable'), 2, options);
  expect(next.terms).toEqual({ ...terms, maxAttempts: 9, retriedBy: 'nobody' });
});

it('a request ends a review whose only cause was that nobody came', () => {
  const record = abandoned(halfDone());
  expect(record.state).toBe('manual_review');
  const { next } = admit(record, LATER_MS, { safeToRerun: true, steps: [stepPolicy('charge')] });
  expect(next).toMatchObject({ state: 'processing', attempts: 2 });
  expect(events(next).slice(-2)).toEqual(['reopened', 'claimed']);
});

it('such a request hands the record to verify if its window has closed since', () => {
  const options = { safeToRerun: { withinSeconds: 10_000 }, retriedBy: 'nobody' };
  const record = abandoned(report(claimed(options.safeToRerun, options), 'unknown', 7));
  const { next, answer } = admit(record, 10_000_000, options);
  expect(answer.kind).toBe('unresolved');
  expect(next).toMatchObject({ state: 'awaiting_confirmation', wakeAtMs: 7 + terms.verifyAfterMs });
});

it('a review whose cause the history does not give is left to a person', () => {
  const record = { ...abandoned(halfDone()), history: [] };
  const options = { safeToRerun: true, steps: [stepPolicy('charge')] };
  expect(admit(record, LATER_MS, options).answer.state).toBe('manual_review');
});

it('a deploy that drops a finished step holds the key, until a later one declares it again', () => {
  const dropped = { safeToRerun: true, steps: [stepPolicy('pay')] };
  const { next: held, answer } = admit(halfDone(), 2, dropped);
  expect(answer).toMatchObject({ kind: 'unresolved', state: 'manual_review' });
  expect(lastEntry(held)).toMatchObject({
    cause: 'steps-changed',
    reason: expect.stringContaining('step charge'),
  });
  expect(admit(held, 3, dropped)).toEqual({ answer });

  const mended = { safeToRerun: true, steps: [stepPolicy('pay', false, { from: ['charge'] })] };
  expect(admit(held, 4, mended).next.state).toBe('processing');
});

it('a deploy that makes an untraced step unsafe has it verified before any rerun', () => {
  const doubted = report(claimed(true, { steps: [stepPolicy('mail', true)] }), 'unknown');
  const { next, answer } = admit(doubted, 2, { safeToRerun: true, steps: [stepPolicy('mail')] });
  expect(answer.kind).toBe('unresolved');
  expect(next).toMatchObject({
    state: 'awaiting_confirmation',
    steps: { mail: { state: 'started' } },
  });
});

it('a retry brings its own subject only if no effect stands behind the old one', () => {
  const first = { subject: 'first' };
  const retry = { ...windowed, steps: [stepPolicy('charge')], startsJobs: true };
  const subjectAfter = (record, subject) => admit(record, 2, { ...retry, subject }).next.subject;
  const clean = report(claimed(false, first), 'retryable');
  expect(subjectAfter(clean, 'second')).toBe('second');
  expect(subjectAfter(clean, undefined)).toBe('first');
  const doubted = report(claimed(WINDOW, { ...retry, ...first }), 'unknown');
  expect(subjectAfter(doubted, 'second')).toBe('first');
  expect(subjectAfter(halfDone(first), 'second')).toBe('first');
  expect(subjectAfter({ ...accepted(), ...first }, 'second')).toBe('first');
});

it("a retry replaces the credentials, so that the result's cookies go to their holder", () => {
  const ended = report(claimed(false, { credentialsDigest: 'old' }), 'retryable');
  expect(admit(ended, 2, { credentialsDigest: 'new' }).next.credentialsDigest).toBe('new');
  expect(admit(ended, 2).next.credentialsDigest).toBeUndefined();
});

it('a record stored without a payload takes that of the retry that runs', () => {
  const ended = report(claimed(false, { fingerprint: EMPTY_FINGERPRINT }), 'retryable');
  const second = admit(ended, 2, { fingerprint: 'second' }).next;
  expect(admit(second, 3, { fingerprint: 'third' })).toEqual(mismatch);
});

it('a record keeps its fingerprint when a retry matches by its former one', () => {
  const retry = { fingerprint: 'new', formerFingerprint: 'first' };
  expect(admit(recordIn('retryable'), 2, retry).next.fingerprint).toBe('first');
});

it.each([...SETTLED, 'retryable'])('expiry frees a %s key for any payload', (state) => {
  const other = { fingerprint: 'other' };
  expect(admit(recordIn(state), terms.retentionMs, other)).toEqual(mismatch);
  const { next } = admit(recordIn(state), terms.retentionMs + 1, other);
  expect(next).toMatchObject({ attempts: 1, fingerprint: 'other' });
  expect(next.outcome).toBeUndefined();
  expect(events(next)).toEqual(['claimed']);
});

it.each(['pending', 'processing', 'awaiting_confirmation', 'manual_review'])(
  'no length of time lets a request run a %s record',
  (state) => {
    expect(admit(recordIn(state), 10 * YEAR_MS).next).toBeUndefined();
  },
);

it('an evicted key is free for any payload, and passes on its history and a possible duplicate', () => {
  const evicted = { ...decided(recordIn('failed'), 'evict', 2), possibleDuplicate: true };
  expect(holdsKey(evicted, 3)).toBe(false);
  const { next } = admit(evicted, 3, { fingerprint: 'other' });
  expect(next).toMatchObject({ attempts: 1, fingerprint: 'other', possibleDuplicate: true });
  expect(events(next)).toEqual(['claimed', 'failed', 'decided-evict', 'claimed']);
});

it('a worker that has only a job to run never takes a key that holds none', () => {
  const asWorker = (record) => admit(record, LATER_MS, { startsJobs: true, needsJob: true });
  const evicted = decided(decided(accepted(), 'failed'), 'evict');
  for (const record of [undefined, evicted, recordIn('retryable')])
    expect(asWorker(record)).toEqual(mismatch);
  expect(asWorker(accepted()).next.state).toBe('processing');
  expect(asWorker(recordIn('completed')).answer.kind).toBe('settled');
});

it('a late report does not keep a retry from ending the review, but delays verify', () => {
  const afterReport = (safeToRerun) => {
    const first = claimed(safeToRerun, { steps: [stepPolicy('charge')] });
    const waiting = abandoned(report(withDoneStep(first, 'charge'), 'retryable'));
    const late = report(waiting, 'unknown', LATER_MS + 1, first);
    return admit(late, LATER_MS + 2, { safeToRerun, steps: [stepPolicy('charge')] }).next;
  };
  expect(afterReport(true).state).toBe('processing');
  expect(afterReport(false).wakeAtMs).toBe(LATER_MS + 2 + terms.verifyAfterMs);
});

it('a retry that meets changed steps gives that as the reason for the review', () => {
  const { next } = admit(abandoned(halfDone()), LATER_MS, { safeToRerun: true });
  expect(lastEntry(next).cause).toBe('steps-changed');
});

it('a retry keeps the subject that a finished step has acted on', () => {
  const options = { safeToRerun: true, steps: [stepPolicy('charge')] };
  const first = claimed(true, { ...options, subject: 'first' });
  const retried = (record) =>
    admit(report(record, 'retryable'), 2, { ...options, subject: 'second' }).next;
  expect([retried(first), retried(withDoneStep(first, 'charge'))]).toMatchObject([
    { state: 'processing', subject: 'second' },
    { state: 'processing', subject: 'first' },
  ]);
});
