// Under Express and Hono, other middleware may stand between the guard and the route, and a replay
// skips it. It may be authentication. Middy runs its later `before` hooks for a replay, but here
// any handler may be the one that has the effect, so none can run again. If the scope does not tell
// callers apart either, a retry must repeat the first request's credentials, as it must a JWT's
// claims under `scope: 'caller'`.
import type { AnyOperation } from '../operation/types.js';
import { credentialsOf } from './cookies.js';
import { type Checked, type HttpCall, HttpGuard } from './guard.js';
import type { HttpOptions } from './options.js';
import type { HttpRequest, VerifiedCaller } from './request.js';
import { declareScope } from './scope.js';

export type Guard<TEvent> = Pick<HttpGuard<TEvent>, 'check'>;

/** A guard that is one of a chain of handlers. */
export class ChainGuard<TEvent> {
  readonly #plain: Guard<TEvent>;
  readonly #comparingCredentials: Guard<TEvent> | undefined;

  /** `scope` is the option as the user wrote it, if the edge has wrapped the one in `options`. */
  constructor(
    where: string,
    operation: AnyOperation,
    options: HttpOptions<TEvent>,
    scope: unknown = options?.scope,
  ) {
    this.#plain = new HttpGuard(where, operation, options);
    const ignoresRequest = scope === 'public' || (typeof scope === 'function' && !scope.length);
    if (ignoresRequest)
      this.#comparingCredentials = comparingCredentials(where, operation, options);
  }

  /** The guard for a request. `isRouteNext` says that only the route comes after it. */
  pick(isRouteNext: () => boolean): Guard<TEvent> {
    return this.#comparingCredentials && !isRouteNext() ? this.#comparingCredentials : this.#plain;
  }
}

function comparingCredentials<TEvent>(
  where: string,
  operation: AnyOperation,
  options: HttpOptions<TEvent>,
): Guard<TEvent> {
  const given = options.scope;
  const scope = (event: TEvent) => (typeof given === 'function' ? given(event) : given);
  declareScope(scope as never, { comparesClaims: true });
  const guard = new HttpGuard(where, operation, { ...options, scope });
  return {
    check(call: HttpCall<TEvent>): Promise<Checked> {
      const { request } = call;
      const caller: VerifiedCaller = {
        scope: () => '',
        claims: () => credentialsOf(given === 'public' ? cookieless(request) : request),
        user: () => request.caller?.user(),
        signer: () => request.caller?.signer(),
      };
      return guard.check({ ...call, request: { ...request, caller } });
    },
  };
}

/** Anonymous visitors have cookies too, which may change between a request and its retry. */
function cookieless(request: HttpRequest): HttpRequest {
  const header = (name: string): string[] => (name === 'cookie' ? [] : request.header(name));
  return { ...request, header, cookies: undefined };
}
