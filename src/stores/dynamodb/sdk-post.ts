import type { IncomingHttpHeaders } from 'node:http';
import { type Post, poster } from '../../messaging/aws/signed/post.js';

export interface SdkRequest {
  readonly protocol: string;
  readonly hostname: string;
  readonly port?: number;
  readonly path: string;
  readonly headers: Record<string, string>;
  readonly body: string | Uint8Array;
}

interface SdkResponse {
  readonly statusCode: number;
  readonly headers: IncomingHttpHeaders;
  readonly body: Uint8Array;
}

/**
 * Sends the SDK's signed requests. Its own HTTP handler sets several timers for each, and reads the
 * reply through a second stream, which costs a tenth of a call's CPU.
 */
export function sdkPoster(): (request: SdkRequest, signal?: AbortSignal) => Promise<SdkResponse> {
  // The host depends on the account, which a table's ARN or new credentials can change.
  const posts = new Map<string, Post>();
  return async ({ protocol, hostname, port, path, headers, body }, signal) => {
    const url = `${protocol}//${hostname}:${port ?? ''}${path}`;
    const post = posts.get(url) ?? poster(new URL(url));
    posts.set(url, post);
    try {
      const reply = await post(headers, body, signal);
      return { statusCode: reply.status, headers: reply.headers, body: reply.body };
    } catch (cause) {
      if (!signal?.aborted) throw cause;
      // The SDK would retry the signal's own reason, which is a timeout.
      throw Object.assign(new Error('Request aborted'), { name: 'AbortError' });
    }
  };
}
