import { advance, escalate, type Stamp, settledAs } from './advance.js';
import { answerFrom } from './answer.js';
import { weighConfirmations } from './confirm.js';
import { hyphenated, type Note } from './history.js';
import { raiseOverrun, reportLate } from './late.js';
import { withPendingWork } from './pending.js';
import { hasOpenStep, type OperationRecord, type Outcome, stepOf, stepsIn } from './record.js';
import { keepingStepDoubts } from './redeploy.js';
import { owns, type Report, type Reporter } from './report.js';
import { isDoubtedOutsideSteps, isUnsafeToThaw, waitingState } from './safety.js';
import { withStepDoubted, withWindowClosed } from './step-end.js';

/** Applies an attempt's report. One with an outcome settles the record, unless doubts remain. */
export function settle(
  stored: OperationRecord,
  reporter: Reporter,
  report: Report,
  stamp: Stamp,
): OperationRecord {
  const next = applyReport(stored, reporter, report, stamp);
  return next === stored ? stored : weighConfirmations(next, stamp);
}

function applyReport(
  stored: OperationRecord,
  reporter: Reporter,
  report: Report,
  stamp: Stamp,
): OperationRecord {
  const mayHaveActed = ['completed', 'unknown', 'pending'].includes(report.kind);
  const record =
    mayHaveActed && reporter.repeats ? raiseOverrun(stored, reporter, reporter, stamp) : stored;
  if (!owns(record, reporter))
    return mayHaveActed && record === stored ? reportLate(record, reporter, report, stamp) : record;
  // A retry would end in the same way, and so never come to these steps either.
  const { skippedSteps = [] } = report;
  const owned = skippedSteps.reduce((next, name) => withWindowClosed(next, name, stamp), record);
  return 'outcome' in report
    ? endWithOutcome(owned, reporter, report, stamp)
    : endUnsettled(owned, reporter, report, stamp);
}

function endWithOutcome(
  owned: OperationRecord,
  reporter: Reporter,
  report: Extract<Report, { outcome: Outcome }>,
  stamp: Stamp,
): OperationRecord {
  const { doubtedSteps = [] } = report;
  const record = doubtedSteps.reduce((next, name) => withStepDoubted(next, name, stamp), owned);
  if (hasOpenStep(record)) {
    const reason = `the handler ended (${report.kind}) while a step's outcome was unknown`;
    // Even a final error may be only a step's, and say nothing of the work around it.
    return release(record, true, { event: 'unknown', reason }, stamp);
  }
  const saysNotDone = report.kind !== 'completed' || report.declined;
  const standing = saysNotDone && standingEffect(record, reporter);
  if (standing) {
    const ending = report.kind === 'not_applicable' ? 'notApplicable' : 'a final failure';
    return putBeforePerson(record, `${ending} (${report.reason}) came after ${standing}`, stamp);
  }
  const note = { event: hyphenated(report.kind), reason: report.reason };
  // Work that ends by itself needs no operator, and its record must fit one write unit.
  const ended = { ...keepingStepDoubts(record), origin: undefined, compensable: undefined };
  return advance(
    { ...ended, declined: report.declined },
    settledAs(report.kind, report.outcome),
    note,
    stamp,
  );
}

/** An earlier effect that a report of "not done" does not cover, since it is about this attempt. */
function standingEffect(record: OperationRecord, { repeats }: Reporter): string | undefined {
  if (stepsIn(record, 'done').length > 0) return 'a finished step';
  return repeats && isDoubtedOutsideSteps(record)
    ? 'an attempt whose outcome is unknown'
    : undefined;
}

function endUnsettled(
  owned: OperationRecord,
  reporter: Reporter,
  report: Exclude<Report, { outcome: Outcome }>,
  stamp: Stamp,
): OperationRecord {
  const { thrown = [], caught = [] } = report.stepErrors ?? {};
  const inDoubt = report.kind !== 'retryable';
  const record = report.pendingWork ? withPendingWork(owned, report.pendingWork.reference) : owned;
  const note = { event: report.event ?? report.kind, reason: report.reason };
  const kept = thrown.filter((name) => stepOf(record, name)?.state === 'failed');
  if (kept.length === 0) return release(record, inDoubt, note, stamp);

  // The handler ran its other steps and then threw every failure, so a retry may run those again.
  const firstHand = kept.every((name) => stepOf(record, name)?.attempt === reporter.attempt);
  if (firstHand && caught.length === 0) {
    const steps = Object.entries(record.steps ?? {}).filter(([name]) => !kept.includes(name));
    return release({ ...record, steps: Object.fromEntries(steps) }, inDoubt, note, stamp);
  }
  return putBeforePerson(
    withDoubt(record, inDoubt),
    `the handler threw the error of step ${kept[0]}, after other steps had run in its place. A retry meets the same error`,
    stamp,
  );
}

function putBeforePerson(record: OperationRecord, reason: string, stamp: Stamp): OperationRecord {
  const idle = { ...record, leaseEndsAtMs: undefined, idleSinceMs: stamp.nowMs };
  return escalate(idle, { reason }, stamp);
}

/** Sets or clears the doubt about the latest attempt. The doubt about an earlier one stays. */
function withDoubt(record: OperationRecord, inDoubt: boolean): OperationRecord {
  const earlier = record.doubtedAttempt === record.attempts ? undefined : record.doubtedAttempt;
  return { ...record, doubtedAttempt: earlier ?? (inDoubt ? record.attempts : undefined) };
}

/** Work that outlives the longest lease may act at any time, so `verify` cannot settle it. */
export function overstay(
  record: OperationRecord,
  reporter: Reporter,
  stamp: Stamp,
): OperationRecord {
  if (!owns(record, reporter) || !isUnsafeToThaw(record)) return record;
  const reason = `attempt ${reporter.attempt} is still running, and its lease is no longer renewed`;
  return putBeforePerson(withDoubt(record, true), reason, stamp);
}

/** Replaces the result that an attempt stored with the one that its caller really got. */
export function amendResult(
  record: OperationRecord,
  reporter: Reporter,
  outcome: Outcome,
  stamp: Stamp,
): OperationRecord {
  const answer = answerFrom(record, stamp.nowMs);
  if (record.owner !== reporter.owner || answer.kind !== 'settled' || answer.secondHand)
    return record;
  return advance(record, { outcome }, { event: 'amended' }, stamp);
}

/** Ends the attempt's lease and leaves the record unsettled. */
function release(
  record: OperationRecord,
  inDoubt: boolean,
  note: Note,
  stamp: Stamp,
): OperationRecord {
  const doubted = withDoubt(record, inDoubt);
  // A record that is in review stays in review.
  const changes =
    record.state === 'manual_review' ? {} : waitingState(doubted, stamp.nowMs, stamp.nowMs);
  return advance(doubted, changes, note, stamp);
}
