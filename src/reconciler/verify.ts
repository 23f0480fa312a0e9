import { doubtIn, insteadOfReview } from '../core/abandoned.js';
import { givesUpAskingAtMs, isInLongOutage } from '../core/outage.js';
import { escalateUnverifiable } from '../core/plan.js';
import type { OperationRecord } from '../core/record.js';
import { applyVerification, type Verification } from '../core/verdict.js';
import { askVerify } from '../operation/ask-verify.js';
import type { Definition } from '../operation/definition.js';
import { breakerOf } from './breaker.js';
import type { Move } from './move.js';
import type { Pass } from './pass.js';

/** Asks `verify` about one effect: a step, or else the whole operation. */
export async function verifyEffect(
  pass: Pass,
  definition: Definition,
  record: OperationRecord,
  step: string | undefined,
): Promise<Move | undefined> {
  const { storeClient } = pass;
  const answer = await askPolitely(pass, definition, record, step);
  const stamp = storeClient.stamp();
  if (answer === 'no-verify') return { next: escalateUnverifiable(record, step, stamp) };
  if (answer === 'spared') {
    // Sparing the provider must not keep a record from a person.
    if (stamp.nowMs < givesUpAskingAtMs(record, definition)) return undefined;
    return { next: applyVerification(record, definition, { verdict: 'error', step }, stamp) };
  }
  return verdictMove(record, applyVerification(record, definition, answer, stamp), answer);
}

/** Asks about work that nobody has retried. Gives nothing if it must go to review after all. */
export async function verifyAbandoned(
  pass: Pass,
  definition: Definition,
  record: OperationRecord,
): Promise<Move | undefined> {
  const doubt = record.state === 'retryable' && doubtIn(record);
  if (!doubt) return undefined;
  const answer = await askPolitely(pass, definition, record, doubt.step);
  if (typeof answer === 'string') return undefined;
  const next = insteadOfReview(record, definition, answer, pass.storeClient.stamp());
  return next && verdictMove(record, next, answer);
}

type Answer = Verification & { readonly error?: unknown };

/** Calls `verify`, unless it has kept failing in this pass for records in the same state. */
export async function askPolitely(
  { storeClient, callLimitMs, breakers }: Pass,
  definition: Definition,
  record: OperationRecord,
  step: string | undefined,
): Promise<Answer | 'no-verify' | 'spared'> {
  // Old records, which may fail for reasons of their own, do not count against new ones.
  const isOld = isInLongOutage(record, definition, storeClient.env.now());
  const breaker = breakerOf(breakers, definition.name, 'verify', step, record.state, isOld);
  if (breaker.isTripped) return 'spared';
  const answer = await askVerify(definition, record, step, storeClient.env, callLimitMs);
  if (!answer) return 'no-verify';
  breaker.note(answer.verdict === 'error');
  return answer;
}

export function verdictMove(
  asked: OperationRecord,
  next: OperationRecord,
  { verdict, error }: Answer,
): Move {
  return { next, verdict, unknownSinceMs: asked.idleSinceMs ?? asked.createdAtMs, error };
}
