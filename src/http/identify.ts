import type { IdentifiedRequest, Invocation } from '../operation/run-attempt.js';
import { credentialsOf } from './credentials.js';
import { checkedKey, keyFromHeader, missingKey } from './key.js';
import type { HttpOptions } from './options.js';
import { contentOf, targetOf } from './payload.js';
import type { HttpRequest } from './request.js';
import { claimsToCompare, namesOneCaller, scopeOf } from './scope.js';

/** Reads a request's scope, key and fingerprint. `event` is what the user's functions are given. */
export function identifyHttp<TEvent>(
  invocation: Invocation,
  options: HttpOptions<TEvent>,
  request: HttpRequest,
  event: TEvent,
): Promise<IdentifiedRequest> {
  const { scope, key = 'Idempotency-Key', fingerprint, subject } = options;
  const keyInPlaceOfNone = (): string => {
    if (options.onMissingKey !== 'run') throw missingKey(key);
    return invocation.storeClient.token() + invocation.storeClient.token();
  };
  return invocation.identify(event, {
    scope: scope === 'public' ? scope : () => scopeOf(scope, request, event),
    key: typeof key === 'string' ? () => keyFromHeader(request, key) : key,
    checkKey: (given) => checkedKey(given) ?? keyInPlaceOfNone(),
    sender(_, found) {
      const claims = claimsToCompare(scope, request);
      const { mayBeUnauthenticated } = request;
      // Credentials also decide who gets the cookies, of which the public scope stores none.
      const matter = mayBeUnauthenticated || (found !== 'public' && !namesOneCaller(scope));
      const credentials = matter ? credentialsOf(request, key) : undefined;
      return { caller: mayBeUnauthenticated ? [claims ?? null, credentials] : claims, credentials };
    },
    content: () => (request.readBody ? contentOnceRead(request) : contentOf(request)),
    target: () => targetOf(request),
    fingerprint,
    subject,
  });
}

async function contentOnceRead(request: HttpRequest): Promise<{ payload: object }> {
  return contentOf({ ...request, body: await request.readBody?.() });
}
