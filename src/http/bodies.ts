// On a server nothing limits a body's size, and Semel holds in memory what it compares or stores.
import { isUtf8 } from '../core/builtins.js';
import { refusal } from './problem.js';
import type { HttpResponse } from './response.js';

export const MAX_REQUEST_BYTES = 32 * 1024 * 1024;

/** A longer response goes to its caller as it comes, and is not stored. */
export const MAX_RESPONSE_BYTES = 10 * 1024 * 1024;

export function requestTooLarge(): Error {
  return refusal('request-too-large', 'The body is over the limit of 32 MiB.');
}

export function requestBrokeOff(): Error {
  return refusal('request-invalid', 'The connection closed before the whole body had arrived.');
}

type StoredBody = Pick<HttpResponse, 'body' | 'isBase64Encoded'>;

/** A route's body as it is stored, and the bytes that it was made from. */
export interface WrittenBody {
  readonly stored: StoredBody;
  readonly bytes: Buffer;
}

export function storedBody(bytes: Buffer): StoredBody {
  const isBase64Encoded = !isUtf8(bytes);
  return { body: bytes.toString(isBase64Encoded ? 'base64' : 'utf8'), isBase64Encoded };
}

/** If the answer's body is the one that the route wrote, it need not be encoded again. */
export function bodyToSend(answer: StoredBody, written?: WrittenBody): string | Buffer {
  const { body, isBase64Encoded } = answer;
  if (written && written.stored.body === body && written.stored.isBase64Encoded === isBase64Encoded)
    return written.bytes;
  const text = String(body ?? '');
  return isBase64Encoded ? Buffer.from(text, 'base64') : text;
}
