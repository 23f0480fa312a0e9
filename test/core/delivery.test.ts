import { expect, it } from 'vitest';
import {
  markSent,
  markUnsent,
  messageId,
  outboxRecord,
  recordJob,
  SEND_GRACE_MS,
} from '../../src/core/delivery.js';
import { derivedId } from '../../src/core/identity.js';
import { OUTBOX } from '../../src/core/record.js';
import { ALWAYS_SAFE } from '../../src/core/safety.js';
import {
  accepted,
  admit,
  at,
  claimed,
  decided,
  identity,
  job,
  LEASE_MS,
  lastEntry,
  policyOf,
  recordIn,
  report,
  terms,
} from './support.js';

const accept = (current, nowMs, { more, otherTerms, ...other } = {}) =>
  recordJob(
    current,
    policyOf(false, undefined, otherTerms),
    { ...identity, ...other },
    { ...job, ...more },
    at(nowMs),
  );
const message = (parent = claimed(), index = 0) => outboxRecord(parent, index, job.message, at(9));
const sent = (record, nowMs) => markSent(record, record.delivery, at(nowMs));

/** How long the job is left alone after each of its sends. */
function gapsMs(otherTerms, sends) {
  const records = [accept(undefined, 50, { otherTerms }).next];
  while (records.length < sends) records.push(sent(records.at(-1), 50));
  return records.map(({ wakeAtMs }) => wakeAtMs - 50);
}

it('a job is stored with its message and input, and its first send is counted in advance', () => {
  const { next, answer } = accept(undefined, 5, { more: { payloadJson: '7' } });
  expect(answer).toBeUndefined();
  expect(next).toMatchObject({ state: 'pending', attempts: 0, idleSinceMs: 5 });
  expect(next.delivery).toEqual({ ...job, payloadJson: '7', sends: 1 });
});

it.each([
  ['pending', 'busy'],
  ['processing', 'busy'],
  ['awaiting_confirmation', 'unresolved'],
  ['completed', 'settled'],
])('a job whose key is %s is told "%s", and is not accepted twice', (state, kind) => {
  expect(accept(recordIn(state), 2)).toEqual({ answer: expect.objectContaining({ kind }) });
});

it('a job that differs only in its caller says so', () => {
  const first = { ...accepted(), callerDigest: 'one' };
  expect(accept(first, 2, { callerDigest: 'other' })).toEqual({
    answer: { kind: 'mismatch', ofCaller: true },
  });
});

it('a job with another payload is a mismatch', () => {
  expect(accept(accepted(), 2, { fingerprint: 'other' })).toEqual({ answer: { kind: 'mismatch' } });
});

it('a job that waits for its next try is not accepted twice', () => {
  const ended = report(admit(accepted(), 1, { startsJobs: true }).next, 'retryable');
  expect(accept(ended, 2)).toEqual({ answer: expect.objectContaining({ kind: 'busy' }) });
});

it('a key that a direct call left undone becomes a job, and keeps its doubt', () => {
  expect(accept(recordIn('retryable'), 2).next).toMatchObject({ state: 'pending', attempts: 1 });
  expect(accept(claimed(true), LEASE_MS).next).toMatchObject({
    state: 'pending',
    doubtedAttempt: 1,
  });
});

it('an expired key is accepted as new', () => {
  const { next } = accept(recordIn('completed'), 2 * terms.retentionMs, { fingerprint: 'other' });
  expect(next).toMatchObject({ state: 'pending', attempts: 0, fingerprint: 'other' });
});

it('a job in a FIFO group counts no send in advance, and is soon looked at', () => {
  const more = { reservation: { ticket: 't', isFirst: false } };
  const { next } = accept(recordIn('retryable'), 5, { more });
  expect(next.delivery).toEqual({ ...job, sends: 0, turn: { ticket: 't', attempts: 1 } });
  expect(next.wakeAtMs).toBe(5 + SEND_GRACE_MS);
});

it('the first in its group is held for its writer to send', () => {
  const reservation = { ticket: 't', isFirst: true };
  const turn = { ticket: 't', attempts: 0, heldUntilMs: 5 + SEND_GRACE_MS };
  expect(accept(undefined, 5, { more: { reservation } }).next.delivery.turn).toEqual(turn);
  expect(outboxRecord(claimed(), 0, job.message, at(5), reservation).delivery.turn).toEqual(turn);
});

it("the gaps between a job's sends double, and add up to about escalateAfterMs", () => {
  expect(gapsMs({ escalateAfterMs: 800_000 }, 3)).toEqual([100_000, 200_000, 400_000]);
});

it('a gap is at least 30 seconds, unless escalation comes sooner', () => {
  expect(gapsMs({ escalateAfterMs: 160_000 }, 2)).toEqual([30_000, 40_000]);
  expect(gapsMs({ escalateAfterMs: 9000 }, 1)).toEqual([9000]);
});

it('a job that is sent again waits for a worker afresh', () => {
  const record = sent(report(admit(accepted(), 1, { startsJobs: true }).next, 'retryable'), 70);
  expect(record).toMatchObject({ state: 'pending', idleSinceMs: 70 });
  expect(record.delivery).toEqual({ ...job, sends: 2 });
  expect(lastEntry(record).event).toBe('enqueued');
});

it('a message id is derived from its operation, owner and position', () => {
  expect(messageId('parent', 'owner', 2)).toBe(derivedId('parent', 'message', 'owner/2'));
});

it('the messages of one commit have their own ids, which stay the same on another try', () => {
  const parent = claimed();
  expect(message(parent, 0).id).toBe(message(parent, 0).id);
  expect(message(parent, 0).id).not.toBe(message(parent, 1).id);
});

it('two commits under one key, after expiry or eviction, share no message id', () => {
  const first = claimed();
  const completed = report(first, 'completed');
  const afterExpiry = admit(completed, 2 * terms.retentionMs).next;
  const afterEviction = admit(decided(completed, 'evict', 2), 3).next;
  const ids = [first, afterExpiry, afterEviction].map((parent) => message(parent).id);
  expect(new Set(ids).size).toBe(3);
});

it('a committed message is left to its writer for a moment, and is safe to send again', () => {
  const record = message();
  expect(record).toMatchObject({
    operation: OUTBOX,
    state: 'pending',
    safeUntilMs: ALWAYS_SAFE,
    due: { lane: 'outbox', atMs: 9 + SEND_GRACE_MS },
  });
  expect(record.delivery).toEqual({ ...job, sends: 0 });
  expect(lastEntry(record).event).toBe('committed');
});

it('a message names its operation and destination, and an event stores that id', () => {
  const origin = { operation: 'pay', operationId: identity.id };
  expect(message()).toMatchObject({ scopeDigest: identity.scopeDigest, fingerprint: '' });
  expect(message().subject).toEqual({ ...origin, destination: 'queue' });
  const event = outboxRecord(claimed(), 0, { eventBusName: 'bus', detail: { n: 1 } }, at(9));
  const detail = { n: 1, semelParentId: identity.id };
  expect(event.delivery.message).toEqual({ eventBusName: 'bus', detail });
  expect(event.subject).toEqual({ ...origin, destination: 'bus' });
});

it("a message follows its operation's terms, but is kept for only a day once sent", () => {
  const parent = claimed(false, {
    terms: { retentionMs: 5, maxAttempts: 9, watched: true, dropsResults: true },
  });
  expect(message(parent).terms).toEqual({ ...terms, maxAttempts: 9, retentionMs: 86_400_000 });
  const record = sent(message(parent), 20);
  expect(record).toMatchObject({
    state: 'completed',
    delivery: undefined,
    expiresAtMs: 20 + 86_400_000,
  });
  expect(lastEntry(record).event).toBe('sent');
});

it('a message that could not be sent is kept, and tried again after a pause', () => {
  const record = markUnsent(message(), 'Throttled', at(20));
  expect(record).toMatchObject({ state: 'pending', delivery: job, wakeAtMs: 1020 });
  expect(lastEntry(record)).toMatchObject({ event: 'send-failed', reason: 'Throttled' });
});

it('a message that still cannot be sent when the wait is over goes to a person, whole', () => {
  const overMs = 9 + terms.escalateAfterMs;
  expect(markUnsent(message(), 'Denied', at(overMs - 1)).state).toBe('pending');
  const record = markUnsent(message(), 'Denied', at(overMs));
  expect(record).toMatchObject({ state: 'manual_review', delivery: job });
  expect(lastEntry(record).reason).toContain('could not be sent: Denied');
  expect(lastEntry(record).cause).toBeUndefined();
  expect(lastEntry(markUnsent(accepted(), 'Denied', at(overMs))).cause).toBe('abandoned');
});

it('a first send that was counted in advance is taken back when its own writer fails', () => {
  const sendsAfter = (record, by) => markUnsent(record, 'Throttled', at(20, by)).delivery.sends;
  expect(markUnsent(accepted(), 'Throttled', at(20)).delivery).toEqual({ ...job, sends: 0 });
  expect(sendsAfter(accepted(), 'reconciler')).toBe(1);
  expect(sendsAfter(sent(accepted(), 10), 'process')).toBe(2);
  expect(sendsAfter({ ...accepted(), history: [] }, 'process')).toBe(1);
});
