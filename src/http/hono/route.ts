// Runs what follows `idempotentHono` under the claim.
import type { ClaimedRequest } from '../claimed-request.js';
import { type RenderedError, runRoute } from '../fetch/serve.js';
import { toResponse } from '../fetch-response.js';
import { answeredTooSoon, isStream } from '../handler-result.js';
import type { HttpResponse } from '../response.js';
import { type HonoContext, watchStreamHelpers } from './context.js';
import { LaterHandlers } from './handlers.js';
import { HeadersOfOthers } from './headers.js';

/**
 * Resolves to the response to send, once the attempt has ended. If something else answers while
 * the route runs on, `sendNow` gets that answer first.
 */
export async function runRest(
  claimed: ClaimedRequest,
  c: HonoContext,
  next: () => Promise<void>,
  sendNow: (answer: Promise<Response>) => void,
): Promise<Response> {
  c.set('attempt' as never, claimed.running.attempt as never);
  const others = new HeadersOfOthers(c);
  const helperStatus = watchStreamHelpers(c);
  const later = new LaterHandlers(c);
  /** An answer that is not the route's. Its body may be on its way already, so it is not read. */
  let standIn: Promise<Response> | undefined;
  const route = async (): Promise<Response> => {
    // Under `hono/combine`, an error comes here before it reaches the error handler.
    const answer = next().then(() => c.res);
    await answer.catch(() => {});
    if (!later.areRunning && !later.wasOvertaken) return answer;
    standIn = answer;
    // A sandbox is frozen by the answer. There, work that goes on after the report ends the process.
    if (claimed.invocation.host.kind !== 'sandbox') {
      sendNow(answer);
      await later.ended();
    }
    throw answeredTooSoon();
  };
  return runRoute(claimed, c.req.raw, route, {
    renderedError: () => errorOf(c),
    ownPartOf(given) {
      const own = others.takeFrom(given);
      const mayBeBroken = helperStatus() === given.statusCode && !claimed.running.hasCommitted;
      return mayBeBroken ? asStream(own) : own;
    },
  }).then(
    (response) => others.addTo(response),
    (error) => standIn ?? Promise.reject(error),
  );
}

/** Hono's error handler has turned any error into the response. An `HTTPException` has this method. */
function errorOf({ error }: HonoContext): RenderedError | undefined {
  return error && { error, isHttpError: 'getResponse' in error };
}

/** A stream in the body's place is sent, and is not stored. */
function asStream(response: HttpResponse): HttpResponse {
  if (isStream(response.body)) return response;
  return { ...response, body: toResponse(response).body ?? new Blob([]).stream() };
}
