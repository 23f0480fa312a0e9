// What follows the guard's check, for every edge that answers a `Request` with a `Response`.
import { isFetchResponse } from '../../checks/returned.js';
import type { Attempt } from '../../operation/types.js';
import { processWide } from '../../runtime/process-wide.js';
import type { WrittenBody } from '../bodies.js';
import type { ClaimedRequest } from '../claimed-request.js';
import { decodedUnlessAccepted } from '../compression.js';
import { toResponse } from '../fetch-response.js';
import { asResponse } from '../handler-result.js';
import { type HttpResponse, hasStatus, withCorsOf } from '../response.js';
import { readResponse, responseFor } from './bodies.js';

const attempts = processWide('fetch-attempts', () => new WeakMap<Request, Attempt>());

/** The attempt of a request that is being handled, for a second guard inside the first. */
export function attemptOf(request: Request): Attempt | undefined {
  return attempts.get(request);
}

/** For a replay or a problem. */
export async function responseTo(request: Request, answer: unknown): Promise<Response> {
  return toResponse(await decodedUnlessAccepted(answer, request.headers.get('accept-encoding')));
}

/** An error of the route, of which a framework has made the response. */
export interface RenderedError {
  readonly error: Error;
  readonly isHttpError: boolean;
}

interface Framework {
  renderedError(): RenderedError | undefined;
  /** Takes out of a response what the route did not put there. */
  ownPartOf(response: HttpResponse): HttpResponse;
}

/** Calls the route under the claim, reports how it ended, and gives the response to send. */
export async function runRoute(
  claimed: ClaimedRequest,
  request: Request,
  route: (attempt: Attempt) => unknown,
  framework?: Framework,
): Promise<Response> {
  const { running } = claimed;
  attempts.set(request, running.attempt);
  let given: unknown;
  let written: WrittenBody | undefined;
  try {
    [given, written] = await running.call(async () => {
      const returned = await route(running.attempt);
      return isFetchResponse(returned) ? readResponse(returned, request) : [asResponse(returned)];
    });
  } catch (error) {
    return responseFor(await claimed.threw(error));
  } finally {
    attempts.delete(request);
  }
  const rendered = framework?.renderedError();
  const own = framework && hasStatus(given) ? framework.ownPartOf(given) : given;
  const answer = await (rendered
    ? claimed.rendered(rendered.error, own as HttpResponse, rendered.isHttpError)
    : claimed.returned(own));
  return responseFor(hasStatus(given) ? withCorsOf(given, answer) : answer, written);
}
