// Nest runs middleware before its guards, and catches errors before Express sees them. So this is
// an interceptor: it comes after authorisation, and sees how the handler ends.
import { HttpException } from '@nestjs/common';
import type { Request as ExpressRequest } from 'express';
import { invalidUse } from '../../core/errors.js';
import type { NoInfer } from '../../operation/types.js';
import type { Store } from '../../store/port.js';
import { ChainGuard } from '../chain-guard.js';
import type { ClaimedRequest } from '../claimed-request.js';
import { decodedUnlessAccepted } from '../compression.js';
import { checkExpress, type Request, type Response } from '../express/check.js';
import type { RequestOrDefault } from '../express/middleware.js';
import { HeldResponse } from '../node/held-response.js';
import { outgoing } from '../node/send.js';
import { WatchedRoute } from '../node/watched-route.js';
import type { HttpOptions } from '../options.js';
import type { HttpOperation } from '../types.js';

/** The part of Nest's `ExecutionContext` that Semel needs. */
interface Context {
  getArgs(): unknown[];
  getClass(): object;
  getHandler(): object;
}

interface Interceptor {
  intercept<T>(context: Context, next: { handle(): T }): Promise<T>;
}

interface Observer {
  next(value: unknown): void;
  error(error: unknown): void;
  complete(): void;
}

/** The part of RxJS that Semel needs, so that it does not depend on it. */
interface Observable {
  subscribe(observer: Observer): unknown;
}
type ObservableClass = new (subscribe: (observer: Observer) => unknown) => Observable;

/**
 * A NestJS interceptor that makes a route safe to retry, on Nest's Express platform. The route
 * reads `request.attempt`.
 *
 * @example
 * class Payouts {
 *   @Post() @UseInterceptors(idempotentNest(sendPayout, { scope: userOf }))
 *   create(@Body() payout: Payout) { return bank.pay(payout); }
 * }
 */
export function idempotentNest<
  TResult,
  TSubject,
  TSteps,
  TRequest = ExpressRequest,
  TStore = Store,
>(
  operation: HttpOperation<TResult, TSubject, TSteps, TStore>,
  options: HttpOptions<RequestOrDefault<TRequest>, NoInfer<TSubject>>,
): Interceptor {
  const guard = new ChainGuard('idempotentNest', operation, options as HttpOptions<Request>);
  const interceptor: Interceptor = {
    async intercept<T>(context: Context, next: { handle(): T }) {
      const [request, response] = context.getArgs() as [Request, Response];
      if (!Object(response).locals)
        throw invalidUse('idempotentNest guards only HTTP routes on @nestjs/platform-express.');
      const chain = { isRouteNext: () => isLast(interceptor, context), wasPassedOn: () => false };
      const checked = await checkExpress(guard.along(chain), request, response);
      if (checked.kind === 'unguarded') return next.handle();
      if (checked.kind === 'answered') return answerInstead(request, response, checked.response);
      Object.assign(request, { attempt: checked.running.attempt });
      return watchHandler(checked, response, next.handle() as Observable) as T;
    },
  };
  return interceptor;
}

/** By what `@UseInterceptors` has noted. A global one is in neither list, and others may follow it. */
function isLast(interceptor: Interceptor, context: Context): boolean {
  const inOrder = [context.getClass(), context.getHandler()].flatMap(
    (target) => Object(Reflect).getMetadata('__interceptors__', target) ?? [],
  );
  return inOrder.length > 0 && inOrder.indexOf(interceptor) === inOrder.length - 1;
}

/**
 * Outer interceptors must end, to free a transaction or a timer, but must not act as on a success.
 * So they get an exception, and the answer is sent in place of whatever a filter makes of that.
 */
async function answerInstead(request: Request, response: Response, given: unknown): Promise<never> {
  const answer = await decodedUnlessAccepted(given, request.headers['accept-encoding']);
  // A timeout may have answered meanwhile.
  if (!response.headersSent) {
    const held = new HeldResponse(response, response.getHeaders());
    held.ended.then(() => held.send(answer)).catch((error) => response.destroy(error));
  }
  throw new HttpException('Semel answered, and the handler did not run.', outgoing(answer).status);
}

function watchHandler(
  claimed: ClaimedRequest,
  response: Response,
  handler: Observable,
): Observable {
  const watcher = new WatchedRoute(claimed, response, response.getHeaders());
  return new (handler.constructor as ObservableClass)((observer) => {
    let isRunning = true;
    const work = new Promise<void>((resolve) => {
      const end = (): void => {
        watcher.response.routeHasEnded();
        isRunning = false;
        resolve();
      };
      // It stays subscribed when Nest gives up, because the handler runs on.
      claimed.running.call(() =>
        handler.subscribe({
          next(value) {
            // What outer interceptors and filters set from here on is for this request alone.
            watcher.response.routeHasEnded();
            observer.next(value);
          },
          error(error) {
            watcher.failed(error, isHttpException(error));
            end();
            observer.error(error);
          },
          complete() {
            // A failing status that is set later comes from an exception filter.
            watcher.isOutOfSight ||= response.statusCode < 400;
            end();
            observer.complete();
          },
        }),
      );
    });
    watcher.waitFor(work);
    return () => {
      // An outer `retry` must meet the claim, and not pass for a second guard inside this one.
      delete response.locals.attempt;
      // An outer interceptor has given up on the handler, so the response is not the handler's.
      watcher.isOutOfSight ||= isRunning;
      // Nest writes no response for an `Observable` whose client has hung up.
      if (isRunning && response.destroyed) watcher.response.abandon();
    };
  });
}

function isHttpException(error: unknown): boolean {
  const { getStatus, getResponse } = Object(error);
  return typeof getStatus === 'function' && typeof getResponse === 'function';
}
