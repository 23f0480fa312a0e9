import { advance, escalate, type Stamp, settledAs } from './advance.js';
import { raiseConcern } from './concern.js';
import type { Note } from './history.js';
import { type Json, type OperationRecord, WHOLE_OPERATION } from './record.js';
import { unrecordedSteps } from './redeploy.js';
import { ALWAYS_SAFE } from './safety.js';
import { backedOffMs, escalatesAtMs } from './schedule.js';

export interface CompensationEnd {
  /** `absent` had no effect and is tried again; `failed` had none and never will. */
  readonly kind: 'done' | 'absent' | 'failed' | 'unknown';
  readonly reason?: string | undefined;
  readonly evidence?: Json | undefined;
}

/** Duplicates are held as unresolved until the reconciler has carried the compensation out. */
export function requestCompensation(
  record: OperationRecord,
  note: Note,
  stamp: Stamp,
): OperationRecord {
  const changes = {
    state: 'awaiting_confirmation',
    compensation: { done: record.compensation?.done ?? [] },
    idleSinceMs: stamp.nowMs,
    wakeAtMs: stamp.nowMs,
    leaseEndsAtMs: undefined,
  } as const;
  return advance(record, changes, note, stamp);
}

/**
 * Claims the next target: steps from the latest to the earliest, then the operation. Settles the
 * record when nothing is left to undo. `compensable` names the targets that have a `compensate`.
 */
export function claimCompensation(
  record: OperationRecord,
  compensable: ReadonlySet<string>,
  leaseMs: number,
  stamp: Stamp,
): OperationRecord {
  const done = record.compensation?.done ?? [];
  const recorded = Object.entries(record.steps ?? {})
    .filter(([, step]) => step.state !== 'failed')
    .sort(([, a], [, b]) => a.startedAtMs - b.startedAtMs)
    .map(([name]) => name)
    .reverse();
  // A step without an entry has no known start, and may be the latest.
  const steps = [...unrecordedSteps(record), ...recorded];
  // A job that never started has done nothing to undo.
  const targets = record.attempts > 0 ? [...steps, WHOLE_OPERATION] : [];
  const running = targets.find((name) => compensable.has(name) && !done.includes(name));
  if (running !== undefined) {
    const changes = { compensation: { done, running }, wakeAtMs: stamp.nowMs + leaseMs };
    return advance(record, changes, { event: 'compensation-started', step: running }, stamp);
  }
  // Nothing was undone, so the result that it had completed with is still true.
  if (done.length === 0 && record.outcome) {
    const restored = { ...record, ...settledAs('completed', record.outcome) };
    return raiseConcern(restored, 'not-compensated', stamp);
  }
  if (done.length === 0) {
    return escalate(
      record,
      { reason: 'compensation was requested, but nothing that ran has a compensate' },
      stamp,
    );
  }
  // The operation's own compensate also undoes every step that has none.
  const reason = done.includes(WHOLE_OPERATION) ? undefined : whatStands(record, steps, done);
  if (reason) return escalate(record, { reason }, stamp);
  return advance(record, settledAs('compensated', {}), { event: 'compensated' }, stamp);
}

function whatStands(
  record: OperationRecord,
  steps: readonly string[],
  undone: readonly string[],
): string | undefined {
  const left = steps.filter((name) => !undone.includes(name));
  if (left.length > 0)
    return `these steps have no compensate, so their effects stand: ${left.join(', ')}`;
  return record.safeUntilMs === ALWAYS_SAFE
    ? undefined
    : 'the operation has no compensate, so any effect outside its steps stands';
}

/** The target whose compensation the record has claimed, and that may now be run. */
export function claimedCompensation({ state, compensation }: OperationRecord): string | undefined {
  return state === 'awaiting_confirmation' ? compensation?.running : undefined;
}

export function endCompensation(
  record: OperationRecord,
  end: CompensationEnd,
  stamp: Stamp,
): OperationRecord {
  const { done = [], running: step } = record.compensation ?? {};
  if (step === undefined) return record;
  const note = {
    event: `compensation-${end.kind}`,
    step,
    reason: end.reason,
    evidence: end.evidence,
  } as const;
  if (end.kind === 'done') {
    return advance(
      record,
      { compensation: { done: [...done, step] }, wakeAtMs: stamp.nowMs },
      note,
      stamp,
    );
  }
  if (end.kind === 'unknown') {
    return escalate(
      record,
      { step, reason: `the compensation's outcome is unknown: ${end.reason}` },
      stamp,
    );
  }
  const released = { ...record, compensation: { done } };
  if (end.kind === 'failed' || stamp.nowMs >= escalatesAtMs(record)) {
    const what = end.kind === 'failed' ? 'was refused' : 'kept failing';
    return escalate(released, { step, reason: `the compensation ${what}: ${end.reason}` }, stamp);
  }
  return advance(released, { wakeAtMs: backedOffMs(record, stamp.nowMs) }, note, stamp);
}
