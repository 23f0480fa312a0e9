// When a record next needs the reconciler or a person. It follows from the record's other fields.

import { awaitsProvider } from './pending.js';
import { isEvicted, isSettled, type OperationRecord, OUTBOX } from './record.js';
import { resumesAtMs } from './resume-schedule.js';
import { ALWAYS_SAFE, unsafeFromMs } from './safety.js';

const MIN_GAP_MS = 1000;
const MAX_GAP_MS = 300_000;
/** Later than any moment, and what `unsafeFromMs` gives for work that stays safe. */
const NEVER = ALWAYS_SAFE;

export function escalatesAtMs(record: OperationRecord): number {
  return (record.idleSinceMs ?? record.createdAtMs) + record.terms.escalateAfterMs;
}

/** From when `absent` counts: a request that was on its way has had time to land. */
export function verifiableFromMs(record: OperationRecord): number {
  return (record.idleSinceMs ?? record.createdAtMs) + record.terms.verifyAfterMs;
}

/** When to try next. Each gap equals the wait so far, so gaps double without a counter. */
export function backedOffMs(
  record: OperationRecord,
  nowMs: number,
  latestMs = escalatesAtMs(record),
): number {
  const waitedMs = nowMs - (record.idleSinceMs ?? record.createdAtMs);
  const gapMs = Math.min(Math.max(waitedMs, MIN_GAP_MS), MAX_GAP_MS);
  return Math.min(nowMs + gapMs, latestMs);
}

/** A possible duplicate stays in front of a person even when nothing else is left to decide. */
export function awaitsPerson(record: OperationRecord): boolean {
  const { state, possibleDuplicate } = record;
  // Work that goes on in spite of a concern is listed when it has ended.
  if (state === 'manual_review' || (record.concern && isSettled(state))) return true;
  return possibleDuplicate === true && (isSettled(state) || isEvicted(record));
}

/** Where and when the index lists the record. One that is not listed may expire. */
export function dueOf(record: OperationRecord): OperationRecord['due'] {
  if (awaitsPerson(record)) return { lane: 'review', atMs: record.createdAtMs };
  if (isSettled(record.state)) return undefined;
  const atMs = record.wakeAtMs ?? watchedUntilMs(record);
  if (atMs === NEVER) return undefined;
  return { lane: record.operation === OUTBOX ? 'outbox' : 'work', atMs };
}

/** When the reconciler must look: never if nothing is at stake, since the index costs writes. */
function watchedUntilMs(record: OperationRecord): number {
  const { leaseEndsAtMs, terms } = record;
  if (isEvicted(record)) return NEVER;
  const mustFinish =
    Object.keys(record.steps ?? {}).length > 0 ||
    record.doubtedSteps !== undefined ||
    record.delivery !== undefined ||
    record.confirmations !== undefined ||
    terms.retriedBy === 'nobody' ||
    (terms.retriedBy === 'unknown' && record.reruns !== undefined);
  if (leaseEndsAtMs !== undefined) {
    const unsafe = record.safeUntilMs !== ALWAYS_SAFE || record.possibleDuplicate;
    return mustFinish || unsafe || terms.watched ? leaseEndsAtMs : NEVER;
  }
  const escalates = mustFinish || (terms.watched && record.doubtedAttempt !== undefined);
  const resumesAt = resumesAtMs(record) ?? NEVER;
  return Math.min(unsafeFromMs(record), resumesAt, escalates ? escalatesAtMs(record) : NEVER);
}

export function isDue({ due }: OperationRecord, nowMs: number): boolean {
  return due !== undefined && due.lane !== 'review' && due.atMs <= nowMs;
}

/**
 * Whether it counts towards the backlog's age. Running, queued, pending or retryable work does once
 * overdue.
 */
export function isStalled(record: OperationRecord, nowMs: number): boolean {
  const { due, state, history } = record;
  if (!due || due.lane === 'review') return false;
  const unsent = due.lane === 'outbox' || history.at(-1)?.event === 'send-failed';
  const isUnknown = state === 'awaiting_confirmation' && !awaitsProvider(record);
  return unsent || isUnknown || due.atMs <= nowMs;
}
