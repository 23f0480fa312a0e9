// Express tells a middleware neither when a later handler ends nor that it has failed, and an error
// handler may render any failure as a 4xx. So the handlers of a guarded route are wrapped, once, as
// tracing libraries do it. For a request that holds no claim, the wrapper only calls the handler.
import { processWide } from '../../runtime/process-wide.js';
import type { WatchedRoute } from '../node/watched-route.js';

export type Next = (error?: unknown) => void;
type Handler = (request: Routed, response: unknown, next: Next) => unknown;

/**
 * Where a request that holds a claim keeps its `Watch`. A `WeakMap` would keep each request until
 * V8's next full collection, and so would accessors that are made for one request.
 */
const WATCH: unique symbol = Symbol.for('semel.express-watch');

interface Watch extends Pick<Routed, 'route' | 'params'> {
  /** More than one if a request is guarded for several operations, the outermost first. */
  readonly watchers: WatchedRoute[];
  /** A handler has left the request for another to answer. */
  wasPassedOn?: true;
}

export interface Routed {
  readonly [WATCH]?: Watch;
  readonly method?: string | undefined;
  route?: { readonly stack: { handle: Handler; readonly method?: string }[] } | undefined;
  params?: unknown;
  /** Where `res.render` and `res.sendFile` send their errors. */
  next?: Next | undefined;
}

/** Each with the handler that it had. */
const wrappedLayers = processWide('express-layers', () => new WeakMap<object, Handler>());

const WATCHED_MEMBERS = {
  // Express sets this for each further route that the request is passed on to.
  route: onSet('route', ({ route }) => wrapLayers(route)),
  // And this for anything else, such as the error handler to which an earlier timeout has turned.
  params: onSet('params', ({ watchers }) => loseSight(watchers)),
};

/** Whether exactly one handler comes after `guard` in the request's route. */
export function isRouteNext({ route, method }: Routed, guard: unknown): boolean {
  const handlers = (route?.stack ?? [])
    .filter((layer) => !layer.method || layer.method === method?.toLowerCase())
    .map((layer) => wrappedLayers.get(layer) ?? layer.handle)
    .filter((handler) => handler.length <= 3);
  return handlers.at(-2) === guard;
}

export function wasPassedOn(request: Routed): boolean {
  return request[WATCH]?.wasPassedOn === true;
}

/** Tells `watcher` what the handlers do with this request from here on. */
export function watchHandlers(request: Routed, watcher: WatchedRoute): void {
  const outer = request[WATCH];
  if (outer) return void outer.watchers.push(watcher);
  const watch: Watch = { route: request.route, params: request.params, watchers: [watcher] };
  Object.defineProperty(request, WATCH, { value: watch });
  Object.defineProperties(request, WATCHED_MEMBERS);
  if (request.next) request.next = watchedNext(watch, request.next);
  wrapLayers(request.route);
}

function onSet<TName extends 'route' | 'params'>(
  name: TName,
  listener: (watch: Watch) => void,
): PropertyDescriptor {
  return {
    configurable: true,
    enumerable: true,
    get(this: { [WATCH]: Watch }) {
      return this[WATCH][name];
    },
    set(this: { [WATCH]: Watch }, value: Watch[TName]) {
      this[WATCH][name] = value;
      listener(this[WATCH]);
    },
  };
}

/** Until the next wrapped handler is called, if that comes before the response. */
function loseSight(watchers: readonly WatchedRoute[]): void {
  for (const watcher of watchers) watcher.isOutOfSight ||= !watcher.response.hasStarted;
}

function wrapLayers(route: Routed['route']): void {
  for (const layer of route?.stack ?? []) {
    // Express knows an error handler by its four parameters.
    if (wrappedLayers.has(layer) || layer.handle.length > 3) continue;
    wrappedLayers.set(layer, layer.handle);
    layer.handle = watched(layer.handle);
  }
}

function watched(handler: Handler): Handler {
  return (request, response, next) => {
    const watch = request[WATCH];
    if (!watch) return handler(request, response, next);
    const { watchers } = watch;
    const passOn = watchedNext(watch, next);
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

function watchedNext(watch: Watch, next: Next): Next {
  const { watchers } = watch;
  let passed: unknown;
  return (error) => {
    if (!error || error === 'route' || error === 'router') {
      if (!watchers.at(-1)?.response.hasStarted) watch.wasPassedOn = true;
      loseSight(watchers);
      return next(error);
    }
    // express-async-errors passes on a rejection too.
    if (error === passed) return;
    passed = error;
    for (const watcher of watchers) {
      watcher.response.routeHasEnded(error);
      watcher.failed(error);
    }
    // Express closes the socket for an error that comes after the response, so that goes out first.
    const holder = watchers.findLast((watcher) => watcher.response.hasStarted);
    if (holder) void holder.answered.then(() => next(error));
    else next(error);
  };
}
