// How a request goes through `idempotentHttp`. middy/watch.ts explains the means; start there.
//
// The `before` hook asks the guard, and then one of two things happens.
//
// A claim (middleware-report.ts). The handler runs. A replay will skip the `after` hooks, so what
// is stored is the response that has passed them all: an earlier copy could hold what a hook was
// about to remove. The headers that hooks set are left out (middleware-headers.ts).
// A failure is judged by what the handler itself threw, not by what hooks made of
// it, and Middy's early timeout keeps the claim, because the handler is still running.
//
// A replay or a problem (middleware-answer.ts). Returning it from `before` would skip every other
// middleware, CORS included. So an error is thrown where Middy would call the handler, the `onError`
// hooks add their headers, and the answer takes the place of whatever else they made of that error.

import type { Middleware, MiddyRequest } from '../../middy/types.js';
import type { NoInfer } from '../../operation/types.js';
import { extend } from '../../runtime/context.js';
import type { Store } from '../../store/port.js';
import { type Checked, HttpGuard } from '../guard.js';
import { isReplayedError } from '../http-error.js';
import type { HttpOptions } from '../options.js';
import { namesOneCaller } from '../scope.js';
import type { HttpOperation } from '../types.js';
import { answerFor, lambdaCall, unguardedResponse } from './call.js';
import type { EventOrDefault, HttpEvent } from './events.js';
import type { AttemptContext } from './handler.js';
import { MiddyAnswerer } from './middleware-answer.js';
import { MiddyReporter } from './middleware-report.js';

/**
 * Middy middleware that makes the handler safe to retry. Register it last.
 *
 * @example
 * export const handler = middy()
 *   .use(errorHandler())
 *   .use(idempotentHttp(sendPayout, { scope: 'caller' }))
 *   .handler(async (event, { attempt }) => ({ statusCode: 201, body: attempt.operationId }));
 */
export function idempotentHttp<TResult, TSubject, TSteps, TEvent = HttpEvent, TStore = Store>(
  operation: HttpOperation<TResult, TSubject, TSteps, TStore>,
  options: HttpOptions<EventOrDefault<TEvent>, NoInfer<TSubject>>,
): Middleware<TEvent, AttemptContext<TResult, TSubject, TSteps, TStore>> {
  const guard = new HttpGuard('idempotentHttp', operation, options);
  // Keyed by Middy's request, since one module may serve many invocations at once.
  const reporters = new WeakMap<MiddyRequest, MiddyReporter>();
  const answerer = new MiddyAnswerer(namesOneCaller(options.scope));

  return {
    async before(request) {
      const call = lambdaCall(request.event as never, request.context);
      let checked: Checked;
      try {
        checked = await guard.check(call);
      } catch (error) {
        if (!isReplayedError(error)) throw error;
        return answerer.answer(request, { storedError: error });
      }
      if (checked.kind === 'unguarded') return undefined;
      if (checked.kind === 'claimed') {
        const { attempt } = checked.running;
        request.context = extend(request.context, { attempt }) as typeof request.context;
        reporters.set(request, new MiddyReporter(request, checked));
        return undefined;
      }
      return answerer.answer(request, { response: await answerFor(call, checked.response) });
    },
    async after(request) {
      const reporter = reporters.get(request);
      if (reporter) return reporter.after();
      request.response = await unguardedResponse(request.event, request.response);
    },
    onError: async (request) => reporters.get(request)?.onError(),
  };
}
