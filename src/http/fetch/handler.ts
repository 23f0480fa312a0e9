import { checkHandler } from '../../checks/options.js';
import { isFetchResponse } from '../../checks/returned.js';
import { invalidUse } from '../../core/errors.js';
import type { Attempt, NoInfer } from '../../operation/types.js';
import type { Store } from '../../store/port.js';
import { type Checked, type HttpCall, HttpGuard } from '../guard.js';
import type { HttpOptions } from '../options.js';
import type { HttpOperation, ResultOrStatus } from '../types.js';
import { readRequestBody, responseFor } from './bodies.js';
import { fetchCall } from './call.js';
import { RunningRequests } from './running-requests.js';
import { attemptOf, responseTo, runRoute } from './serve.js';

const BODY_READERS = ['arrayBuffer', 'blob', 'formData', 'json', 'text'] as const;

/**
 * Makes a function from `Request` to `Response` safe to retry. Any further arguments are passed on
 * after the attempt. GET, HEAD and OPTIONS requests pass through without one.
 *
 * @example
 * export const POST = fetchHandler(sendPayout, { scope: userOf }, async (request, attempt) =>
 *   Response.json(await bank.pay(await request.json(), attempt.operationId), { status: 201 }),
 * );
 */
export function fetchHandler<
  TResult,
  TSubject,
  TSteps,
  TStore = Store,
  TRequest extends Request = Request,
  TRest extends unknown[] = [],
>(
  operation: HttpOperation<TResult, TSubject, TSteps, TStore>,
  options: HttpOptions<TRequest, NoInfer<TSubject>>,
  handler: (
    request: TRequest,
    attempt: Attempt<ResultOrStatus<TResult>, TSubject, TSteps, TStore>,
    ...rest: TRest
  ) => Response | ResultOrStatus<TResult> | Promise<Response | ResultOrStatus<TResult>>,
): (request: TRequest, ...rest: TRest) => Promise<Response> {
  const guard = new HttpGuard('fetchHandler', operation, options as HttpOptions<Request>);
  checkHandler('fetchHandler', handler);
  const mayReadBody = Object.values(options).some((option) => typeof option === 'function');
  const running = new RunningRequests();
  return async (request, ...rest) => {
    const callHandler = (attempt?: Attempt) => handler(request, attempt as never, ...rest);
    const check = () => guard.check(callOf(request, rest[0], running.outerAttemptOf(request)));
    const checked = await (mayReadBody ? readingCopies(request, check) : check());
    if (checked.kind === 'answered') return responseTo(request, checked.response);
    if (checked.kind === 'claimed')
      return running.during(request, () => runRoute(checked, request, callHandler));
    const returned = await callHandler(attemptOf(request));
    return isFetchResponse(returned) ? returned : responseFor(returned);
  };
}

/** `bindings` is the second argument, where Hono's Lambda adapter puts the event. */
function callOf(request: Request, bindings: unknown, outerAttempt: unknown): HttpCall<Request> {
  const { event, lambdaContext } = Object(bindings);
  return fetchCall(request, request, {
    readBody: () => readUnusedBody(request),
    fromAdapter: { event, context: lambdaContext },
    outerAttempt,
  });
}

/**
 * A body can be read once. The option functions get the request itself, with all that a framework
 * has added to it, so while they run it reads from a copy.
 */
async function readingCopies(request: Request, check: () => Promise<Checked>): Promise<Checked> {
  const shadowed = BODY_READERS.filter((name) => !Object.hasOwn(request, name));
  for (const name of shadowed)
    Object.defineProperty(request, name, {
      configurable: true,
      value: () => request.clone()[name](),
    });
  try {
    return await check();
  } finally {
    for (const name of shadowed.toReversed()) Reflect.deleteProperty(request, name);
  }
}

function readUnusedBody(request: Request): Promise<Buffer> {
  if (!request.bodyUsed) return readRequestBody(request.clone());
  throw invalidUse(
    'The body was read before fetchHandler could compare it. Read request.clone() there, or give a fingerprint.',
  );
}
