// What Hono's context shows of the handlers that follow the guard.
import type { Chain } from '../chain-guard.js';

/** The part of Hono's context that Semel needs, so that it does not depend on Hono. */
export interface HonoContext {
  readonly env: unknown;
  readonly error: Error | undefined;
  readonly finalized: boolean;
  readonly req: { raw: Request; arrayBuffer(): Promise<ArrayBuffer> };
  get res(): Response;
  set res(response: Response | undefined);
  newResponse(body: null): Response;
  get(name: never): unknown;
  set(name: never, value: never): void;
}

export type HonoHandler = (c: HonoContext, next: never) => unknown;

/** Where Hono keeps the user's own handler on a wrapper. Semel's wrappers do the same. */
export const WRAPPED_HANDLER = '__COMPOSED_HANDLER';

/** The router's own entries, from the handler that is running to the last. */
export function entriesOf({ req }: HonoContext): [handler: HonoHandler][] {
  // Only `hono/route` exports this list. It reads it from the request, under a symbol.
  const [symbol] = Object.getOwnPropertySymbols(Object.getPrototypeOf(req));
  const matches: [[HonoHandler]][] = (symbol && Object(req)[symbol]?.[0]) ?? [];
  return matches
    .slice(Object(req).routeIndex)
    .map((match) => match?.[0])
    .filter((entry) => typeof entry?.[0] === 'function');
}

function unwrapped(handler: HonoHandler): HonoHandler {
  const inner: HonoHandler | undefined = Object(handler)[WRAPPED_HANDLER];
  return inner ? unwrapped(inner) : handler;
}

export function chainOf(c: HonoContext, guard: HonoHandler): Chain {
  const { req } = c;
  let wasPassedOn = false;
  return {
    isRouteNext() {
      const [current, next, ...others] = entriesOf(c).map(([handler]) => unwrapped(handler));
      // What Semel cannot see counts as middleware. `hono/combine` hides several handlers in one.
      if (current !== guard || !next || next.length > 1) return false;
      if (others.length === 0) return true;
      const nextIndex: number = Object(req).routeIndex + 1;
      // A route before a catch-all, or else middleware that does not declare `next`.
      onDispatch(req, (index) => {
        wasPassedOn ||= index > nextIndex;
      });
      return true;
    },
    wasPassedOn: () => wasPassedOn,
  };
}

/** Hono sets `routeIndex` before it calls each handler. */
function onDispatch(req: object, listener: (index: number) => void): void {
  // A second guard on the route must not silence the first.
  const earlier = Object.getOwnPropertyDescriptor(req, 'routeIndex')?.set;
  let current: number = Object(req).routeIndex;
  Object.defineProperty(req, 'routeIndex', {
    get: () => current,
    set(index: number) {
      current = index;
      earlier?.(index);
      listener(index);
    },
  });
}

/**
 * Hono's stream helpers catch what their writer throws, and close the stream as if it were whole.
 * They answer through `c.newResponse(stream)`. This gives the status of such an answer, if one is made.
 */
export function watchStreamHelpers(c: HonoContext): () => number | undefined {
  const { newResponse } = c;
  let status: number | undefined;
  const value = (...args: unknown[]): Response => {
    const response: Response = Reflect.apply(newResponse, c, args);
    if (args.length === 1 && args[0] instanceof ReadableStream) status = response.status;
    return response;
  };
  Object.defineProperty(c, 'newResponse', { configurable: true, writable: true, value });
  return () => status;
}
