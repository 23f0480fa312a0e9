// The request's side of the edges that are built on node:http.
import type { IncomingMessage } from 'node:http';
import { isDeepStrictEqual } from '../../core/builtins.js';
import { invalidUse } from '../../core/errors.js';
import { processWide } from '../../runtime/process-wide.js';
import { MAX_REQUEST_BYTES, requestBrokeOff, requestTooLarge } from '../bodies.js';
import { type FrameworkRequest, frameworkCall } from '../framework-call.js';
import type { HttpCall } from '../guard.js';

/** For a second guard, which finds that the stream has been read. */
const peeked = processWide('peeked-bodies', () => new WeakMap<IncomingMessage, Buffer>());

/** `source` is the framework's request, and `raw` is Node's, which may be the same object. */
export function nodeCall<TSource extends { readonly body?: unknown }>(
  source: TSource,
  raw: IncomingMessage,
  more: Pick<FrameworkRequest, 'target' | 'fromAdapter' | 'outerAttempt'>,
): HttpCall<TSource> {
  return frameworkCall(source, {
    method: raw.method ?? '',
    header: (name) => raw.headers[name],
    headers: () => Object.entries(raw.headers),
    readBody: () => bodyOf(raw, source.body),
    ...more,
  });
}

/** Node drops an unread body when the client hangs up, so the route may not see what was compared. */
export function hasLostBody(raw: IncomingMessage): boolean {
  return peeked.has(raw) && raw.destroyed && !raw.readableEnded;
}

function bodyOf(raw: IncomingMessage, parsed: unknown): unknown {
  if (peeked.has(raw)) return peeked.get(raw);
  // From a raw parser, or from a Lambda adapter.
  if (Buffer.isBuffer(parsed)) return parsed;
  if (Number(raw.headers['content-length']) === 0) return undefined;
  if (!raw.readableDidRead) return raw.readableEnded ? undefined : peekAtBody(raw);
  if (isWhole(parsed, raw.headers['content-type'] ?? '')) return parsed;
  throw invalidUse(
    'The body was read before Semel could compare it, and request.body does not hold all of it, such as its files. Put the guard before that parser, or give a fingerprint.',
  );
}

/** Upload parsers keep the files elsewhere, and Express 4 sets `{}` for any type that it skips. */
function isWhole(parsed: unknown, contentType: string): boolean {
  if (parsed === undefined || /^\s*multipart\//i.test(contentType)) return false;
  return /json|urlencoded/i.test(contentType) || !isDeepStrictEqual(parsed, {});
}

/** Reads the whole body and puts it back, for a parser or a route that comes later. */
function peekAtBody(raw: IncomingMessage): Promise<Buffer | undefined> | undefined {
  const { headers, httpVersionMajor } = raw;
  const length = headers['content-length'];
  if (length === undefined && !headers['transfer-encoding'] && httpVersionMajor < 2)
    return undefined;
  // Chunked, and empty. To listen now would close the stream to a later parser.
  if (length === undefined && raw.complete && raw.readableLength === 0) return undefined;
  return new Promise((resolve, reject) => {
    const settle = (error?: Error, body?: Buffer): unknown => {
      raw.off('readable', onReadable).off('end', settle).off('close', onClose);
      if (!error) return resolve(body);
      // Node discards the rest, so that the client gets to read the refusal.
      raw.resume();
      return reject(error);
    };
    const onClose = (): unknown => settle(requestBrokeOff());
    const onReadable = (): unknown => {
      // This event with nothing to read is the end. Reading now would close the stream to others.
      if (raw.readableLength === 0) return settle();
      // Gives nothing until there are so many bytes, or the body has ended.
      const body: Buffer | null = raw.read(MAX_REQUEST_BYTES + 1);
      if (body === null) return undefined;
      if (body.length > MAX_REQUEST_BYTES) return settle(requestTooLarge());
      raw.unshift(body);
      peeked.set(raw, body);
      return settle(undefined, body);
    };
    if (raw.destroyed) return onClose();
    if (Number(length) > MAX_REQUEST_BYTES) return settle(requestTooLarge());
    raw.on('readable', onReadable).on('end', settle).on('close', onClose);
  });
}
