import type { ClaimedRequest } from '../claimed-request.js';
import type { Response } from '../express/check.js';
import { answeredTooSoon } from '../handler-result.js';
import { WatchedRoute } from '../node/watched-route.js';
import type { AroundMethod } from './method.js';
import { followed, isObservable, type Listener, type Observable } from './observable.js';

/** Tells a `WatchedRoute` what Nest shows of a request that holds the claim. */
export class WatchedHandler {
  readonly #response: Response;
  readonly #route: WatchedRoute;
  /** The later interceptors and the controller's method, as one. */
  #rest!: Observable;
  #isMethodRunning = false;
  #hasFailed = false;

  constructor(claimed: ClaimedRequest, response: Response) {
    this.#response = response;
    this.#route = new WatchedRoute(claimed, response, response.getHeaders());
  }

  /** Gives what the guard returns to Nest. */
  watch(rest: Observable): Observable {
    const route = this.#route;
    const response = this.#response;
    const work = this.#asWork();
    this.#rest = rest;
    return followed(rest, rest, {
      subscribing: work.subscribing,
      // What outer interceptors and filters set from here on is for this request alone.
      gave: () => route.response.routeHasEnded(),
      ended: (failure) => {
        this.#hasFailed = failure !== undefined;
        if (this.#isMethodRunning) route.failed(answeredTooSoon());
        if (failure) route.failed(failure.error, isHttpException(failure.error));
        // A failing status that is set later comes from an exception filter.
        else route.isOutOfSight ||= response.statusCode < 400;
        route.response.routeHasEnded();
        work.ended();
      },
      left(isBeforeEnd) {
        work.left(isBeforeEnd);
        // An outer `retry` must meet the claim, and not pass for a second guard inside this one.
        delete response.locals.attempt;
        // Nest writes no response for an `Observable` whose client has hung up.
        if (isBeforeEnd && response.destroyed) route.response.abandon();
      },
    });
  }

  readonly aroundMethod: AroundMethod = async (callMethod) => {
    // A timeout has fired during a slow pipe, and a retry may hold the key by now.
    if (this.#hasFailed) throw answeredTooSoon();
    this.#isMethodRunning = true;
    const running = (async () => callMethod())().finally(() => {
      this.#isMethodRunning = false;
    });
    this.#route.waitFor(running);
    const result = await running;
    return isObservable(result) ? followed(result, this.#rest, this.#asWork()) : result;
  };

  /** Keeps the claim while an `Observable` runs. An answer before its end is not its own. */
  #asWork(): Listener {
    const route = this.#route;
    const ends: (() => void)[] = [];
    return {
      subscribing(subscribe) {
        route.waitFor(new Promise<void>((resolve) => ends.push(resolve)));
        route.call(subscribe);
      },
      ended: () => ends.shift()?.(),
      left: (isBeforeEnd) => isBeforeEnd && route.failed(answeredTooSoon()),
    };
  }
}

function isHttpException(error: unknown): boolean {
  const { getStatus, getResponse } = Object(error);
  return typeof getStatus === 'function' && typeof getResponse === 'function';
}
