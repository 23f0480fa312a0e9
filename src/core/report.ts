import {
  isSettled,
  type OperationRecord,
  type Outcome,
  stepsIn,
  WHOLE_OPERATION,
} from './record.js';
import { ALWAYS_SAFE } from './safety.js';

/** What an attempt says about itself. */
export type Report = {
  /** Steps that an earlier attempt left open, and that this one came to its end without. */
  readonly skippedSteps?: readonly string[];
} & (
  | {
      readonly kind: 'completed' | 'not_applicable' | 'failed';
      readonly outcome: Outcome;
      readonly reason?: string;
      /** The result tells the caller that the work was not done, as a 4xx does. */
      readonly declined?: boolean;
      /** Untraced steps that may have had their effect, or may yet have it. */
      readonly doubtedSteps?: readonly string[];
    }
  | {
      readonly kind: 'retryable' | 'unknown' | 'pending';
      readonly reason: string;
      /** With `pending`, unless it is a step that is pending. */
      readonly pendingWork?: { readonly reference: string | undefined } | undefined;
      /** For the history, where the kind does not say enough. */
      readonly event?: 'not-started' | 'batch-failed' | undefined;
      readonly stepErrors?: StepErrors | undefined;
    }
);

/** The steps that failed in an attempt, by whether their errors left the handler. */
export interface StepErrors {
  readonly thrown: readonly string[];
  readonly caught: readonly string[];
}

/** An attempt as it was claimed. The record may have moved on by the time that it reports. */
export interface Reporter {
  readonly owner: string;
  readonly attempt: number;
  readonly safeUntilMs: number;
  readonly leaseEndsAtMs: number;
  /** It began while an earlier attempt's outcome was unknown. */
  readonly repeats: boolean;
  /** False where the steps hold all the effects, and report for themselves. */
  readonly actsOutsideSteps: boolean;
}

export function reporterOf(claimed: OperationRecord): Reporter {
  const { owner = '', attempts: attempt, safeUntilMs, leaseEndsAtMs = 0 } = claimed;
  const { untracedSteps = [] } = claimed;
  return {
    owner,
    attempt,
    safeUntilMs,
    leaseEndsAtMs,
    repeats: claimed.doubtedAttempt !== undefined,
    actsOutsideSteps: safeUntilMs !== ALWAYS_SAFE || untracedSteps.includes(WHOLE_OPERATION),
  };
}

/** An owner keeps the record past its lease, until another attempt or a decision takes it. */
export function owns(record: OperationRecord, reporter: Reporter): boolean {
  return record.owner === reporter.owner && !isSettled(record.state) && !record.compensation;
}

/** What Semel saw of an attempt, which can overrule what its handler says. */
export interface Observations {
  /** A commit or a step that the handler asked for, and that was not carried out. */
  readonly notCarriedOut?: keyof typeof NOT_CARRIED_OUT | undefined;
  readonly askedToCommit?: boolean;
  /** The steps that were still running at the end, or had failed with an unknown outcome. */
  readonly unknownSteps?: readonly string[] | undefined;
  readonly stepErrors?: StepErrors | undefined;
}

const NOT_CARRIED_OUT = {
  commit: 'the handler went on after its commit had failed',
  step: 'the handler went on after its step could not start',
  unawaited: 'the handler returned without awaiting a step, which then failed',
};

/** The report to store, given the handler's own. */
export function correctedReport(
  record: OperationRecord,
  report: Report,
  { notCarriedOut, askedToCommit, unknownSteps = [], stepErrors }: Observations,
): Report {
  const doubtedSteps = unknownSteps.filter((name) => record.untracedSteps?.includes(name));
  const tried = [unknownSteps, ...Object.values(stepErrors ?? {})].flat();
  const open = stepsIn(record, 'started').map(([name]) => name);
  const hasComeToItsEnd = notCarriedOut !== 'step' && ('outcome' in report || askedToCommit);
  const skippedSteps = hasComeToItsEnd ? open.filter((name) => !tried.includes(name)) : [];
  if (!('outcome' in report)) {
    // An untraced step has no entry that could stay open, so its doubt falls on the whole attempt.
    const kind = doubtedSteps.length > 0 && report.kind === 'retryable' ? 'unknown' : report.kind;
    return { ...report, kind, stepErrors, skippedSteps };
  }
  // Storing this result would tell duplicates of writes or steps that never happened.
  return notCarriedOut
    ? { kind: 'unknown', reason: NOT_CARRIED_OUT[notCarriedOut], skippedSteps }
    : { ...report, doubtedSteps, skippedSteps };
}
