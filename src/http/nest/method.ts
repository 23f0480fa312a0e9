// A later interceptor, such as a timeout, can end the request while the controller's method runs
// on, and Nest tells nobody. It calls the method through `method.apply`, so that is where Semel
// watches. For a request that holds no claim, the method is only called.
import { AsyncLocalStorage } from '../../core/builtins.js';
import { processWide } from '../../runtime/process-wide.js';

/** Runs in the method's place, and gives what Nest is to take for its result. */
export type AroundMethod = (callMethod: () => unknown) => unknown;

interface Watch {
  readonly request: object;
  readonly method: object;
  readonly around: AroundMethod;
}

const current = processWide('nest-methods', () => new AsyncLocalStorage<Watch>());
/** An interceptor that queues requests may start one in the async context of another. */
const used = processWide('nest-used-watches', () => new WeakSet<Watch>());

/** Nest calls `method` in the async context of `start`. The first such call goes through `around`. */
export function watchingMethod<T>({ request, method, around }: Watch, start: () => T): T {
  if (!Object.hasOwn(method, 'apply'))
    Object.defineProperty(method, 'apply', { configurable: true, value: watchedApply });
  const outer = current.getStore();
  // A request that is guarded for several operations.
  const all: AroundMethod =
    outer?.request === request ? (callMethod) => outer.around(() => around(callMethod)) : around;
  return current.run({ request, method, around: all }, start);
}

function watchedApply(this: () => unknown, controller: unknown, args: unknown[] = []): unknown {
  const watch = current.getStore();
  const callMethod = (): unknown => Reflect.apply(this, controller, args);
  if (watch?.method !== this || used.has(watch)) return callMethod();
  used.add(watch);
  return watch.around(callMethod);
}
