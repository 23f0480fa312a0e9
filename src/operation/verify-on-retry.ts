// A duplicate that meets an unknown outcome asks `verify`, so that it need not wait for a pass.
import type { HistoryEntry } from '../core/history.js';
import { applyFinding, type Question, questionOf, takeTurnToAsk } from '../core/question.js';
import type { OperationRecord } from '../core/record.js';
import { askVerify, verifierOf } from './ask-verify.js';
import type { Invocation } from './run-attempt.js';

/** For all of one retry's questions. A caller would rather be refused than wait longer. */
const LIMIT_MS = 5000;

/** Resolves to the latest record that it has seen, from which the claim is tried again. */
export async function verifyOnRetry(
  invocation: Invocation,
  stored: OperationRecord,
  callerLeavesAtMs = Number.POSITIVE_INFINITY,
): Promise<OperationRecord | undefined> {
  const { definition, storeClient, env, deadlineMs } = invocation;
  const hasVerify = ({ step }: Question): boolean => verifierOf(definition, step) !== undefined;
  // Most of the time is kept for the work that may follow.
  const limitMs = Math.min(LIMIT_MS, (Math.min(deadlineMs, callerLeavesAtMs) - env.now()) / 3);
  if (limitMs <= 0 || invocation.verifyHealth.isHanging) return stored;
  const untilMs = env.now() + limitMs;
  const turn = takeTurnToAsk(stored, hasVerify, storeClient.stamp());
  if (!turn) return stored;
  const result = await storeClient.swap(stored, turn);
  if (result.kind === 'conflict') return result.current;

  let record: OperationRecord | undefined = turn;
  let from = stored.state;
  while (record && env.now() < untilMs) {
    const asked: OperationRecord = record;
    const askedAtMs = env.now();
    const question = questionOf(asked, askedAtMs);
    const verification =
      question && (await askVerify(definition, asked, question.step, env, untilMs - askedAtMs));
    if (!verification) break;
    const { verdict, step, error } = verification;
    if (Object(error).name === 'TimeoutError') invocation.verifyHealth.isHanging = true;
    const applied = await storeClient.update(asked, (current, stamp) => ({
      next: applyFinding(current, definition, { asked, askedAtMs, verification }, stamp),
    }));
    const { next } = applied.change;
    storeClient.emit({
      type: 'reconciled',
      operation: asked.operation,
      operationId: asked.id,
      from,
      to: (next ?? asked).state,
      decision: next ? (next.history.at(-1) as HistoryEntry).event : 'asked',
      step,
      verdict: next || verdict === 'error' ? verdict : undefined,
      unknownForMs: env.now() - (asked.idleSinceMs ?? asked.createdAtMs),
      error,
    });
    // A later state may belong to another attempt, whose turn to ask this retry has not taken.
    if (!next || applied.record !== next) return applied.record;
    record = next;
    from = next.state;
  }
  return record;
}
