// Every HTTP edge is a translation over this guard, and has no rule of its own. A minimal edge:
//
//   const guard = new HttpGuard('plainHandler', operation, options);
//   return async (incoming) => {
//     const checked = await guard.check({ request: toHttpRequest(incoming), event: incoming });
//     if (checked.kind === 'unguarded') return route(incoming);
//     if (checked.kind === 'answered') return send(checked.response);     // a replay or a problem
//     return send(await checked.run((attempt) => route(incoming, attempt)));
//   };
//
// Its rules are in the files beside it: key, scope and payload say which operation a request is;
// handler-result, what a status means; cookies, who may see one; answers, what a duplicate gets.
// None of them knows a Lambda event or Middy. That is lambda/, which is one such edge.
import { checkOptions } from '../checks/options.js';
import type { Outcome } from '../core/record.js';
import { agree, type Identity } from '../core/same-request.js';
import {
  type Conclusion,
  type Definition,
  definitionOf,
  type IdentifiedRequest,
  startInvocation,
} from '../operation/run-attempt.js';
import type { AnyOperation, InvocationContext } from '../operation/types.js';
import { answerTo } from './answers.js';
import { type Answered, claimRequest } from './claim.js';
import type { ClaimedRequest } from './claimed-request.js';
import { anyResponse, wholeResponse } from './committed-response.js';
import { outcomeWithoutCookies } from './cookies.js';
import { streamingError } from './handler-result.js';
import { identifyHttp } from './identify.js';
import { HTTP_RULES, type HttpOptions } from './options.js';
import { problemFor } from './problem.js';
import type { HttpRequest } from './request.js';
import { type HttpResponse, hasStatus } from './response.js';
import { routeOf } from './route.js';

/** Such a request changes nothing, and needs no key. */
export function isSafeMethod(method: string): boolean {
  return method === 'GET' || method === 'HEAD' || method === 'OPTIONS';
}

/** One request, and what its edge knows about the way back. */
export interface HttpCall<TEvent> {
  readonly request: HttpRequest;
  /** What the user's `scope`, `key`, `fingerprint` and `subject` are given. */
  readonly event: TEvent;
  /** Says when the work will be stopped. Without it, the lease is renewed while the work runs. */
  readonly context?: InvocationContext | undefined;
  /** The attempt that an outer guard has given this request, if there is one. */
  readonly outerAttempt?: unknown;
  /** The response would be streamed to the caller, and so could not be stored. */
  readonly isStreamed?: boolean;
  /** A result without a status is sent as a JSON 200, and nothing else works on it first. */
  readonly sendsBareAsJson?: boolean;
  /** A framework makes the response of what the route gives it. */
  readonly isInFramework?: boolean;
  /** Puts a response into the platform's form. `operationId` comes with an operation's answer. */
  translate?(response: HttpResponse, operationId?: string): unknown;
}

/** Lets an edge keep a stored outcome from some of the requests that share its scope. */
export interface ReplayLock {
  locked(outcome: Outcome, operationId: string): Outcome;
  opens(outcome: Outcome, operationId: string): boolean;
}

/** Run the handler unguarded, send a replay or a problem, or run it under the claim. */
export type Checked = { readonly kind: 'unguarded' } | Answered | ClaimedRequest;

export class HttpGuard<TEvent> {
  readonly #definition: Definition;
  readonly #options: HttpOptions<TEvent>;
  readonly #waitSeconds: number;

  /** `where` names the edge in the error for a wrong option. */
  constructor(where: string, operation: AnyOperation, options: HttpOptions<TEvent>) {
    this.#definition = definitionOf(operation, where);
    checkOptions(where, options, HTTP_RULES);
    this.#options = options;
    const { whenBusy } = options;
    this.#waitSeconds =
      typeof whenBusy === 'object' && 'waitSeconds' in whenBusy ? whenBusy.waitSeconds : 0;
  }

  /** Reads the request and claims its key. An HTTP error, stored or from an option, is thrown. */
  async check(call: HttpCall<TEvent>, lock?: ReplayLock): Promise<Checked> {
    if (isSafeMethod(call.request.method)) return { kind: 'unguarded' };
    if (call.isStreamed) throw streamingError();
    const invocation = await startInvocation(this.#definition, call.context);
    const pass = (response: HttpResponse): unknown => call.translate?.(response) ?? response;
    let identified: IdentifiedRequest;
    try {
      identified = await identifyHttp(invocation, this.#options, call.request, call.event);
    } catch (error) {
      return { kind: 'answered', response: pass(problemFor(error)) };
    }
    const { identity, facts } = identified;
    // The request is guarded twice, and a second claim would only meet the first.
    if (Object(call.outerAttempt).operationId === identity.id) return { kind: 'unguarded' };
    const isPublic = facts.scope === 'public';
    const { whenBusy } = this.#options;
    const { sendsBareAsJson } = call;
    const toStored = isPublic ? outcomeWithoutCookies : undefined;
    return await claimRequest(invocation, identified, {
      waitSeconds: this.#waitSeconds,
      toStored: lock ? (given) => lock.locked(toStored?.(given) ?? given, identity.id) : toStored,
      needsResult: true,
      committedResult: call.isInFramework ? wholeResponse : anyResponse,
      origin: { kind: 'http', source: routeOf(call.request) },
      answer: (conclusion, id, parsed) => {
        const shown = shownTo(identity, isPublic, conclusion, lock);
        const answer =
          parsed ?? answerTo(shown, id, invocation.env.now(), { whenBusy, sendsBareAsJson });
        return call.translate && hasStatus(answer) ? call.translate(answer, id) : answer;
      },
      pass,
    });
  }
}

/** A replay keeps its cookies only if it is known to go to whoever sent the first request. */
function shownTo(
  asker: Identity,
  isPublic: boolean,
  conclusion: Conclusion,
  lock?: ReplayLock,
): Conclusion {
  if (conclusion.kind !== 'settled' || !conclusion.replayed) return conclusion;
  if (lock && !lock.opens(conclusion.outcome, asker.id))
    return { kind: 'mismatch', ofCaller: true };
  if (!isPublic && agree(conclusion.credentialsDigest, asker.credentialsDigest)) return conclusion;
  return { ...conclusion, outcome: outcomeWithoutCookies(conclusion.outcome) };
}
