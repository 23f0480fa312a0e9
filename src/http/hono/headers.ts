// What earlier middleware or the error handler sets may be for one request alone, as a token is.
// So it is sent, and is not stored.

import { headersOfError } from '../http-error.js';
import type { Pair } from '../request.js';
import { describesResult, type HttpResponse, headerLists, withoutHeaders } from '../response.js';
import type { HonoContext } from './context.js';

const FAILURE: unique symbol = Symbol.for('semel.hono-failure');

interface WatchedContext extends HonoContext {
  /** With the headers that had been set when the route threw. */
  [FAILURE]?: { readonly error: unknown; readonly headers: Headers };
}

/** Hono sets `c.error` just before it calls the error handler. */
const WATCHED_ERROR: PropertyDescriptor & ThisType<WatchedContext> = {
  configurable: true,
  get() {
    return this[FAILURE]?.error;
  },
  set(error: unknown) {
    this[FAILURE] = { error, headers: this[FAILURE]?.headers ?? new Headers(headersSoFar(this)) };
  },
};

/** To read `c.res` would change how Hono merges the route's response. */
function headersSoFar(c: HonoContext): Headers {
  return c.newResponse(null).headers;
}

/** The headers of one response that are not the route's. Make it before the route runs. */
export class HeadersOfOthers {
  readonly #c: WatchedContext;
  readonly #earlier: Map<string, string>;
  #earlierCookies: string[];
  #ofErrorHandler: Pair[] = [];

  constructor(c: HonoContext) {
    this.#c = c;
    const headers = headersSoFar(c);
    this.#earlier = new Map(headers);
    this.#earlier.delete('content-type');
    this.#earlier.delete('set-cookie');
    this.#earlierCookies = headers.getSetCookie();
    Object.defineProperty(c, 'error', WATCHED_ERROR);
  }

  /** Gives the response without them. */
  takeFrom(given: HttpResponse): HttpResponse {
    for (const [name, value] of this.#earlier)
      if (given.headers?.[name] !== value) this.#earlier.delete(name);
    this.#earlierCookies = this.#earlierCookies.filter((each) => given.cookies?.includes(each));
    this.#ofErrorHandler = this.#addedSinceFailure(given);
    const names = new Set(this.#earlier.keys());
    const cookies = new Set(this.#earlierCookies);
    for (const [name, value] of this.#ofErrorHandler)
      if (name === 'set-cookie') cookies.add(value);
      else names.add(name);
    const own = names.size > 0 ? withoutHeaders(given, (name) => names.has(name)) : given;
    if (cookies.size === 0) return own;
    return { ...own, cookies: given.cookies?.filter((each) => !cookies.has(each)) ?? [] };
  }

  addTo(response: Response): Response {
    withEarlier(response, this.#earlier, this.#earlierCookies);
    for (const [name, value] of this.#ofErrorHandler)
      response.headers[name === 'set-cookie' ? 'append' : 'set'](name, value);
    return response;
  }

  #addedSinceFailure(given: HttpResponse): Pair[] {
    const failure = this.#c[FAILURE];
    if (!failure) return [];
    const own = [...failure.headers, ...Object.entries(headersOfError(failure.error))];
    return headerLists(given)
      .flatMap(([name, values]) => values.map((value): Pair => [name.toLowerCase(), value]))
      .filter(([name]) => !describesResult(name))
      .filter(([name, value]) => !own.some((each) => each[0] === name && each[1] === value));
  }
}

export function withEarlier(
  response: Response,
  earlier: Iterable<[string, string]>,
  earlierCookies: readonly string[],
): Response {
  for (const [name, value] of earlier)
    if (name !== 'content-type' && name !== 'set-cookie' && !response.headers.has(name))
      response.headers.append(name, value);
  if (earlierCookies.length === 0) return response;
  // Of two cookies with one name, the later counts, so the route's come last.
  const cookies = new Set([...earlierCookies, ...response.headers.getSetCookie()]);
  response.headers.delete('set-cookie');
  for (const cookie of cookies) response.headers.append('set-cookie', cookie);
  return response;
}
