// An app may take its credentials from any header. So every header counts as one, apart from those
// that are known to differ between a request and its retry. A gap in this list costs a retry its
// replay or its cookies, where a gap in a list of credentials would give those to a stranger.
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
    '^(x-amzn-(request|lambda)-context|x-apigateway-(event|context))$',
    '(forwarded-(for|host|port|proto|scheme|server|ssl)|(real|client|connecting)-ip)$',
    // Some of these pass on a client certificate, or the app that is calling.
    '^(cloudfront|x-amzn-tls|x-envoy|x-azure|x-vercel-(ip|proxy)|fly)-(?!.*cert|src$)',
    '^(cf-(ray|ipcountry|visitor)|x-vercel-id|x-amz-(cf-id|date|content-sha256|security-token))$',
    // `usualCredentialsOf` has these, unless AWS has verified something that outlasts them.
    '^(authorization|cookie|x-api-key)$',
  ].join('|'),
);

/** What shows that a retry comes from whoever sent the first request. `key` is the option. */
export function credentialsOf(request: HttpRequest, key: unknown): unknown {
  const keyName = typeof key === 'string' ? key.toLowerCase() : 'idempotency-key';
  const others = new Set<string>();
  for (const [name, value] of request.headers())
    if (name !== keyName && !NO_CREDENTIAL.test(name)) others.add(`${name}:${value}`);
  return [usualCredentialsOf(request), [...others].sort()];
}

function usualCredentialsOf({ caller, header, cookies }: HttpRequest): unknown {
  const user = caller?.user();
  if (user) return user;
  // A signer may forward the requests of many users, whom the other credentials tell apart.
  const signer = caller?.signer() ?? header('authorization');
  return [signer, caller?.certificate(), header('x-api-key'), header('cookie'), cookies];
}
