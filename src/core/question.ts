// When a retry that meets an unknown outcome may ask `verify` itself, and which answers count.
// The turn to ask is taken by a write, so the rate holds across any number of processes.
import { advance, type Stamp } from './advance.js';
import { lapse } from './lapse.js';
import { isPending } from './pending.js';
import type { Policy } from './policy.js';
import { type OperationRecord, stepsIn } from './record.js';
import { isUnsafeOutsideStepsAt } from './safety.js';
import { verifiableFromMs } from './schedule.js';
import { applyVerification, type Verification } from './verdict.js';

const MIN_GAP_MS = 1000;
const MAX_GAP_MS = 60_000;

/** An effect to ask `verify` about: a step, or else the whole operation. */
export interface Question {
  readonly step: string | undefined;
}

/** What evidence a held record needs next, if it waits for any. */
export function questionOf(record: OperationRecord, nowMs: number): Question | undefined {
  if (record.state !== 'awaiting_confirmation' || record.compensation) return undefined;
  const unsafe = stepsIn(record, 'started').find(([, step]) => nowMs >= step.safeUntilMs);
  return unsafe || isUnsafeOutsideStepsAt(record, nowMs) ? { step: unsafe?.[0] } : undefined;
}

/** Takes the turn to ask, unless there is nothing to ask or another retry has asked too lately. */
export function takeTurnToAsk(
  stored: OperationRecord,
  hasVerify: (question: Question) => boolean,
  stamp: Stamp,
): OperationRecord | undefined {
  const record = lapse(stored, stamp);
  const question = questionOf(record, stamp.nowMs);
  if (!question || !hasVerify(question) || stamp.nowMs < nextTurnAtMs(record)) return undefined;
  // Only the latest turn is kept, so that a storm pushes nothing else out of the history.
  const history = record.history.filter(({ event }) => event !== 'asked');
  return advance({ ...record, history }, {}, { event: 'asked', step: question.step }, stamp);
}

/** Gaps equal the wait so far, and so double. One ends early at the moment that `absent` counts. */
export function nextTurnAtMs(record: OperationRecord): number {
  const askedAtMs = record.history.find(({ event }) => event === 'asked')?.atMs;
  if (askedAtMs === undefined) return 0;
  const waitedMs = askedAtMs - (record.idleSinceMs ?? record.createdAtMs);
  const afterGapMs = askedAtMs + Math.min(Math.max(waitedMs, MIN_GAP_MS), MAX_GAP_MS);
  const verifiableMs = verifiableFromMs(record);
  return askedAtMs < verifiableMs ? Math.min(afterGapMs, verifiableMs) : afterGapMs;
}

/** What a retry asked about, when it began to, and what it heard. */
export interface Finding {
  readonly asked: OperationRecord;
  readonly askedAtMs: number;
  readonly verification: Verification;
}

/**
 * An effect that is there stays there, so `correct` counts at once. `absent` counts only once a
 * request on its way has had time to land. Other verdicts are left to the reconciler.
 */
export function applyFinding(
  current: OperationRecord | undefined,
  policy: Policy,
  { asked, askedAtMs, verification }: Finding,
  stamp: Stamp,
): OperationRecord | undefined {
  const { verdict, step } = verification;
  const mayBeAbsent = askedAtMs >= verifiableFromMs(asked) && !isPending(asked, step);
  const counts = verdict === 'correct' || (verdict === 'absent' && mayBeAbsent);
  if (!counts || !current || lastChangeOf(current) !== lastChangeOf(asked)) return undefined;
  return applyVerification(current, policy, verification, stamp);
}

/** Another retry's turn to ask changes nothing that a verdict is about. */
function lastChangeOf({ history }: OperationRecord): string | undefined {
  return history.findLast(({ event }) => event !== 'asked')?.revision;
}
