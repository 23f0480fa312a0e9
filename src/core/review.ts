// A record that is in review only for want of an answer, or of a retry, is still looked after.
import { doubtIn } from './abandoned.js';
import { advance, escalate, type Stamp } from './advance.js';
import { type HistoryEntry, type Note, RECONCILER, showsEffect } from './history.js';
import { escalationOf, reviewCauseOf } from './history-queries.js';
import { hasPending } from './pending.js';
import { type OperationRecord, stepOf, stepsIn, WHOLE_OPERATION } from './record.js';
import { isUnsafeAt, waitingState } from './safety.js';
import { applyVerification, type DeclaredSteps, type Verification } from './verdict.js';

const MIN_GAP_MS = 300_000;
const MAX_GAP_MS = 6 * 3_600_000;
/** The gap is this part of the record's age: five minutes after an hour, two hours after a day. */
const AGE_PER_GAP = 12;

/** The first release marked these reviews only by their reasons. That is stored data. */
const RELEASED_UNANSWERED =
  /^(?:verify kept failing|the provider has still not decided|there is no verify for|the reconciler was not given)/;
/** Its word for `absent`, which is no answer about an effect that is pending. */
const RELEASED_ABSENT = 'verify found no effect';

export type Recheck =
  { readonly task: 'verify'; readonly step: string | undefined } | { readonly task: 'resume' };

/** What the reconciler may try now for a record in review, if anything. */
export function recheckOf(record: OperationRecord, nowMs: number): Recheck | undefined {
  const escalation = escalationOf(record);
  if (!escalation || obstacleIn(record) || nowMs < rechecksAtMs(record)) return undefined;
  if (isAbandonedHalfDone(record)) return record.terms.resumable && { task: 'resume' };
  const doubt = escalation.cause === 'abandoned' && doubtIn(record);
  if (doubt) return { task: 'verify', ...doubt };
  if (!isUnanswered(record, escalation) || !isUnsafeAt(record, nowMs)) return undefined;
  const unsafe = stepsIn(record, 'started').find(([, step]) => nowMs >= step.safeUntilMs);
  return { task: 'verify', step: unsafe?.[0] };
}

/**
 * A person who has seen the record may have charged or refunded by hand. So here no verdict runs
 * the effect again, or undoes it: `absent` is only kept, for that person to read.
 */
export function applyRecheck(
  record: OperationRecord,
  policy: DeclaredSteps,
  verification: Verification,
  stamp: Stamp,
): OperationRecord {
  const { verdict, step, evidence } = verification;
  // `ambiguous` tells nothing, and must not close a review that a retry could end.
  const isMoot = verdict === 'ambiguous' && reviewCauseOf(record) === 'abandoned';
  if (isMoot || verdict === 'absent' || verdict === 'pending' || verdict === 'error') {
    const reason = verdict === 'absent' ? 'verify now finds no effect' : undefined;
    // One entry for each verdict, or else these would push the rest out of the history.
    const history = record.history.filter(
      (entry) => entry.event !== 'rechecked' || entry.verdict !== verdict,
    );
    const note = { event: 'rechecked', step, verdict, reason, evidence } as const;
    return advance({ ...record, history }, {}, note, stamp);
  }
  const next = applyVerification(record, policy, { ...verification, compensate: false }, stamp);
  if (next.state !== 'awaiting_confirmation') return next;
  const reason = `step ${step} is confirmed, but another effect is still unknown`;
  return escalate(next, { reason, verdict: 'error' }, stamp);
}

/** Whether it is in review only because nobody knew, or nobody came. */
export function isOpenToEvidence(record: OperationRecord): boolean {
  const escalation = escalationOf(record);
  if (!escalation || obstacleIn(record)) return false;
  const { verdict, cause } = escalation;
  return isUnanswered(record, escalation) || verdict === 'ambiguous' || cause === 'abandoned';
}

/** Why a person cannot send the record back to the reconciler, if so. */
export function sendBackRefusalOf(record: OperationRecord, nowMs: number): string | undefined {
  const escalation = escalationOf(record);
  if (record.state !== 'manual_review') return `it is ${record.state}, and not in review`;
  const obstacle = obstacleIn(record);
  if (obstacle || isAbandonedHalfDone(record)) return obstacle;
  if (!isUnsafeAt(record, nowMs)) return 'no effect of it is unknown';
  if (hasUnrecordedEffect(record))
    return 'the provider has confirmed an effect, which an absent from verify would repeat';
  // An attempt escalates what `verify` cannot see, such as work that is still running.
  return escalation?.by === RECONCILER || escalation?.verdict
    ? undefined
    : 'verify cannot settle what it is in review for';
}

/** Gives the reconciler the record afresh, with a new wait before the next review. */
export function sendBack(record: OperationRecord, note: Note, stamp: Stamp): OperationRecord {
  const { nowMs } = stamp;
  const waiting = waitingState(record, nowMs, nowMs);
  // `absent` still counts only `verifyAfterMs` after the last sign of an attempt.
  const lastReportMs = record.history.findLast(({ by }) => by !== RECONCILER)?.atMs;
  const quietSinceMs = Math.max(record.idleSinceMs ?? nowMs, lastReportMs ?? nowMs);
  const wakeAtMs = waiting.wakeAtMs && Math.max(nowMs, quietSinceMs + record.terms.verifyAfterMs);
  return advance(record, { ...waiting, wakeAtMs }, note, stamp);
}

function obstacleIn({ possibleDuplicate, compensation }: OperationRecord): string | undefined {
  if (possibleDuplicate) return 'only a person can count a possible duplicate';
  return compensation && 'verify does not answer for a compensation';
}

function hasUnrecordedEffect(record: OperationRecord): boolean {
  const { confirmations = [] } = record;
  return confirmations.some(
    ({ verdict, step = WHOLE_OPERATION }) =>
      showsEffect(verdict) && stepOf(record, step)?.state !== 'done',
  );
}

function isAbandonedHalfDone(record: OperationRecord): boolean {
  const hasActed = stepsIn(record, 'done').length > 0;
  return reviewCauseOf(record) === 'abandoned' && hasActed && !record.delivery;
}

function isUnanswered(record: OperationRecord, { verdict, reason }: HistoryEntry): boolean {
  if (verdict) return verdict === 'error' || verdict === 'pending';
  const text = String(reason);
  return RELEASED_UNANSWERED.test(text) || (text.startsWith(RELEASED_ABSENT) && hasPending(record));
}

function rechecksAtMs({ history, createdAtMs }: OperationRecord): number {
  const { atMs } = history.at(-1) as HistoryEntry;
  return atMs + Math.min(Math.max((atMs - createdAtMs) / AGE_PER_GAP, MIN_GAP_MS), MAX_GAP_MS);
}
