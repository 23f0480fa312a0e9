// In Express, Hono and Nest, middleware may stand between the guard and the route, and a replay
// skips it. It may be authentication. Middy runs its later `before` hooks for a replay, but here
// any handler may be the one that has the effect, so none can run again. Nor does a scope prove
// anything, since it may be made of what the client says. So the rule is: past skipped middleware,
// a retry must repeat the first request's credentials, unless AWS has verified the one caller.
//
// Middleware that the edge sees coming makes the credentials part of the claim. A handler that
// passed for the route, and then called `next`, puts them into the response that is stored.
import type { Outcome } from '../core/record.js';
import { digestOf } from '../operation/identify.js';
import type { AnyOperation } from '../operation/types.js';
import { credentialsOf } from './credentials.js';
import { type Checked, type HttpCall, HttpGuard, type ReplayLock } from './guard.js';
import type { HttpOptions } from './options.js';
import { namesOneCaller } from './scope.js';

export type Guard<TEvent> = Pick<HttpGuard<TEvent>, 'check'>;

/** What an edge sees of one request's way through its handlers. */
export interface Chain {
  /** Whether the handler after the guard looks like the route. */
  isRouteNext(): boolean;
  /** Whether that handler has left the answer to another. */
  wasPassedOn(): boolean;
}

/** How the JSON of a response begins that is only for the credentials whose digest follows. */
const LOCKED = '{"onlyFor":';

/** A guard that is one of a chain of handlers. */
export class ChainGuard<TEvent> {
  readonly #options: HttpOptions<TEvent>;
  readonly #guard: HttpGuard<TEvent>;

  constructor(where: string, operation: AnyOperation, options: HttpOptions<TEvent>) {
    this.#options = options;
    this.#guard = new HttpGuard(where, operation, options);
  }

  /** The guard for one request. */
  along(chain: Chain): Guard<TEvent> {
    if (namesOneCaller(this.#options.scope)) return this.#guard;
    return { check: (call) => this.#check(call, chain) };
  }

  #check(call: HttpCall<TEvent>, chain: Chain): Promise<Checked> {
    const { request } = call;
    if (!chain.isRouteNext())
      return this.#guard.check({ ...call, request: { ...request, mayBeUnauthenticated: true } });
    const credentials = () => credentialsOf(request, this.#options.key);
    return this.#guard.check(call, lockIfPassedOn(chain, credentials));
  }
}

function lockIfPassedOn(chain: Chain, credentials: () => unknown): ReplayLock {
  const startFor = (id: string): string => `${LOCKED}"${digestOf(id, credentials())}",`;
  return {
    locked(outcome: Outcome, id: string): Outcome {
      const { resultJson } = outcome;
      if (!chain.wasPassedOn() || !resultJson?.startsWith('{"')) return outcome;
      return { ...outcome, resultJson: startFor(id) + resultJson.slice(1) };
    },
    opens: ({ resultJson }, id) =>
      !resultJson?.startsWith(LOCKED) || resultJson.startsWith(startFor(id)),
  };
}
