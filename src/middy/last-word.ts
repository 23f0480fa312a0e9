// Middy ends with `return request.response` in an async function, which calls `then` on the
// response if it has one. That is the only call that comes after all hooks, so Semel lends the
// response a `then`. It is not enumerable, and it takes itself off when it is called.
import { isLost } from '../checks/lost-result.js';
import { isPlainObject } from '../checks/returned.js';

const lentThen = new WeakSet<object>();

export function canTakeLastWord(response: unknown): response is object {
  return typeof response === 'object' && response !== null && Object.isExtensible(response);
}

/** Whoever awaits the response gets what `finish` resolves to. */
export function withLastWord(response: object, finish: () => Promise<unknown>): object {
  const then: Promise<unknown>['then'] = (resolve, reject) => {
    dropLastWord(response);
    return finish().then(resolve, reject);
  };
  lentThen.add(response);
  return Object.defineProperty(response, 'then', { value: then, configurable: true });
}

export function dropLastWord(response: unknown): void {
  if (lentThen.delete(response as object)) Reflect.deleteProperty(response as object, 'then');
}

/**
 * A shallow copy of plain data, which can take a `then` even if the original is frozen or shared.
 * Its headers are copied too, so that what a hook sets for one request is not there for the next.
 */
export function ownCopyOf(value: unknown): unknown {
  if (Array.isArray(value)) return value.slice();
  if (typeof value !== 'object' || value === null || isLost(value) || !isPlainObject(value))
    return value;
  const copy: Record<string, unknown> = { ...value };
  for (const name of ['headers', 'multiValueHeaders', 'cookies'])
    if (copy[name]) copy[name] = ownCopyOf(copy[name]);
  return copy;
}
