// Middleware such as `timeout` answers while the route runs on, and Hono does not tell the guard.
// So the handlers after the guard are wrapped, once, as in Express. For a request that holds no
// claim, the wrapper only calls the handler.
import { isFetchResponse } from '../../checks/returned.js';
import { processWide } from '../../runtime/process-wide.js';
import { entriesOf, type HonoContext, type HonoHandler, WRAPPED_HANDLER } from './context.js';

/** Where a request that holds a claim keeps its watchers, one for each guard. */
const WATCHERS: unique symbol = Symbol.for('semel.hono-watchers');

type Watched = HonoContext & { [WATCHERS]?: LaterHandlers[] };

const wrappers = processWide('hono-wrappers', () => new WeakSet<HonoHandler>());

/** What the handlers after the guard do with one request. Make it before they run. */
export class LaterHandlers {
  /** The route gave a response after somebody else had answered, so Hono dropped it. */
  wasOvertaken = false;
  readonly #c: HonoContext;
  readonly #work = new Set<Promise<void>>();
  #calls = 0;

  constructor(c: Watched) {
    this.#c = c;
    c[WATCHERS] = [...(c[WATCHERS] ?? []), this];
    for (const entry of entriesOf(c).slice(1))
      if (!wrappers.has(entry[0])) entry[0] = watched(entry[0]);
  }

  get areRunning(): boolean {
    return this.#work.size > 0;
  }

  async ended(): Promise<void> {
    while (this.areRunning) await Promise.all(this.#work);
  }

  call(handler: () => unknown): unknown {
    const position = ++this.#calls;
    const returned = handler();
    // The handler that was called last is the route.
    const onResult = (result: unknown): void => {
      if (position === this.#calls) this.wasOvertaken = isDropped(result, this.#c);
    };
    if (!(returned instanceof Promise)) {
      onResult(returned);
      return returned;
    }
    const forget = (): void => void this.#work.delete(work);
    const work: Promise<void> = returned.then((result) => {
      forget();
      onResult(result);
    }, forget);
    this.#work.add(work);
    return returned;
  }
}

/** A route may set `c.res` itself, and Hono then copies the response around the same body. */
function isDropped(result: unknown, c: HonoContext): boolean {
  if (!c.finalized || !isFetchResponse(result)) return false;
  return result.status !== c.res.status || result.body !== c.res.body;
}

function watched(handler: HonoHandler): HonoHandler {
  const wrapper: HonoHandler = (c: Watched, next) =>
    (c[WATCHERS] ?? []).reduce<() => unknown>(
      (call, watcher) => () => watcher.call(call),
      () => handler(c, next),
    )();
  wrappers.add(wrapper);
  return Object.assign(wrapper, { [WRAPPED_HANDLER]: handler });
}
