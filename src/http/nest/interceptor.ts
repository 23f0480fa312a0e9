// Nest runs middleware before its guards, and catches errors before Express sees them. So this is
// an interceptor: it comes after authorisation, and sees how the handler ends.
import { HttpException } from '@nestjs/common';
import type { Request as ExpressRequest } from 'express';
import { invalidUse } from '../../core/errors.js';
import type { NoInfer } from '../../operation/types.js';
import type { Store } from '../../store/port.js';
import { ChainGuard } from '../chain-guard.js';
import { decodedUnlessAccepted } from '../compression.js';
import { checkExpress, type Request, type Response } from '../express/check.js';
import type { RequestOrDefault } from '../express/middleware.js';
import { HeldResponse } from '../node/held-response.js';
import { outgoing } from '../node/send.js';
import type { HttpOptions } from '../options.js';
import type { HttpOperation } from '../types.js';
import { watchingMethod } from './method.js';
import type { Observable } from './observable.js';
import { WatchedHandler } from './watched-handler.js';

/** The part of Nest's `ExecutionContext` that Semel needs. */
interface Context {
  getArgs(): unknown[];
  getClass(): object;
  getHandler(): object;
}

interface Interceptor {
  intercept<T>(context: Context, next: { handle(): T }): Promise<T>;
}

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
      const handler = new WatchedHandler(checked, response);
      const handle = (): Observable => next.handle() as Observable;
      if (chain.isRouteNext()) return handler.watch(handle()) as T;
      const watch = { request, method: context.getHandler(), around: handler.aroundMethod };
      return handler.watch(watchingMethod(watch, handle)) as T;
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
