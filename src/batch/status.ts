import { secondsUntilDue } from '../core/answer.js';
import { isSemelError } from '../core/errors.js';
import type { Conclusion, Invocation } from '../operation/run-attempt.js';
import { isOfOtherFunction } from './function-owner.js';

/** Where one record of a batch stands. Only one that is `done` may be acknowledged. */
export type RecordStatus =
  | { readonly kind: 'done' }
  /** There was no time for it, or its work has not ended. */
  | { readonly kind: 'not-reached' }
  /** Its work may run again, or the store was unavailable. */
  | { readonly kind: 'retryable' }
  /** Its work is running elsewhere. */
  | { readonly kind: 'busy'; readonly retryAfterSeconds: number }
  /** Its work may have had an effect, and the reconciler has yet to find out. */
  | {
      readonly kind: 'unknown';
      readonly retryAfterSeconds: number;
      /** The provider has accepted it, and may take days to decide. */
      readonly isPending: boolean;
    }
  /** It waits for a person. */
  | { readonly kind: 'under-review' }
  /** No delivery can succeed: its work failed for good, or its key is missing or reused. */
  | {
      readonly kind: 'failed';
      /** Nothing is wrong with the record, but its key belongs to another Lambda function. */
      readonly isOfOtherFunction?: true;
    };

export const DONE: RecordStatus = { kind: 'done' };
export const NOT_REACHED: RecordStatus = { kind: 'not-reached' };
export const RETRYABLE: RecordStatus = { kind: 'retryable' };
const UNDER_REVIEW: RecordStatus = { kind: 'under-review' };
export const FAILED: RecordStatus = { kind: 'failed' };

/** The reconciler looks once a minute. */
const RECONCILER_PERIOD_SECONDS = 60;

export function statusOf(conclusion: Conclusion, { definition, env }: Invocation): RecordStatus {
  if (isOfOtherFunction(conclusion)) return { kind: 'failed', isOfOtherFunction: true };
  if (conclusion.kind === 'mismatch') return FAILED;
  if (conclusion.unsaved) return RETRYABLE;
  if (conclusion.kind === 'settled') return conclusion.state === 'failed' ? FAILED : DONE;
  if (conclusion.state === 'retryable') return RETRYABLE;
  if (conclusion.state === 'manual_review') return UNDER_REVIEW;
  const verifyAfterSeconds = Math.ceil(definition.terms.verifyAfterMs / 1000);
  const dueSeconds =
    conclusion.kind === 'released' ? verifyAfterSeconds : secondsUntilDue(conclusion, env.now());
  if (conclusion.kind === 'busy') return { kind: 'busy', retryAfterSeconds: dueSeconds };
  const nextPassSeconds = Math.min(RECONCILER_PERIOD_SECONDS, verifyAfterSeconds);
  const isPending = conclusion.kind === 'unresolved' && conclusion.isPending === true;
  return { kind: 'unknown', retryAfterSeconds: dueSeconds + nextPassSeconds, isPending };
}

/** For a record that could not be identified. */
export function statusOfRefusal(error: unknown): RecordStatus {
  const isFinal = isSemelError(error, 'SEMEL_INVALID_INPUT') || isSemelError(error, 'SEMEL_FINAL');
  return isFinal ? FAILED : RETRYABLE;
}
