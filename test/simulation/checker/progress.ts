// A person is called only where evidence cannot be had, disagrees, or leaves work half done.
import type { OperationRecord } from 'semel';
import type { Invocation } from '../process.js';
import type { Act, Release } from '../programs.js';
import { HOUR } from '../simulator.js';
import { type Account, hasFailedStep, type Lookup, type Run } from './account.js';
import { SKEW_MS } from './effects.js';

/** The defaults of `escalateAfterSeconds` and `maxAttempts`. */
export const PATIENCE_MS = HOUR - SKEW_MS;
const MAX_ATTEMPTS = 5;

export const NO_ANSWER = 'the provider gave no answer for an hour';
export const NO_ANSWER_FOR_TWO_HOURS = 'the provider gave no answer for two hours';
export const NOBODY_RETRIED = 'nobody retried for an hour';

/** A record's move into review, with the account as it stood just before. */
export interface Escalation {
  readonly account: Account;
  readonly after: OperationRecord;
  readonly by: Invocation;
  readonly nowMs: number;
  readonly releases: readonly Release[];
}

/** The fact that justifies the review, found without reading Semel's own reason. */
export function groundsFor(escalation: Escalation): string | undefined {
  const { account, after, by } = escalation;
  if (after.possibleDuplicate) return 'a late worker reported';
  if (by.name.startsWith('operator')) return undefined;
  if (after.concern === 'contradicted')
    return mayBeContradicted(account) ? 'a confirmation disagrees' : undefined;
  // Whoever writes next acts on a confirmation that came during an attempt.
  const confirmed = account.confirmations.map((each) => verdictGrounds(escalation, each));
  return ownGrounds(escalation) ?? confirmed.find(Boolean);
}

/** A truthful provider's word about its only request agrees with a record that was kept well. */
export function mayBeContradicted(account: Account): boolean {
  const { confirmations, calls, runs, decidedAtMs, effects } = account;
  const requests = calls.filter(({ act }) => act.effect === confirmations[0]?.act.effect);
  if (hasStaleCallbacks(account)) return true;
  return (
    confirmations.length > 0 &&
    (requests.length > 1 ||
      decidedAtMs > 0 ||
      runs.some(({ ending }) => ending === 'not done') ||
      effects.some(({ excuse }) => excuse))
  );
}

/** Those about an evicted use of the key come under the same id. */
function hasStaleCallbacks({ former }: Account): boolean {
  if (!former) return false;
  return former.confirmations.some(({ endedInTime }) => !endedInTime) || hasStaleCallbacks(former);
}

function ownGrounds(escalation: Escalation): string | undefined {
  const { account, by } = escalation;
  const lookup = account.lookups.get(by);
  if (!by.name.startsWith('reconciler')) {
    // A retry acts only on these two verdicts, and may go on to a claim after any.
    const isVerdict = lookup?.verdict === 'correct' || lookup?.verdict === 'absent';
    return (isVerdict && verdictGrounds(escalation, lookup)) || workersGrounds(escalation);
  }
  if (account.record.compensation) return compensationGrounds(escalation);
  if (lookup) {
    // Work that is safe to repeat is asked about once nobody has come, and `correct` is acted on.
    const isLastLook = account.record.state !== 'manual_review' && lookup.verdict !== 'correct';
    const wasSafe = unknownIn(escalation.after, by.startedAtMs - 2 * SKEW_MS).length === 0;
    const unasked = isLastLook && wasSafe && unaskedGrounds(escalation);
    return unasked || verdictGrounds(escalation, lookup);
  }
  const hasResumed = account.runs.at(-1)?.by === by;
  return (
    (hasResumed && workersGrounds(escalation)) ||
    resumeGrounds(escalation) ||
    unaskedGrounds(escalation)
  );
}

/** The reconciler claims half-done work as a retry would, and gives up on it after an hour. */
function resumeGrounds(escalation: Escalation): string | undefined {
  const { account, after, by, nowMs, releases } = escalation;
  if (!by.process.release.resumes) return undefined;
  const first = account.runs.find((run) => run.by.name.startsWith('reconciler'));
  // The first try leaves no run if a deploy's steps refuse it.
  const sinceMs = releases.length > 1 ? after.resumingSinceMs : first?.by.startedAtMs;
  if (first && nowMs - Number(sinceMs) >= PATIENCE_MS) return 'resume failed for an hour';
  return account.runs.at(-1)?.by === by ? undefined : deployGrounds(escalation);
}

function deployGrounds({ account, by }: Escalation): string | undefined {
  const isChanged = account.runs.some((each) =>
    dropsWorkOf(each.by.process.release, by.process.release),
  );
  return isChanged ? 'a deploy dropped a step under unfinished work' : undefined;
}

function workersGrounds(escalation: Escalation): string | undefined {
  const { account, after, by, nowMs } = escalation;
  const { release } = by.process;
  const run = account.runs.findLast((each) => each.by === by && each.claim.owner === after.owner);
  if (after.delivery && !run && hasWaited(account, nowMs)) return 'the queue was down for an hour';
  if (!run) return deployGrounds(escalation);
  if (nowMs - by.startedAtMs >= PATIENCE_MS) return 'an attempt ran for an hour';
  if (run.ending === 'not done' && mayHaveActed(account, run))
    return 'it failed for good after another effect';
  return hasFailedStep(after) && run.ending !== 'done' && release.flow !== 'in turn'
    ? 'the handler went past a failed step, and then threw its error'
    : undefined;
}

/** Whether work that `earlier` has begun could run again under other ids. */
function dropsWorkOf(earlier: Release, release: Release): boolean {
  const names = release.acts.flatMap(({ step, renamedFrom }) => [step, renamedFrom]);
  // A new step may be what used to run outside the steps.
  const gainsStep = release.acts.some(({ step }) => !earlier.acts.some((act) => act.step === step));
  const hadOnlySteps = earlier.acts.length > 0 && earlier.acts.every(({ step }) => step);
  return (
    (gainsStep && !hadOnlySteps) || earlier.acts.some(({ step }) => step && !names.includes(step))
  );
}

function mayHaveActed({ runs, calls }: Account, run: Run): boolean {
  return (
    runs.length > 1 || calls.some((call) => call.run === run && call.act.step && !call.refused)
  );
}

function compensationGrounds({ account, by, releases }: Escalation): string | undefined {
  const { record, writer, calls } = account;
  if (record.compensation?.running !== undefined) {
    const own = calls.findLast(({ undoes, run }) => undoes && run.by === by);
    return writer === by && own?.succeeded ? undefined : 'a compensation failed or was cut off';
  }
  const { release } = by.process;
  const cannotUndo =
    record.attempts === 0 ||
    release.cautious ||
    release.acts.some(({ compensates }) => !compensates) ||
    releases.length > 1 ||
    !calls.some(({ act, undoes }) => undoes || !act.step);
  return cannotUndo ? 'a compensation was asked of work that has none' : undefined;
}

function verdictGrounds({ account, after, by, nowMs }: Escalation, { act, verdict }: Lookup) {
  switch (verdict) {
    case undefined:
      if (!hasWaited(account, nowMs, account.sentBackAtMs)) return undefined;
      if (by.process.release.impatient || hasAccepted(after)) return NO_ANSWER;
      return nowMs - after.createdAtMs >= HOUR + PATIENCE_MS ? NO_ANSWER_FOR_TWO_HOURS : undefined;
    case 'pending':
      return hasWaited(account, nowMs, account.sentBackAtMs) ? NO_ANSWER : undefined;
    case 'absent':
      // Only the provider's callback can take back its word that it has accepted a request.
      if (isAccepted(after, act) && hasWaited(account, nowMs, account.sentBackAtMs))
        return 'an accepted request was not found';
      return account.runs.length >= MAX_ATTEMPTS && nowMs - after.createdAtMs >= PATIENCE_MS
        ? 'it had no effect in five attempts and an hour'
        : undefined;
    case 'divergent':
      return 'the evidence disagrees';
    case 'not_applicable':
      return undefined;
    case 'correct': {
      const isStillInReview = account.record.state === 'manual_review' && act.step;
      if (isStillInReview && unknownIn(after, nowMs).length > 0)
        return 'a second effect is still unknown';
      const isOpen = (name?: string): boolean => !name || after.steps?.[name]?.state !== 'done';
      const isHalfDone =
        by.process.release.acts.some(
          ({ step, renamedFrom }) => step && isOpen(step) && isOpen(renamedFrom),
        ) || Object.values(after.steps ?? {}).some(({ state }) => state === 'started');
      return !act.step && isHalfDone ? 'unsafe work is done, and its steps are not' : undefined;
    }
  }
}

/** The steps that are unknown and unsafe, and `undefined` for such work outside them. */
export function unknownIn(after: OperationRecord, nowMs: number): (string | undefined)[] {
  const open = Object.entries(after.steps ?? {}).flatMap(([name, { state, safeUntilMs }]) =>
    state === 'started' && safeUntilMs <= nowMs + SKEW_MS ? name : [],
  );
  const isDoubted = after.doubtedAttempt !== undefined && after.safeUntilMs <= nowMs + SKEW_MS;
  return isDoubted ? [...open, undefined] : open;
}

export function hasVerify(acts: readonly Act[], name: string | undefined): boolean {
  return acts.some(
    (act) => act.verifies && (act.step === name || (name && act.renamedFrom === name)),
  );
}

function isAccepted(
  { steps, pending, attempts }: OperationRecord,
  { step }: Pick<Act, 'step'>,
): boolean {
  return step ? steps?.[step]?.pending === true : pending?.attempt === attempts && !pending.decided;
}

function hasAccepted(record: OperationRecord): boolean {
  return [undefined, ...Object.keys(record.steps ?? {})].some((step) =>
    isAccepted(record, { step }),
  );
}

function unaskedGrounds({ account, after, by, nowMs }: Escalation): string | undefined {
  const { acts } = by.process.release;
  const unknown = unknownIn(after, nowMs);
  if (!unknown.every((name) => hasVerify(acts, name))) return 'there is no verify';
  if (unknown.length > 0 && account.record.state === 'awaiting_confirmation') return undefined;
  if (Number(after.delivery?.sends) >= MAX_ATTEMPTS) return 'a job was sent five times';
  if (!hasWaited(account, nowMs)) return undefined;
  if (after.delivery) return 'the queue was down for an hour';
  // Half-done work that has a `resume` needs nobody's retry.
  const isHalfDone = Object.values(after.steps ?? {}).some(({ state }) => state === 'done');
  return isHalfDone && after.terms.resumable && acts.some(({ step }) => step)
    ? undefined
    : NOBODY_RETRIED;
}

function hasWaited(account: Account, nowMs: number, askedAtMs = account.askedAtMs): boolean {
  const { runs, record } = account;
  const run = runs.at(-1);
  // A lease counts from its invocation's start, however late the claim was written.
  const sinceMs =
    run && run.claimedAtMs > askedAtMs
      ? run.by.startedAtMs
      : Math.max(record.createdAtMs, askedAtMs);
  return nowMs - sinceMs >= PATIENCE_MS;
}
