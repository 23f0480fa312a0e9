// Semel's own answers under Middy: a replay or a problem. See middleware.ts for the whole path.
import { invalidUse } from '../../core/errors.js';
import { canTakeLastWord } from '../../middy/last-word.js';
import { skipHandler } from '../../middy/skip-handler.js';
import type { MiddyRequest } from '../../middy/types.js';
import type { Ending } from '../../middy/watch.js';
import {
  describesBytes,
  type HttpResponse,
  hasStatus,
  headerLists,
  REPLAYED,
  withoutHeaders,
} from '../response.js';
import { readRequest } from './request.js';
import { inShapeOf } from './response.js';

function isCors(name: string): boolean {
  return name.startsWith('access-control-');
}

/** Lets error hooks add their headers to one of Semel's answers, but not turn it into an error. */
export function endingWith(request: MiddyRequest, answer: unknown): Ending {
  return {
    // Without CORS headers, so that the hooks set those that suit this request's origin.
    standIn: () => (canTakeLastWord(answer) ? withoutHeaders(answer, isCors) : {}),
    async finish(seen) {
      if (!hasStatus(answer)) return answer;
      return inShapeOf(
        readRequest(request.event).trigger,
        withHeadersOf(answer, seen as HttpResponse),
      );
    },
  };
}

/**
 * Takes an answer through the `onError` hooks. An early return would skip every other middleware,
 * so that none could add its CORS headers or release what its `before` took.
 */
class AnsweredSignal extends Error {
  override name = 'SemelAnswered';

  constructor() {
    super('Semel answered this request without running the handler');
  }
}

/** What the guard has for a request whose handler does not run. */
export type Answer = { readonly response: unknown } | { readonly storedError: unknown };

/** Gives the answers of one middleware. */
export class MiddyAnswerer {
  readonly #isCallerVerified: boolean;
  /** No answer gets past an `onError` hook that throws, so later ones are returned from `before`. */
  #answersAtOnce = false;

  constructor(isCallerVerified: boolean) {
    this.#isCallerVerified = isCallerVerified;
  }

  /**
   * Answers in the handler's place, as late as can be: a `before` hook that is registered after
   * Semel's, such as authentication, still gets to turn the request away. Gives what `before` returns.
   */
  answer(request: MiddyRequest, answer: Answer): unknown {
    // Middy ends the chain for any value but `undefined`.
    const response = 'response' in answer ? (answer.response ?? null) : undefined;
    if (this.#answersAtOnce && response !== undefined) return response;
    const signal = new AnsweredSignal();
    let maySkipHooks = false;
    skipHandler(request, signal, {
      skipped: (laterHooks, watch) => {
        maySkipHooks = response !== undefined && (laterHooks === 'none' || this.#isCallerVerified);
        if (laterHooks === 'cut-short' && !isProblem(response) && !this.#isCallerVerified)
          return invalidUse(
            'A later before hook reads request.context, and so cannot finish before a replay. It may be authentication, so the replay is withheld. Register idempotentHttp last.',
          );
        if ('storedError' in answer) return answer.storedError;
        watch.endWith(endingWith(request, response));
        return signal;
      },
      errorHookThrew: () => {
        this.#answersAtOnce ||= maySkipHooks;
      },
    });
    return undefined;
  }
}

/** One of Semel's own refusals, which holds nothing of another request. */
function isProblem(answer: unknown): boolean {
  if (!hasStatus(answer) || answer.statusCode < 400) return false;
  return !headerLists(answer).some(([name]) => name in REPLAYED);
}

/** The answer, with the headers that hooks have added to the copy of it that they have `seen`. */
function withHeadersOf(answer: HttpResponse, seen: HttpResponse): HttpResponse {
  const own = new Set(headerLists(answer).map(([name]) => name.toLowerCase()));
  // A hook that has made its own error response wrote its other headers for that one.
  const untouched = seen.statusCode === answer.statusCode;
  const added = Object.entries(seen.headers ?? {}).filter(
    ([name]) =>
      isCors(name.toLowerCase()) ||
      (untouched && !own.has(name.toLowerCase()) && !describesBytes(name.toLowerCase())),
  );
  const addedNames = new Set(added.map(([name]) => name.toLowerCase()));
  const kept = withoutHeaders(answer, (name) => addedNames.has(name));
  // A result from `verify` may still need the serializer.
  const body =
    untouched && typeof answer.body === 'object' && !seen.isBase64Encoded ? seen.body : answer.body;
  return {
    ...kept,
    ...(body !== undefined && { body }),
    headers: { ...kept.headers, ...Object.fromEntries(added) },
  };
}
