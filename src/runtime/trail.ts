// Semel has no promise for a call that a handler leaves running, as `Promise.all` does when another
// call rejects. So it marks what descends from the handler, and notices when that goes on.
import { createHook, executionAsyncResource } from '../core/builtins.js';
import { processWide } from './process-wide.js';

const TRAIL = Symbol.for('semel.trail');
const CONNECTS = Symbol.for('semel.connects');

interface Resource {
  [TRAIL]?: Trail | undefined;
  [CONNECTS]?: true;
}

/** What happens once. A socket is left out, because later invocations use it too. */
const FOLLOWED = new Set([
  ...['PROMISE', 'Timeout', 'Immediate', 'TickObject', 'Microtask'],
  ...['GETADDRINFOREQWRAP', 'TCPCONNECTWRAP'],
]);

/** Enough to reach the code that called into Node. */
const STACK_FRAMES = 50;

const shared = processWide('trails', () => ({
  /** The trail of the code that is running now, before it has any promise or timer to carry one. */
  entered: undefined as Trail | undefined,
  users: 0,
  hook: createHook({ init: noteResource, before: noteConnection }),
}));

/** A request that was waiting for its connection is sent without any new promise. */
function noteConnection(): void {
  const resource: Resource = executionAsyncResource();
  if (resource[CONNECTS]) resource[TRAIL]?.alarm()?.();
}

function noteResource(_id: number, type: string, _trigger: number, resource: Resource): void {
  const trail = shared.entered ?? (executionAsyncResource() as Resource)[TRAIL];
  if (!trail || !FOLLOWED.has(type)) return;
  resource[TRAIL] = trail;
  if (type === 'TCPCONNECTWRAP') resource[CONNECTS] = true;
  // A call makes a promise before it sends anything.
  const alarm = type === 'PROMISE' && trail.alarm();
  if (alarm && !isOnlyNodeRunning()) alarm();
}

/** Node tidies up by itself, such as after a `fetch` whose body nobody has read. */
function isOnlyNodeRunning(): boolean {
  const { stackTraceLimit } = Error;
  const trace: { stack?: unknown } = {};
  Error.stackTraceLimit = STACK_FRAMES;
  Error.captureStackTrace(trace, noteResource);
  Error.stackTraceLimit = stackTraceLimit;
  const places = String(trace.stack).match(/[^\s(]+:\d+:\d+/g);
  return places?.every((place) => place.startsWith('node:')) ?? false;
}

/** Trails are kept only until the returned function is called, since that slows every promise. */
export function keepTrails(): () => void {
  if (shared.users++ === 0) shared.hook.enable();
  return () => {
    if (--shared.users === 0) shared.hook.disable();
  };
}

/** The promises and timers that descend from one call of a handler. */
export class Trail {
  /** Gives the function to call if this work goes on now, or nothing while that is harmless. */
  alarm: () => (() => void) | undefined = () => undefined;

  follow<T>(work: () => T): T {
    const outer = shared.entered;
    shared.entered = this;
    try {
      return work();
    } finally {
      shared.entered = outer;
    }
  }

  /** For a caller that cannot wrap the handler: follows what starts before the next microtask. */
  enter(): void {
    queueMicrotask(() => {
      shared.entered = undefined;
    });
    shared.entered = this;
  }

  /** What the running code starts from here on is not the handler's. */
  leave(): void {
    if (shared.entered === this) shared.entered = undefined;
    const resource: Resource = executionAsyncResource();
    if (resource[TRAIL] === this) resource[TRAIL] = undefined;
  }
}
