import { asAnyFunction } from '../batch/function-owner.js';
import { awaitsProvider } from '../core/pending.js';
import { isSettled, type OperationRecord } from '../core/record.js';
import { claimResume, escalateFailedResume } from '../core/resume.js';
import { isOutOfAttempts, isResumingInVain } from '../core/resume-schedule.js';
import { asResponse, declines, isTransient } from '../http/handler-result.js';
import { hasStatus } from '../http/response.js';
import { attemptParts } from '../operation/attempt-parts.js';
import type { Definition } from '../operation/definition.js';
import { type Invocation, startInvocation } from '../operation/run-attempt.js';
import { RunningAttempt } from '../operation/running-attempt.js';
import { within } from '../runtime/environment.js';
import { breakerOf } from './breaker.js';
import type { Move } from './move.js';
import type { Pass } from './pass.js';

/** Claims half-done work, and runs `resume` once that claim is stored. */
export async function resumeWork(
  pass: Pass,
  definition: Definition,
  record: OperationRecord,
): Promise<Move | undefined> {
  const { storeClient, context, lastResumeAtMs } = pass;
  if (record.state === 'retryable' && isResumingInVain(record))
    return { next: escalateFailedResume(record, storeClient.stamp()) };
  if (isOutOfAttempts(record)) return undefined;
  const breaker = breakerOf(pass.breakers, definition.name, 'resume', record.state);
  if (breaker.isTripped || storeClient.env.now() >= lastResumeAtMs) return undefined;
  const invocation = await startInvocation(definition, context);
  const lease = { owner: storeClient.token(), leaseEndsAtMs: invocation.leaseEndsAtMs };
  const next = claimResume(record, definition, lease, storeClient.stamp());
  if (next.owner !== lease.owner) return { next };
  async function onceStored(): Promise<OperationRecord> {
    const ended = await runResume(pass, invocation, next);
    breaker.note(hasResumeFailed(ended));
    return ended;
  }
  return { next, onceStored };
}

/** A request that the provider has accepted, to decide later, is no failure. */
export function hasResumeFailed(ended: OperationRecord): boolean {
  return !isSettled(ended.state) && !awaitsProvider(ended);
}

/** Gives the record as the attempt left it, or as it stood when the pass ran out of time. */
async function runResume(
  { storeClient, closesAtMs }: Pass,
  invocation: Invocation,
  record: OperationRecord,
): Promise<OperationRecord> {
  const { env } = storeClient;
  const { options } = invocation.definition;
  const claim = { record, isStored: true, tryClaim: () => ({ next: record }) };
  const running = new RunningAttempt(attemptParts(invocation, claim, { declines }));
  if (running.deadline.passed || env.now() >= closesAtMs) {
    await running.notStarted('no time was left');
    return running.record;
  }
  // Work that ignores its signal keeps its lease, but does not keep the pass from ending.
  await within(env, closesAtMs - env.now(), (signal) => {
    signal.addEventListener('abort', () => running.deadline.abort());
    return running
      .run(async (attempt) => asResponse(await asAnyFunction(() => options.resume?.(attempt))), {
        failureIn: transientResponseIn,
      })
      .finally(() => invocation.end());
  }).catch(() => {
    // The attempt has logged its own failure, and the record comes due again.
  });
  return running.record;
}

/** `resume` often shares its code with an HTTP handler, whose 503 must not be replayed for ever. */
function transientResponseIn(result: unknown): Error | undefined {
  return isTransient(result, true) && hasStatus(result)
    ? new Error(`resume returned HTTP ${result.statusCode}`)
    : undefined;
}
