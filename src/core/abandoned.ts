// Work that is safe to repeat is left to a retry, and `verify` is not asked about it. If no retry
// comes, it is asked after all, since its answer may spare a person.
import type { Stamp } from './advance.js';
import type { Question } from './question.js';
import { type OperationRecord, stepsIn } from './record.js';
import { isDoubtedOutsideSteps } from './safety.js';
import { verifiableFromMs } from './schedule.js';
import { applyVerification, type DeclaredSteps, type Verification } from './verdict.js';

/** The effect that is in doubt. A verdict on the work around steps could not finish the record. */
export function doubtIn(record: OperationRecord): Question | undefined {
  const [open] = stepsIn(record, 'started');
  if (open) return { step: open[0] };
  return isDoubtedOutsideSteps(record) && !record.declaredSteps ? { step: undefined } : undefined;
}

/** Gives nothing if the record needs a person anyway. Its review must then stay open to a retry. */
export function insteadOfReview(
  record: OperationRecord,
  policy: DeclaredSteps,
  verification: Verification,
  stamp: Stamp,
): OperationRecord | undefined {
  const { verdict } = verification;
  const counts =
    verdict === 'correct' || (verdict === 'absent' && stamp.nowMs >= verifiableFromMs(record));
  const next = counts ? applyVerification(record, policy, verification, stamp) : undefined;
  return next?.state === 'manual_review' ? undefined : next;
}
