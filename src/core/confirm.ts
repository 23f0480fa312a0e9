// Evidence that arrives by itself, from a callback or a statement. It may come twice, before the
// attempt has ended, or long after, and may be about an earlier attempt's request.
import { advance, escalate, type Stamp } from './advance.js';
import { CONTRADICTED, raiseConcern } from './concern.js';
import { bringsOtherResult, isKnown, resultDigestOf } from './confirmation-news.js';
import { wasErased, wasSettledByHandler } from './history-queries.js';
import { lapse } from './lapse.js';
import { raiseDuplicate } from './late.js';
import { asPendingStep, isPending, referenceOf, withPendingWork } from './pending.js';
import type { Policy } from './policy.js';
import {
  type Confirmation,
  isSettled,
  type OperationRecord,
  type StepRecord,
  stepOf,
  WHOLE_OPERATION,
} from './record.js';
import { doubtedSteps } from './redeploy.js';
import { applyRecheck, isOpenToEvidence } from './review.js';
import { ALWAYS_SAFE, waitingState } from './safety.js';
import { verifiableFromMs } from './schedule.js';
import { applyVerification, unfinishedSteps, type Verification } from './verdict.js';

const OTHER_RESULT = 'the provider has confirmed it twice, with different results';

/** Gives the same record for a repeat, and for a `pending` that is no news. */
export function confirm(
  stored: OperationRecord,
  policy: Policy,
  told: Verification & { readonly reference?: string | undefined },
  stamp: Stamp,
): OperationRecord {
  const { verdict, step, compensate } = told;
  // A provider that sends its callback again must not bring erased data back.
  const { reference, reason, evidence, resultJson }: Partial<typeof told> = wasErased(stored)
    ? {}
    : told;
  const { confirmations = [] } = stored;
  const resultDigest = verdict === 'correct' ? resultDigestOf(stored, resultJson) : undefined;
  const entry = { step, verdict, reference, attempt: stored.attempts, resultDigest };
  const isRepeat = isKnown(stored, entry);
  const differs = bringsOtherResult(stored, entry);
  if (isRepeat && !differs) return stored;
  const record = lapse(stored, stamp);
  const stepsLeft = unfinishedSteps(record, policy);
  const kept = { atMs: stamp.nowMs, resultJson, compensate, stepsLeft };
  const changes = { confirmations: [...confirmations, isRepeat ? entry : { ...entry, kept }] };
  const note = { event: 'confirmed', step, verdict, reason, evidence } as const;
  const noted = advance(record, changes, note, stamp);
  if (!differs) return weighConfirmations(noted, stamp);
  // An honest redelivery may differ in a timestamp, so the first result stands and the work goes on.
  const flag = { event: 'flagged', step, reason: OTHER_RESULT } as const;
  return weighConfirmations(advance(noted, { concern: 'contradicted' }, flag, stamp), stamp);
}

/** Acts on the confirmations that are kept, unless an attempt still runs. */
export function weighConfirmations(record: OperationRecord, stamp: Stamp): OperationRecord {
  const { confirmations = [] } = record;
  if (record.state === 'processing' || !confirmations.some(({ kept }) => kept)) return record;
  const weighed = confirmations.map(({ kept: _, ...rest }) => rest);
  // The first entry makes this a write even if nothing else follows.
  const start =
    record.revision === stamp.revision
      ? { ...record, confirmations: weighed }
      : advance(record, { confirmations: weighed }, { event: 'confirmed' }, stamp);
  return confirmations.reduce((latest, each) => weigh(latest, each, stamp), start);
}

function weigh(record: OperationRecord, confirmation: Confirmation, stamp: Stamp): OperationRecord {
  const { step, verdict, reference, kept } = confirmation;
  if (!kept) return record;
  const standing = standingOf(record, step);
  const known = referenceOf(record, step);
  const isOtherRequest = reference !== undefined && known !== undefined && reference !== known;
  if (verdict === 'pending') {
    // The provider's last word is still to come, and is weighed then.
    if (standing === 'done' || isSettled(record.state) || record.compensation) return record;
    return standing === 'open' && !isOtherRequest
      ? hold(record, step, stamp)
      : contradict(record, step, stamp);
  }
  const namesRequest = known !== undefined && reference === known;
  if (verdict === 'absent' || verdict === 'not_applicable') {
    if (isOtherRequest || standing === 'none') return record;
    if (standing === 'done')
      return wentOnWithout(record, step) ? record : contradict(record, step, stamp);
    // Word of an earlier attempt's request, or of one still on its way, must not free the effect.
    const isLatest = namesRequest || isOnlyRequest(record, step, kept.atMs);
    const hasArrived = isPending(record, step) || kept.atMs >= verifiableFromMs(record);
    return isLatest && hasArrived ? apply(record, confirmation, kept, stamp) : record;
  }
  if (known === undefined && wasRefused(record, confirmation))
    return contradict(record, step, stamp);
  if (standing === 'open' && !isOtherRequest) {
    if (namesRequest || isFirstUse(record)) return apply(record, confirmation, kept, stamp);
    // It may be a redelivery from before the eviction, with another payload's result.
    if (verdict === 'correct' && !record.compensation) return record;
  }
  const agrees = verdict === 'correct' && standing === 'done' && !isOtherRequest;
  return agrees ? record : contradict(record, step, stamp);
}

/** The handler finished although this step's outcome was unknown, so either outcome agrees. */
function wentOnWithout(record: OperationRecord, step: string | undefined): boolean {
  return step !== undefined && !stepOf(record, step) && wasSettledByHandler(record);
}

/** Whether word that came at `atMs` can only be about the effect's present request. */
function isOnlyRequest(record: OperationRecord, step: string | undefined, atMs: number): boolean {
  const startedAtMs = stepOf(record, step ?? WHOLE_OPERATION)?.startedAtMs ?? 0;
  return record.attempts === 1 && isFirstUse(record) && atMs >= startedAtMs;
}

/** After an eviction the id is the same, and attempts count from 1 again. */
function isFirstUse({ history }: OperationRecord): boolean {
  return history.every(({ event }) => event !== 'decided-evict');
}

/** The provider has also said that this very request had no effect, so it may have run again. */
function wasRefused(
  { confirmations }: OperationRecord,
  { step, reference }: Confirmation,
): boolean {
  const refuses = (each: Confirmation): boolean =>
    each.verdict === 'absent' && each.step === step && each.reference === reference;
  return reference !== undefined && confirmations?.some(refuses) === true;
}

/** What the record says of an effect: that it happened, may have, or did not. */
function standingOf(record: OperationRecord, step: string | undefined): 'done' | 'open' | 'none' {
  const state = step === undefined ? undefined : stepOf(record, step)?.state;
  if (state === 'done') return 'done';
  const isDoubted =
    step === undefined || state === 'started' || (!state && doubtedSteps(record).includes(step));
  const isDone = record.state === 'completed' && !record.declined;
  if (isSettled(record.state)) return isDoubted && isDone ? 'done' : 'none';
  if (step === undefined) return record.doubtedAttempt === undefined ? 'none' : 'open';
  return isDoubted ? 'open' : 'none';
}

function apply(
  record: OperationRecord,
  { step, verdict }: Confirmation,
  { resultJson, compensate, stepsLeft }: NonNullable<Confirmation['kept']>,
  stamp: Stamp,
): OperationRecord {
  // The compensation may have come before the effect, and so have undone nothing.
  if (record.compensation) return verdict === 'correct' ? contradict(record, step, stamp) : record;
  const policy = { stepPolicies: stepsLeft.map((name) => ({ names: [name] as const })) };
  const verification = { verdict, step, resultJson, compensate };
  if (record.state !== 'manual_review')
    return applyVerification(asDecided(record, step), policy, verification, stamp);
  if (!isOpenToEvidence(record)) return record;
  return applyRecheck(asDecided(record, step), policy, verification, stamp);
}

/** As after a `PendingError`. The word may be of an earlier request, so its reference is not taken. */
function hold(record: OperationRecord, step: string | undefined, stamp: Stamp): OperationRecord {
  const held =
    step === undefined
      ? withPendingWork(record, referenceOf(record, step))
      : { ...record, steps: { ...record.steps, [step]: asPendingStep(entryOf(record, step)) } };
  const isHeld = record.state === 'manual_review' || record.state === 'awaiting_confirmation';
  const changes = isHeld ? {} : waitingState(held, stamp.nowMs, stamp.nowMs);
  return advance(held, changes, { event: 'pending', step }, stamp);
}

/** An untraced step gets the entry that its verdict needs. */
function entryOf(record: OperationRecord, name: string): StepRecord {
  const { attempts: attempt, createdAtMs: startedAtMs } = record;
  const untraced = { state: 'started', attempt, startedAtMs, safeUntilMs: ALWAYS_SAFE } as const;
  return stepOf(record, name) ?? untraced;
}

/** The effect is no longer pending. */
function asDecided(record: OperationRecord, name: string | undefined): OperationRecord {
  const { pending } = record;
  if (name === undefined) return { ...record, pending: pending && { ...pending, decided: true } };
  const step = { ...entryOf(record, name), pending: undefined };
  return { ...record, steps: { ...record.steps, [name]: step } };
}

/** A person must look. A settled outcome stands meanwhile, and nothing else runs again. */
function contradict(
  record: OperationRecord,
  step: string | undefined,
  stamp: Stamp,
): OperationRecord {
  if (isSettled(record.state)) return raiseConcern(record, 'contradicted', stamp);
  const note = { step, reason: CONTRADICTED };
  if (record.compensation) return raiseDuplicate(record, note, stamp);
  // The concern keeps it listed even if a late attempt settles it.
  return escalate({ ...record, concern: 'contradicted' }, note, stamp);
}
