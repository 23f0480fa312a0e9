import { types } from '../core/builtins.js';
import { invalidUse } from '../core/errors.js';
import { loggable, sentence } from '../core/sentence.js';

/** Goes by the tag, which holds for other realms and for `fetch` libraries, and loads nothing. */
function hasTag(value: unknown, tag: string): boolean {
  return typeof value === 'object' && Object.prototype.toString.call(value) === `[object ${tag}]`;
}

function isError(value: unknown): value is Error {
  return hasTag(value, 'Error') || hasTag(value, 'DOMException');
}

export function isFetchResponse(value: unknown): value is Response {
  return hasTag(value, 'Response');
}

/** Deep enough for `{ results: [{ reason }] }` and its like. */
const SEARCH_DEPTH = 4;

/**
 * The error for which a returned value stands, if it reports a failure or work that has not ended.
 */
export function returnedFailure(value: unknown): Error | undefined {
  if (isError(value)) return value;
  const found = troubleIn(value, SEARCH_DEPTH);
  return found === undefined ? undefined : failureError(found);
}

function troubleIn(value: unknown, depth: number): string | undefined {
  if (typeof value !== 'object' || value === null || types.isProxy(value)) return undefined;
  // Version 2 of the AWS SDK returns a request, which sends nothing until it is asked to.
  if (typeof Object(value).promise === 'function')
    return 'a request that it had not awaited (is a .promise() missing?)';
  if (!Array.isArray(value) && !isPlainObject(value)) {
    if (isError(value)) return 'a result with an error in it';
    if (isFetchResponse(value) && value.status >= 400)
      return `a Response with status ${value.status}`;
    if (!(value instanceof Promise)) return undefined;
    // Left alone, its rejection would end the process, and with it every other record's work.
    value.catch(() => {});
    return 'a promise that it had not awaited (is a Promise.all missing?)';
  }
  let found: string | undefined;
  if (depth > 0)
    for (const member of Object.values(value)) found = troubleIn(member, depth - 1) ?? found;
  return found;
}

/** Also for an object of another realm, such as a test runner's. */
export function isPlainObject(value: object): boolean {
  return Object.getPrototypeOf(Object.getPrototypeOf(value) ?? Object.prototype) === null;
}

export function failureError(returned: string): Error {
  return invalidUse(
    sentence`The work returned ${loggable(returned)}, so its outcome is unknown. Throw RetryableError or FinalError if it had no effect.`,
  );
}

/** Runs the user's work. A failure that it returns is thrown, so that none counts as a success. */
export async function succeed(work: () => unknown): Promise<unknown> {
  const value = await work();
  const failure = returnedFailure(value);
  if (failure) throw failure;
  return value;
}
