import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Request as ExpressRequest } from 'express';
import { invalidUse } from '../../core/errors.js';
import type { NoInfer } from '../../operation/types.js';
import type { Store } from '../../store/port.js';
import { ChainGuard, type Guard } from '../chain-guard.js';
import { sendAnswer } from '../node/send.js';
import { WatchedRoute } from '../node/watched-route.js';
import type { HttpOptions } from '../options.js';
import type { HttpOperation } from '../types.js';
import { checkExpress, type Request, type Response } from './check.js';
import { isRouteNext, type Next, type Routed, wasPassedOn, watchHandlers } from './handlers.js';

/** A scope helper takes `unknown`, which must not become the type for the other functions. */
export type RequestOrDefault<TRequest> = TRequest &
  (unknown extends TRequest ? ExpressRequest : unknown);

/**
 * Express middleware that makes a route safe to retry. The route reads `res.locals.attempt`.
 *
 * @example
 * app.post('/payouts', signIn, idempotentExpress(sendPayout, { scope: userOf }), async (req, res) => {
 *   res.status(201).json(await bank.pay(req.body, res.locals.attempt.operationId));
 * });
 */
export function idempotentExpress<
  TResult,
  TSubject,
  TSteps,
  TRequest = ExpressRequest,
  TStore = Store,
>(
  operation: HttpOperation<TResult, TSubject, TSteps, TStore>,
  options: HttpOptions<RequestOrDefault<TRequest>, NoInfer<TSubject>>,
): (request: IncomingMessage, response: ServerResponse, next: Next) => void {
  const guard = new ChainGuard('idempotentExpress', operation, options as HttpOptions<Request>);
  return function guardRoute(request, response, next) {
    const picked = guard.along({
      isRouteNext: () => isRouteNext(request, guardRoute),
      wasPassedOn: () => wasPassedOn(request),
    });
    // Express 4 does nothing with a rejected promise.
    serve(picked, request as Request, response as Response, next).catch(next);
  };
}

async function serve(
  guard: Guard<Request>,
  request: Request & Routed,
  response: Response,
  next: Next,
): Promise<void> {
  if (!request.route)
    throw invalidUse(
      'idempotentExpress guards a route, and cannot be given to app.use. Write app.post(path, idempotentExpress(operation, options), route).',
    );
  const checked = await checkExpress(guard, request, response);
  if (checked.kind === 'unguarded') return next();
  if (checked.kind === 'answered') return sendAnswer(request, response, checked.response);
  const watcher = new WatchedRoute(checked, response, response.getHeaders());
  watcher.isOutOfSight = true;
  watchHandlers(request, watcher);
  endRouteAtWrappers(response, watcher);
  checked.running.call(next);
}

/** Earlier middleware may have wrapped these methods, to set headers for this request alone. */
function endRouteAtWrappers(response: Response, watcher: WatchedRoute): void {
  for (const name of ['json', 'send']) {
    if (!Object.hasOwn(response, name)) continue;
    const wrapper = Reflect.get(response, name);
    Reflect.set(response, name, (...args: unknown[]) => {
      watcher.response.routeHasEnded();
      return Reflect.apply(wrapper, response, args);
    });
  }
}
