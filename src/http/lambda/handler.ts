import type { APIGatewayProxyResultV2, Callback, Context } from 'aws-lambda';
import { checkHandler } from '../../checks/options.js';
import type { Attempt, InvocationContext, StepsOptions } from '../../operation/types.js';
import { extend } from '../../runtime/context.js';
import type { Store } from '../../store/port.js';
import { HttpGuard } from '../guard.js';
import type { HttpOptions } from '../options.js';
import type { HttpOperation, ResultOrStatus } from '../types.js';
import { answerFor, lambdaCall, runWatchingMiddy, unguardedResponse } from './call.js';
import type { EventOrDefault, HttpEvent, HttpResult } from './events.js';

/** GET, HEAD and OPTIONS requests pass through without an `attempt`. */
export type AttemptContext<
  TResult = unknown,
  TSubject = unknown,
  TSteps = StepsOptions,
  TStore = Store,
> = Context & {
  attempt: Attempt<ResultOrStatus<TResult>, TSubject, TSteps, TStore>;
};

type GuardedHandler<TEvent, TResponse> = {
  /** For Middy, which types the event as `unknown`. One that is no HTTP request is refused when it comes. */
  (event: unknown, context: InvocationContext, middy: { signal: AbortSignal }): Promise<TResponse>;
  (event: TEvent, context?: InvocationContext): Promise<TResponse>;
};

type AnyHandler = (event: never, context: never, ...rest: never[]) => unknown;

/**
 * Makes an HTTP handler safe to retry. Use it alone, as a Middy handler, or as one route.
 *
 * @example
 * export const handler = httpHandler(sendPayout, { scope: 'caller' }, async (event, { attempt }) => {
 *   return { statusCode: 201, body: await bank.pay(attempt.operationId) };
 * });
 */
export function httpHandler<
  TResult,
  TSubject,
  TSteps,
  TResponse extends ResultOrStatus<TResult> | APIGatewayProxyResultV2 | Response,
  TEvent = HttpEvent,
  TStore = Store,
>(
  operation: HttpOperation<TResult, TSubject, TSteps, TStore>,
  options: HttpOptions<EventOrDefault<TEvent>, NoInfer<TSubject>>,
  handler: (
    event: EventOrDefault<TEvent>,
    context: AttemptContext<TResult, TSubject, TSteps, TStore>,
    callback: Callback<TResponse>,
    // biome-ignore lint/suspicious/noConfusingVoidType: a handler that calls back returns `void`.
  ) => TResponse | Promise<TResponse> | void,
): GuardedHandler<TEvent, Exclude<TResponse, Response> | HttpResult> {
  const guard = new HttpGuard('httpHandler', operation, options);
  checkHandler('httpHandler', handler);
  // Node 24 refuses a handler that declares a third parameter, and Middy passes one.
  return (event: unknown, context?: InvocationContext, ...rest: unknown[]) =>
    serve(guard, handler, event as never, context, rest) as Promise<never>;
}

async function serve<TEvent>(
  guard: HttpGuard<TEvent>,
  handler: AnyHandler,
  event: TEvent,
  context: InvocationContext | undefined,
  rest: unknown[],
): Promise<unknown> {
  const isInMiddy = Object(rest[0]).signal !== undefined;
  const callHandler = (given: unknown): unknown =>
    handler.length > 2 && !isInMiddy
      ? withCallback(handler, event, given)
      : Reflect.apply(handler, undefined, [event, given, ...rest]);
  const call = lambdaCall(event, context, isInMiddy);
  const checked = await guard.check(call);
  if (checked.kind === 'unguarded') return unguardedResponse(event, await callHandler(context));
  if (checked.kind === 'answered') return answerFor(call, checked.response);
  return runWatchingMiddy(checked, (attempt) => callHandler(extend(context, { attempt })), rest[0]);
}

/** A handler in Lambda's older style has not ended when it returns, but when it calls back. */
function withCallback(handler: AnyHandler, event: unknown, context: unknown): Promise<unknown> {
  return new Promise((resolve, reject) => {
    const callback = (error: unknown, response: unknown): void =>
      error == null ? resolve(response) : reject(error);
    const returned: unknown = Reflect.apply(handler, undefined, [event, context, callback]);
    if (returned instanceof Promise) returned.then(resolve, reject);
  });
}
