import { advance, escalate, type Stamp, settledAs } from './advance.js';
import { requestCompensation } from './compensation.js';
import { hyphenated, type Note, type VerdictName } from './history.js';
import { wasFoundAbsent } from './history-queries.js';
import { afterLongOutage, givesUpAskingAtMs, isInLongOutage, type OutagePolicy } from './outage.js';
import { isPending } from './pending.js';
import type { StepPolicy } from './policy.js';
import { type Json, type OperationRecord, stepOf, stepsIn } from './record.js';
import { keepingStepDoubts } from './redeploy.js';
import { isDoubtedOutsideSteps, waitingState } from './safety.js';
import { backedOffMs, escalatesAtMs } from './schedule.js';
import { withoutStep, withStepDone } from './step-end.js';

/** One call of `verify`, and what came of it. */
export interface Verification {
  readonly verdict: VerdictName;
  /** Set when it is about one step and not the whole operation. */
  readonly step?: string | undefined;
  readonly resultJson?: string | undefined;
  readonly reason?: string | undefined;
  readonly evidence?: Json | undefined;
  readonly compensate?: boolean | undefined;
}

/** All of a policy that a verdict depends on. */
export interface DeclaredSteps extends OutagePolicy {
  readonly stepPolicies?: readonly Pick<StepPolicy, 'names'>[];
}

/** A verdict counts only for the effect that it was asked about. */
export function applyVerification(
  asked: OperationRecord,
  policy: DeclaredSteps,
  verification: Verification,
  stamp: Stamp,
): OperationRecord {
  const { nowMs } = stamp;
  const record = isInLongOutage(asked, policy, nowMs) ? afterLongOutage(asked, nowMs) : asked;
  const { verdict, step, resultJson, reason, evidence } = verification;
  const note = { event: `verified-${hyphenated(verdict)}`, step, reason, evidence } as const;
  const review = (why: string): OperationRecord =>
    escalate(
      record,
      { step, evidence, verdict, reason: reason ? `${why}: ${reason}` : why },
      stamp,
    );

  switch (verdict) {
    case 'correct': {
      if (step !== undefined) {
        const steps = withStepDone(record, step, resultJson);
        // The time spent on this step says nothing of whether `resume` can do the rest.
        const resumingSinceMs = record.resumingSinceMs && nowMs;
        const delivery = afterArrival(record);
        return reopen({ ...record, steps, resumingSinceMs, delivery }, note, stamp);
      }
      const left = unfinishedSteps(record, policy).join(', ');
      if (left)
        return review(`verify found the effect, but these steps have not finished: ${left}`);
      return advance(record, settledAs('completed', { resultJson }), note, stamp);
    }
    case 'absent': {
      // A lookup may show only what is finished, and the provider has said that it is at work.
      if (isPending(record, step)) {
        const reason = 'it accepted the request, and verify finds no effect';
        return applyVerification(
          record,
          policy,
          { verdict: 'pending', step, evidence, reason },
          stamp,
        );
      }
      // One rerun makes up for all the absent steps of an attempt.
      const reruns = (record.reruns ?? 0) + (wasFoundAbsent(record) ? 0 : 1);
      if (isUsedUp(record, reruns, nowMs)) {
        return review(
          `verify found no effect, and maxAttempts (${record.terms.maxAttempts}) is used up`,
        );
      }
      const cleared =
        step === undefined ? { doubtedAttempt: undefined } : { steps: withoutStep(record, step) };
      const delivery = afterArrival(record);
      return reopen({ ...keepingStepDoubts(record), reruns, delivery, ...cleared }, note, stamp);
    }
    case 'not_applicable': {
      const standing = standingEffects(record, step).join(', ');
      if (standing)
        return review(`it no longer applies, but other effects may stand (${standing})`);
      return advance(record, settledAs('not_applicable', { resultJson }), note, stamp);
    }
    case 'pending':
    case 'error': {
      const untilMs =
        verdict === 'error' ? givesUpAskingAtMs(record, policy) : escalatesAtMs(record);
      if (nowMs < untilMs)
        return advance(record, { wakeAtMs: backedOffMs(record, nowMs, untilMs) }, note, stamp);
      return review(
        verdict === 'error' ? 'verify kept failing' : 'the provider has still not decided',
      );
    }
    case 'divergent':
      if (verification.compensate) return requestCompensation(record, note, stamp);
      return review('verify found a different effect');
    case 'ambiguous':
      return review('verify could not tell');
  }
}

/** A bad deploy uses up five attempts in minutes, so by default it also gets time to be mended. */
function isUsedUp({ terms, createdAtMs }: OperationRecord, reruns: number, nowMs: number): boolean {
  const isOutOfTime = nowMs >= createdAtMs + terms.escalateAfterMs;
  return reruns >= terms.maxAttempts && (terms.capped === true || isOutOfTime);
}

/** A job that has run did not lose its messages, so by default they stop counting against it. */
function afterArrival({ delivery, terms }: OperationRecord): OperationRecord['delivery'] {
  return delivery && !terms.capped ? { ...delivery, sends: Math.min(delivery.sends, 1) } : delivery;
}

export function unfinishedSteps(
  record: OperationRecord,
  { stepPolicies = [] }: DeclaredSteps,
): string[] {
  const unstarted = stepPolicies
    .filter(({ names }) => !names.some((name) => stepOf(record, name)))
    .map(({ names }) => names[0]);
  // Only the handler knows whether another step has stood in for a failed one.
  const begun = [...stepsIn(record, 'started'), ...stepsIn(record, 'failed')];
  return [...begun.map(([name]) => name), ...unstarted];
}

/** What has happened, or may have, apart from the effect that was asked about. */
function standingEffects(record: OperationRecord, asked: string | undefined): string[] {
  const steps = [...stepsIn(record, 'done'), ...stepsIn(record, 'started')]
    .filter(([name]) => name !== asked)
    .map(([name]) => `step ${name}`);
  const outside = asked !== undefined && isDoubtedOutsideSteps(record);
  return outside ? [...steps, 'the work outside the steps'] : steps;
}

/** Lets the work run again, unless something else in the record is still unknown. */
export function reopen(record: OperationRecord, note: Note, stamp: Stamp): OperationRecord {
  const { nowMs } = stamp;
  const waiting = waitingState(record, nowMs, nowMs);
  if (waiting.state === 'awaiting_confirmation') {
    // The verify delay counts from the attempt's end, not from this answer.
    return advance(record, waitingState(record, record.idleSinceMs ?? nowMs, nowMs), note, stamp);
  }
  // A job has no caller who retries it, so the reconciler must send it again.
  const wakeAtMs = record.delivery && waiting.state === 'retryable' ? nowMs : undefined;
  return advance(record, { ...waiting, wakeAtMs }, note, stamp);
}
