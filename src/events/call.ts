import { isOfOtherFunction, otherFunctionError, ownedByFunction } from '../batch/function-owner.js';
import { recordFailure } from '../batch/record-failure.js';
import { secondHandlerError } from '../batch/second-handler.js';
import { PayloadMismatchError } from '../core/errors.js';
import type { Origin } from '../core/record.js';
import { onEarlyTimeout } from '../middy/early-timeout.js';
import { asNestedCall } from '../operation/classify.js';
import { resultAfterHook } from '../operation/on-replay.js';
import {
  type Conclusion,
  type Definition,
  type Invocation,
  type RequestReader,
  type RunningAttempt,
  startInvocation,
} from '../operation/run-attempt.js';
import type { Attempt, InvocationContext } from '../operation/types.js';
import { refuseDurable } from '../runtime/context.js';
import type { CallOptions } from './options.js';

/** One event, or one call of a method. */
export interface EventCall {
  readonly event: unknown;
  readonly reader: RequestReader<unknown>;
  readonly context: InvocationContext | undefined;
  /** The third argument, by which Middy says that it gives up. */
  readonly middy: unknown;
  /** The user's own function, which `work` calls. */
  readonly handler: (...args: never[]) => unknown;
  work(attempt: Attempt): unknown;
  /** What else than the payload may be the cause of a mismatch. */
  readonly mismatchHint?: string;
  /** A `message` comes from a source that never reads the result. */
  readonly origin: Origin;
}

/** Resolves to the work's result, or the stored one. Anything else throws, so that Lambda retries. */
export function runOnce(
  definition: Definition,
  options: CallOptions<unknown>,
  call: EventCall,
): Promise<unknown> {
  return asNestedCall(async (depth) => {
    refuseDurable(call.event);
    const invocation = await startInvocation(definition, call.context);
    const { waitSeconds, onReplay } = options;
    const { origin } = call;
    const reader = ownedByFunction(call.reader, options, call.context);
    const { identity } = await invocation.identify(call.event, reader);
    const misuse = secondHandlerError(call.event, invocation, identity.id, call.handler);
    if (misuse) throw misuse;
    const retriedBy = definition.hasUnsafeWork ? 'unknown' : undefined;
    const claimed = await invocation.claim(identity, { waitSeconds, depth, retriedBy, origin });
    const conclusion = claimed.kind === 'claimed' ? await run(claimed, invocation, call) : claimed;
    if (isOfOtherFunction(conclusion)) throw otherFunctionError(definition.name);
    if (conclusion.kind === 'mismatch' && call.mismatchHint) {
      const error = new PayloadMismatchError(identity.id);
      error.message += ` ${call.mismatchHint}`;
      throw error;
    }
    if (isDoneWithoutResult(conclusion, call)) return undefined;
    return resultAfterHook(identity.id, conclusion, invocation.env.now(), onReplay);
  });
}

async function run(
  running: RunningAttempt,
  invocation: Invocation,
  { middy, work }: EventCall,
): Promise<Conclusion> {
  // Middy 5 and 6 have one signal for all the invocations that share a process.
  const stopListening =
    invocation.host.kind === 'shared' ? undefined : onEarlyTimeout(middy, () => running.giveUp());
  try {
    return await running.run(work, { failureIn: recordFailure });
  } finally {
    stopListening?.();
    await invocation.end();
  }
}

/** Thrown as an error, such an end would be retried, and land among the failed events. */
function isDoneWithoutResult(conclusion: Conclusion, call: EventCall): boolean {
  if (conclusion.kind !== 'settled' || conclusion.state === 'failed') return false;
  if (conclusion.outcome.resultJson !== undefined) return false;
  if (conclusion.state === 'completed' && !conclusion.outcome.error) return false;
  return conclusion.state === 'not_applicable' || call.origin.kind === 'message';
}
