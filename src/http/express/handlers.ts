// Express tells a middleware neither when a later handler ends nor that it has failed, and an error
// handler may render any failure as a 4xx. So the handlers of a guarded route are wrapped, once, as
// tracing libraries do it. For a request that holds no claim, the wrapper only calls the handler.
import { processWide } from '../../runtime/process-wide.js';
import type { WatchedRoute } from '../node/watched-route.js';

export type Next = (error?: unknown) => void;
type Handler = (request: object, response: unknown, next: Next) => unknown;

export interface Routed {
  readonly method?: string | undefined;
  route?: { readonly stack: { handle: Handler; readonly method?: string }[] } | undefined;
  params?: unknown;
  /** Where `res.render` and `res.sendFile` send their errors. */
  next?: Next | undefined;
}

const shared = processWide('express', () => ({
  /** Each with the handler that it had. */
  wrappedLayers: new WeakMap<object, Handler>(),
  /** More than one if a request is guarded for several operations, the outermost first. */
  watchers: new WeakMap<object, WatchedRoute[]>(),
  /** The `watchers` of requests that a handler has left for another to answer. */
  passedOn: new WeakSet<readonly WatchedRoute[]>(),
}));

/** Whether exactly one handler comes after `guard` in the request's route. */
export function isRouteNext({ route, method }: Routed, guard: unknown): boolean {
  const handlers = (route?.stack ?? [])
    .filter((layer) => !layer.method || layer.method === method?.toLowerCase())
    .map((layer) => shared.wrappedLayers.get(layer) ?? layer.handle)
    .filter((handler) => handler.length <= 3);
  return handlers.at(-2) === guard;
}

export function wasPassedOn(request: object): boolean {
  return shared.passedOn.has(shared.watchers.get(request) ?? []);
}

/** Tells `watcher` what the handlers do with this request from here on. */
export function watchHandlers(request: Routed, watcher: WatchedRoute): void {
  const outer = shared.watchers.get(request);
  if (outer) return void outer.push(watcher);
  const watchers = [watcher];
  shared.watchers.set(request, watchers);
  if (request.next) request.next = watchedNext(watchers, request.next);
  wrapLayers(request.route);
  // Express sets this for each further route that the request is passed on to.
  onSet(request, 'route', wrapLayers);
  // And this for anything else, such as the error handler to which an earlier timeout has turned.
  onSet(request, 'params', () => loseSight(watchers));
}

function onSet<TName extends keyof Routed>(
  request: Routed,
  name: TName,
  listener: (value: Routed[TName]) => void,
): void {
  let value = request[name];
  Object.defineProperty(request, name, {
    configurable: true,
    enumerable: true,
    get: () => value,
    set(next: Routed[TName]) {
      value = next;
      listener(next);
    },
  });
}

/** Until the next wrapped handler is called, if that comes before the response. */
function loseSight(watchers: readonly WatchedRoute[]): void {
  for (const watcher of watchers) watcher.isOutOfSight ||= !watcher.response.hasStarted;
}

function wrapLayers(route: Routed['route']): void {
  for (const layer of route?.stack ?? []) {
    // Express knows an error handler by its four parameters.
    if (shared.wrappedLayers.has(layer) || layer.handle.length > 3) continue;
    shared.wrappedLayers.set(layer, layer.handle);
    layer.handle = watched(layer.handle);
  }
}

function watched(handler: Handler): Handler {
  return (request, response, next) => {
    const watchers = shared.watchers.get(request);
    if (!watchers) return handler(request, response, next);
    const passOn = watchedNext(watchers, next);
    const fail = (error: unknown): void => passOn(error || new Error('Rejected promise'));
    for (const watcher of watchers) watcher.isOutOfSight &&= watcher.response.hasStarted;
    try {
      // An earlier handler may have called `next` from a connection's callback.
      const innermost = watchers.at(-1) as WatchedRoute;
      const returned = innermost.call(() => handler(request, response, passOn));
      if (typeof Object(returned).then !== 'function') return undefined;
      const work = Promise.resolve(returned).catch(fail);
      for (const watcher of watchers) watcher.waitFor(work);
    } catch (error) {
      fail(error);
    }
    return undefined;
  };
}

function watchedNext(watchers: readonly WatchedRoute[], next: Next): Next {
  let passed: unknown;
  return (error) => {
    if (!error || error === 'route' || error === 'router') {
      if (!watchers.at(-1)?.response.hasStarted) shared.passedOn.add(watchers);
      loseSight(watchers);
      return next(error);
    }
    // express-async-errors passes on a rejection too.
    if (error === passed) return;
    passed = error;
    for (const watcher of watchers) watcher.failed(error);
    // Express closes the socket for an error that comes after the response, so that goes out first.
    const holder = watchers.findLast((watcher) => watcher.response.hasStarted);
    if (holder) void holder.answered.then(() => next(error));
    else next(error);
  };
}
