// An app may take its credentials from any header. So every header counts as one, apart from those
// that are known to differ between a request and its retry. A gap in this list refuses a retry,
// where a gap in a list of credentials would show a response to a stranger.
import { credentialsOf } from './cookies.js';
import type { HttpRequest } from './request.js';

const NO_CREDENTIAL = new RegExp(
  [
    // HTTP's own, and those of browsers
    '^(accept|content|sec)(-|$)',
    '^(cache-control|connection|date|dnt|expect|host|keep-alive|origin|pragma|priority)$',
    '^(referer|te|transfer-encoding|upgrade-insecure-requests|user-agent)$',
    // Tracing, and clients that count their tries
    'trace|^(baggage|b3|newrelic|postman-token)$|^(x-b3|x-datadog|x-stainless|amz-sdk)-',
    '(request|correlation)-?id$|(^|-)(retry|attempt)(-|$)',
    // Proxies and platforms
    '^(forwarded|via|cdn-loop|x-request-start|x-semel-invocation)$',
    '(forwarded-(for|host|port|proto|scheme|server|ssl)|(real|client|connecting)-ip)$',
    '^(cloudfront|x-amzn-tls|x-envoy|x-azure|x-vercel-(ip|proxy)|fly)-',
    '^(cf-(ray|ipcountry|visitor)|x-vercel-id|x-amz-(cf-id|date|content-sha256|security-token))$',
    // `credentialsOf` has these, unless AWS has verified something that outlasts them.
    '^(authorization|cookie|x-api-key)$',
  ].join('|'),
);

/** All that unseen middleware might authenticate. `key` is the option, which may name a header. */
export function possibleCredentialsOf(
  request: HttpRequest,
  lowerCaseNames: Iterable<string>,
  key: unknown,
): unknown {
  const keyName = typeof key === 'string' ? key.toLowerCase() : 'idempotency-key';
  const others = [...lowerCaseNames]
    .filter((name) => name !== keyName && !NO_CREDENTIAL.test(name))
    .sort()
    .map((name) => [name, request.header(name)]);
  return [credentialsOf(request), others];
}
