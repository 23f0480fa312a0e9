import { advance, type Stamp } from './advance.js';
import { endStepLate, raiseOverrun } from './late.js';
import { asPendingStep } from './pending.js';
import { type OperationRecord, type StepRecord, stepOf } from './record.js';
import { owns, type Reporter } from './report.js';
import { ALWAYS_SAFE, waitingState } from './safety.js';

/** A step, under the name that the record knows it by. */
export interface NamedStep {
  readonly name: string;
  readonly step: StepRecord;
}

export interface StepEnd extends EndedStep {
  /** `running` only brings the provider's reference. */
  readonly kind: 'done' | 'absent' | 'unknown' | 'pending' | 'running';
  /** With `unknown`: the class and code of its error, which the handler may hide behind another. */
  readonly reason?: string | undefined;
}

export interface EndedStep extends NamedStep {
  /** Its error says that no retry can succeed. */
  readonly isFinal?: boolean;
}

/** What a step's error says of its effect, given how the error is classed. */
export function stepEndAfterError(
  { name, step }: NamedStep,
  errorClass: 'retryable' | 'final' | 'unknown',
  reason?: string,
): StepEnd {
  const isFinal = errorClass === 'final';
  // A reference shows that the provider took the request, so only a later call can have failed.
  const isAbsent = isFinal || (errorClass === 'retryable' && step.reference === undefined);
  return isAbsent
    ? { name, step, kind: 'absent', isFinal }
    : { name, step, kind: 'unknown', isFinal, reason };
}

/** Applies what an attempt has learnt about one of its steps. */
export function endStep(
  latest: OperationRecord,
  reporter: Reporter,
  end: StepEnd,
  stamp: Stamp,
): OperationRecord {
  const repeated = end.kind !== 'absent' && end.step.attempt < reporter.attempt;
  const window = { safeUntilMs: end.step.safeUntilMs, step: end.name };
  const record = repeated ? raiseOverrun(latest, reporter, window, stamp) : latest;
  if (!owns(record, reporter))
    return record === latest ? endStepLate(record, reporter, end, stamp) : record;
  const stored = stepOf(record, end.name);
  if (stored?.state === 'done') return record;
  // This call had no effect, but the earlier attempt that left the step open may have had one.
  if (end.kind === 'absent' && end.step.attempt !== reporter.attempt)
    return end.isFinal ? withWindowClosed(record, end.name, stamp) : record;
  const step = end.kind === 'pending' ? asPendingStep(end.step) : end.step;
  const untraced = !stored && step.safeUntilMs === ALWAYS_SAFE;
  if (untraced && end.kind === 'unknown') return withStepDoubted(record, end.name, stamp);
  if (
    untraced &&
    end.kind !== 'done' &&
    !(end.kind === 'absent' && followsAFailure(record, end.name))
  )
    return record;
  if (end.kind === 'absent' && !stored && !untraced) return record;

  const state = end.kind === 'done' ? 'done' : 'started';
  const steps =
    end.kind === 'absent'
      ? withoutEffect(record, end.name, reporter.attempt)
      : { ...record.steps, [end.name]: { ...step, state } as const };
  const ended = { ...record, steps };
  const waiting = record.state !== 'processing' && record.state !== 'manual_review';
  const changes = waiting ? waitingState(ended, stamp.nowMs, stamp.nowMs) : {};
  const note = { step: end.name, reason: end.reason, evidence: end.step.reference };
  return advance(ended, changes, { event: `step-${end.kind}`, ...note }, stamp);
}

/** No rerun will ever end this open step, so it is left to `verify`, like one that is not safe. */
export function withWindowClosed(
  record: OperationRecord,
  name: string,
  stamp: Stamp,
): OperationRecord {
  const step = stepOf(record, name);
  if (step?.state !== 'started') return record;
  const safeUntil = Math.min(step.safeUntilMs, stamp.nowMs);
  const steps = { ...record.steps, [name]: { ...step, safeUntilMs: safeUntil } };
  return advance(record, { steps }, { event: 'step-held', step: name }, stamp);
}

/** An untraced step is only noted. As an open step, it would keep the handler from finishing. */
export function withStepDoubted(
  record: OperationRecord,
  name: string,
  stamp: Stamp,
): OperationRecord {
  const { doubtedSteps: names = [] } = record;
  if (names.includes(name)) return record;
  return advance(
    record,
    { doubtedSteps: [...names, name] },
    { event: 'step-unknown', step: name },
    stamp,
  );
}

function followsAFailure(record: OperationRecord, name: string): boolean {
  return Object.values(record.steps ?? {}).some((step) => step.followedBy?.includes(name));
}

/**
 * Drops a step that did nothing. This attempt's failed steps go too, if only that one followed
 * them.
 */
function withoutEffect(
  record: OperationRecord,
  absent: string,
  attempt: number,
): OperationRecord['steps'] {
  const kept = Object.entries(withoutStep(record, absent) ?? {}).flatMap(([name, step]) => {
    if (!step.followedBy || step.attempt !== attempt) return [[name, step]];
    const followedBy = step.followedBy.filter((follower) => follower !== absent);
    return followedBy.length > 0 ? [[name, { ...step, followedBy }]] : [];
  });
  return Object.fromEntries(kept);
}

/** The steps, with one open step confirmed as done. */
export function withStepDone(
  record: OperationRecord,
  name: string,
  resultJson: string | undefined,
): OperationRecord['steps'] {
  const step = stepOf(record, name);
  if (!step) return record.steps;
  const { lostResult: _, error: __, followedBy: ___, ...kept } = step;
  return { ...record.steps, [name]: { ...kept, state: 'done', resultJson } };
}

export function withoutStep(record: OperationRecord, name: string): OperationRecord['steps'] {
  const { [name]: _, ...others } = record.steps ?? {};
  return Object.keys(others).length > 0 ? others : undefined;
}
