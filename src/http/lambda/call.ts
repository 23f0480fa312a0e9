// Lambda's side of the guard: an event goes in, and a response in its trigger's shape comes out.
import { isFetchResponse } from '../../checks/returned.js';
import { onEarlyTimeout } from '../../middy/early-timeout.js';
import type { Attempt, InvocationContext } from '../../operation/types.js';
import type { ClaimedRequest } from '../claimed-request.js';
import { decodedUnlessAccepted } from '../compression.js';
import { fromResponse } from '../fetch-response.js';
import type { HttpCall } from '../guard.js';
import { isStream } from '../handler-result.js';
import { readRequest } from './request.js';
import { inShapeOf, withinLimitOf } from './response.js';

/** `isInMiddy` says that hooks will work on a replay, and must meet it as the handler gave it. */
export function lambdaCall<TEvent>(
  event: TEvent,
  context: InvocationContext | undefined,
  isInMiddy = false,
): HttpCall<TEvent> {
  const request = readRequest(event);
  const { trigger } = request;
  return {
    request,
    event,
    context,
    outerAttempt: Object(context).attempt,
    // A streaming handler is called with the response stream in the context's place.
    isStreamed: isStream(context),
    sendsBareAsJson: trigger === 'http-api' && !isInMiddy,
    translate: (response, operationId) =>
      operationId ? withinLimitOf(trigger, response, operationId) : inShapeOf(trigger, response),
  };
}

/** A replay or a problem, in an encoding that this request accepts. */
export function answerFor({ request }: HttpCall<unknown>, answer: unknown): Promise<unknown> {
  return decodedUnlessAccepted(answer, request.header('accept-encoding')?.join());
}

/** A request that needs no key, such as a GET, may be answered with a `Response` too. */
export async function unguardedResponse(event: unknown, returned: unknown): Promise<unknown> {
  if (!isFetchResponse(returned)) return returned;
  return inShapeOf(readRequest(event).trigger, await fromResponse(returned));
}

/** Runs the handler, and gives it up if Middy answers in its place. See middy/early-timeout.ts. */
export function runWatchingMiddy(
  claimed: ClaimedRequest,
  handler: (attempt: Attempt) => unknown,
  middyArgument: unknown,
): Promise<unknown> {
  // Middy 5 and 6 have one signal for all the invocations that share a process.
  if (claimed.invocation.host.kind === 'shared') return claimed.run(handler);
  const stopListening = onEarlyTimeout(middyArgument, () => claimed.running.giveUp());
  return stopListening ? claimed.run(handler).finally(stopListening) : claimed.run(handler);
}
