import { type FrameworkRequest, frameworkCall } from '../framework-call.js';
import type { HttpCall } from '../guard.js';

/** `source` is what the user's option functions are given. */
export function fetchCall<TSource extends object>(
  source: TSource,
  request: Request,
  more: Pick<FrameworkRequest, 'readBody' | 'fromAdapter' | 'outerAttempt'>,
): HttpCall<TSource> {
  const { pathname, search } = new URL(request.url);
  return frameworkCall(source, {
    method: request.method,
    target: pathname + search,
    header: (name) => request.headers.get(name),
    headers: () => request.headers,
    ...more,
  });
}
