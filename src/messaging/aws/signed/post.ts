import type { Agent, IncomingHttpHeaders, OutgoingHttpHeaders } from 'node:http';

export interface Reply {
  readonly status: number;
  readonly headers: IncomingHttpHeaders;
  readonly body: Buffer;
}

export type Post = (
  headers: OutgoingHttpHeaders,
  body: string | Uint8Array,
  signal: AbortSignal | undefined,
) => Promise<Reply>;

/** As in the SDK. A burst beyond it waits for a connection, and does not use up file handles. */
const MAX_SOCKETS = 50;
/** For a caller that brings no deadline of its own. */
const DEFAULT_LIMIT_MS = 10_000;

/** Posts to one URL, over connections that stay open between calls. */
export function poster(url: URL): Post {
  // An `import` would read every export, and one of them loads all of `fetch`.
  const http = process.getBuiltinModule(url.protocol === 'http:' ? 'node:http' : 'node:https');
  const agent = new http.Agent({ keepAlive: true, maxSockets: MAX_SOCKETS });
  const target = {
    agent,
    method: 'POST',
    // A URL has an IPv6 address in brackets.
    hostname: url.hostname.replace(/^\[|\]$/g, ''),
    port: url.port,
    path: url.pathname,
  };

  return (headers, body, signal = AbortSignal.timeout(DEFAULT_LIMIT_MS)) =>
    new Promise((resolve, reject) => {
      signal.throwIfAborted();
      const request = http.request({ ...target, headers }, (response) => {
        const chunks: Buffer[] = [];
        response.on('data', (chunk: Buffer) => chunks.push(chunk));
        response.on('error', fail);
        response.on('end', () => {
          signal.removeEventListener('abort', abort);
          const { statusCode: status = 0, headers } = response;
          resolve({ status, headers, body: Buffer.concat(chunks) });
        });
      });
      function fail(error: unknown): void {
        signal.removeEventListener('abort', abort);
        if (request.reusedSocket) closeIdleSockets(agent);
        request.destroy();
        reject(error);
      }
      function abort(): void {
        fail(signal.reason);
      }
      signal.addEventListener('abort', abort);
      request.on('error', fail).end(body);
    });
}

/** Connections die together while a function is frozen, so after one the others are not tried. */
function closeIdleSockets({ freeSockets }: Agent): void {
  for (const socket of Object.values(freeSockets).flat()) socket?.destroy();
}
