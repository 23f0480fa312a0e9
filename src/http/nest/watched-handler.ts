import type { ClaimedRequest } from '../claimed-request.js';
import type { Response } from '../express/check.js';
import { answeredTooSoon } from '../handler-result.js';
import { WatchedRoute } from '../node/watched-route.js';
import type { AroundMethod } from './method.js';
import { type Observable, type Observer, observableLike } from './observable.js';

/** Tells a `WatchedRoute` what Nest shows of a request that holds the claim. */
export class WatchedHandler {
  readonly #response: Response;
  readonly #route: WatchedRoute;
  /** The later interceptors and the controller's method, as one. */
  #rest!: Observable;
  #hasEnded = false;
  #hasFailed = false;
  /** How many of those two are at work. An interceptor can end while the method runs on. */
  #runningParts = 0;
  /** The method's `Observable` has given a value, so an interceptor may end before it does. */
  #hasValue = false;

  constructor(claimed: ClaimedRequest, response: Response) {
    this.#response = response;
    this.#route = new WatchedRoute(claimed, response, response.getHeaders());
  }

  /** Gives what the guard returns to Nest. */
  watch(rest: Observable): Observable {
    this.#rest = rest;
    return observableLike(rest, (observer) => {
      this.#route.call(() => this.#follow(rest, this.#reporting(observer)));
      return () => {
        // An outer `retry` must meet the claim, and not pass for a second guard inside this one.
        delete this.#response.locals.attempt;
        if (this.#hasEnded) return;
        // An outer interceptor has given up on the handler, so the response is not the handler's.
        this.#route.isOutOfSight = true;
        // Nest writes no response for an `Observable` whose client has hung up.
        if (this.#response.destroyed) this.#route.response.abandon();
      };
    });
  }

  readonly aroundMethod: AroundMethod = async (callMethod) => {
    // A timeout has fired during a slow pipe, and the claim may be over.
    if (this.#hasFailed) throw answeredTooSoon();
    const end = this.#begin();
    try {
      const result = await callMethod();
      if (typeof Object(result).subscribe !== 'function') return result;
      return observableLike(this.#rest, (observer) => this.#follow(result as Observable, observer));
    } finally {
      end();
    }
  };

  /** Keeps the claim until the function that it returns is called. */
  #begin(): () => void {
    let release: () => void;
    this.#route.waitFor(
      new Promise<void>((resolve) => {
        release = resolve;
      }),
    );
    this.#runningParts++;
    return () => {
      this.#runningParts--;
      release();
    };
  }

  /** It stays subscribed when Nest gives up, because the work runs on. */
  #follow(source: Observable, observer: Observer): void {
    const end = this.#begin();
    source.subscribe({
      next: (value) => {
        this.#hasValue ||= source !== this.#rest;
        observer.next(value);
      },
      error(error) {
        end();
        observer.error(error);
      },
      complete() {
        end();
        observer.complete();
      },
    });
  }

  #reporting(observer: Observer): Observer {
    const route = this.#route;
    const end = (): void => {
      if (this.#runningParts > 0 && !this.#hasValue) route.failed(answeredTooSoon());
      route.response.routeHasEnded();
      this.#hasEnded = true;
    };
    return {
      next: (value) => {
        // What outer interceptors and filters set from here on is for this request alone.
        route.response.routeHasEnded();
        observer.next(value);
      },
      error: (error) => {
        end();
        this.#hasFailed = true;
        route.failed(error, isHttpException(error));
        observer.error(error);
      },
      complete: () => {
        end();
        // A failing status that is set later comes from an exception filter.
        route.isOutOfSight ||= this.#response.statusCode < 400;
        observer.complete();
      },
    };
  }
}

function isHttpException(error: unknown): boolean {
  const { getStatus, getResponse } = Object(error);
  return typeof getStatus === 'function' && typeof getResponse === 'function';
}
