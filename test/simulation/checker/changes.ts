// Which writes may follow a record, given what has really happened under its key.
import type { OperationRecord } from 'semel';
import type { Invocation } from '../process.js';
import type { Act } from '../programs.js';
import { type Account, type Effect, isSettled, isSuccess } from './account.js';
import type { Checker } from './checker.js';
import { SKEW_MS } from './effects.js';
import { groundsFor, mayBeContradicted, unknownIn } from './progress.js';

export function judgeChange(
  checker: Checker,
  account: Account,
  after: OperationRecord,
  by: Invocation,
  nowMs: number,
): void {
  const { intent, record: before } = account;
  const isByHand = by.name.startsWith('operator');
  const isEscalation = after.history.at(-1)?.event === 'escalated';
  const isClaim = after.attempts > before.attempts;
  checker.expect(!(isClaim && account.hasCompleted), 'completed work ran again', intent);
  // A key that a person has evicted runs afresh, whatever its former life has left.
  if (before.possibleDuplicate && before.attempts > 0)
    checker.expect(!isClaim, 'a possible duplicate ran again', intent);
  // With nothing to compensate, a completed record gets its result back, and a person is told.
  const isUndoneOrUndoable = ({ call, excuse }: Effect): boolean => {
    const { step, effect } = call.act;
    // A step that landed late may be one that the record has no entry for.
    if (excuse && step && !before.steps?.[step]) return call.undoes === true;
    const undoes = (act: Act) => act.compensates && act.step === step && act.effect === effect;
    return call.undoes === true || by.process.release.acts.some(undoes);
  };
  const isRestored =
    before.compensation !== undefined &&
    account.hasCompleted &&
    !account.effects.some(isUndoneOrUndoable) &&
    before.outcome !== undefined &&
    before.outcome.resultJson === after.outcome?.resultJson &&
    after.concern === 'not-compensated';
  if (before.compensation && !isByHand && !isRestored) {
    const isUndoing = after.compensation || after.state === 'compensated';
    checker.expect(
      isUndoing && after.state !== 'processing',
      'a compensation was overridden',
      intent,
    );
  }
  if (isSettled(before) && !(isByHand && after.compensation)) {
    const isSame =
      before.state === after.state && before.outcome?.resultJson === after.outcome?.resultJson;
    checker.expect(isSame, `a ${before.state} record was rewritten`, intent);
  }
  if (isSuccess(after) && !isSettled(before) && !isByHand && !isRestored) {
    const isByWorker = !by.name.startsWith('reconciler');
    checker.expectDone(
      account,
      'a record completed',
      isByWorker ? [by.process.release] : undefined,
    );
  }
  // A person may have done the work by hand, which no lookup shows.
  const isUnknownInReview = before.state === 'manual_review' && unknownIn(before, nowMs).length > 0;
  if (isUnknownInReview && account.lookups.get(by)?.verdict === 'absent')
    checker.expect(after.state === before.state, 'absent took a record out of review', intent);
  if (after.concern !== before.concern) judgeConcern(checker, account, after, by);
  // A confirmation that crosses a compensation is flagged in the same way.
  const isCrossed = before.compensation && account.confirmations.length > 0;
  if (after.possibleDuplicate && !before.possibleDuplicate && !isCrossed) {
    const isLate = checker
      .livesOf(intent)
      .some(({ runs }) =>
        runs.some((run) => run.by === by && nowMs + SKEW_MS >= Number(run.claim.leaseEndsAtMs)),
      );
    checker.expect(isLate, 'a worker inside its lease raised a false alarm', intent);
  }
  if (after.state === 'manual_review' && (before.state !== after.state || isEscalation)) {
    account.review = groundsFor({ account, after, by, nowMs, releases: checker.scenario.releases });
    checker.expect(account.review, 'a person was called although evidence could be had', intent);
    checker.count(`reviews: ${account.review}`);
  }
}

function judgeConcern(
  checker: Checker,
  account: Account,
  { concern }: OperationRecord,
  by: Invocation,
): void {
  if (concern) checker.count(`concerns: ${concern}`);
  if (concern === 'contradicted')
    checker.expect(
      mayBeContradicted(account),
      'a confirmation that agreed was flagged',
      account.intent,
    );
  if (concern !== 'effect-differs') return;
  const { verdict, saidAbsent } = account.lookups.get(by) ?? {};
  const differs = saidAbsent || verdict === 'absent' || verdict === 'divergent';
  checker.expect(differs, 'a spot check flagged an effect that was found', account.intent);
}
