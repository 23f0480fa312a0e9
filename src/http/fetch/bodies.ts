import {
  MAX_REQUEST_BYTES,
  MAX_RESPONSE_BYTES,
  requestBrokeOff,
  requestTooLarge,
  type WrittenBody,
} from '../bodies.js';
import { toResponse, withBody } from '../fetch-response.js';
import { isStream } from '../handler-result.js';
import type { HttpResponse } from '../response.js';

type Body = ReadableStream<Uint8Array>;

/** Uses the body up. So that the handler can still read its own, pass a clone. */
export async function readRequestBody(request: Request): Promise<Buffer> {
  const { headers } = request;
  const isShort =
    Number(headers.get('content-length') ?? Number.NaN) <= MAX_REQUEST_BYTES &&
    !headers.has('content-encoding');
  // A server can give a whole body without making a stream of it.
  const reading = isShort
    ? request.arrayBuffer().then((whole) => Buffer.from(whole))
    : collect(request.body, MAX_REQUEST_BYTES);
  const bytes = await reading.catch(() => {
    throw requestBrokeOff();
  });
  if (Buffer.isBuffer(bytes) && bytes.length <= MAX_REQUEST_BYTES) return bytes;
  throw requestTooLarge();
}

/** The form that is stored. A body that is too long for that stays a stream. */
export async function readResponse(
  response: Response,
  { signal }: Request,
): Promise<[HttpResponse, WrittenBody?]> {
  const isWholeAnyway = signal.aborted && isFixed(response.body);
  const body = await collect(response.body, MAX_RESPONSE_BYTES);
  // A stream that watches the signal stops early, and its end looks like any other.
  if (signal.aborted && !isWholeAnyway)
    throw new Error('The client hung up, so the streamed response may have been cut short.');
  if (!Buffer.isBuffer(body)) return [{ ...withBody(response, Buffer.alloc(0)), body }];
  const stored = withBody(response, body);
  return [stored, { stored, bytes: body }];
}

export function responseFor(answer: unknown, written?: WrittenBody): Response {
  const { body } = Object(answer);
  return isStream(body)
    ? new Response(body, toResponse({ ...Object(answer), body: undefined }))
    : toResponse(answer, written);
}

/** `Response` makes a byte stream of text, bytes or a blob. A route's stream is one only on request. */
function isFixed(body: Body | null): boolean {
  try {
    body?.getReader({ mode: 'byob' }).releaseLock();
    return true;
  } catch {
    return false;
  }
}

/** All the bytes or, once they are over the limit, a stream that starts again from the first. */
async function collect(body: Body | null, maxBytes: number): Promise<Buffer | Body> {
  if (!body) return Buffer.alloc(0);
  const reader = body.getReader();
  const chunks: Uint8Array[] = [];
  for (let length = 0; length <= maxBytes; ) {
    const { done, value } = await reader.read();
    // A copy even of one chunk, since the writer may use its buffer again.
    if (done) return Buffer.concat(chunks);
    chunks.push(value);
    length += value.length;
  }
  return new ReadableStream({
    start: (controller) => controller.enqueue(Buffer.concat(chunks.splice(0))),
    async pull(controller) {
      const { done, value } = await reader.read();
      if (done) controller.close();
      else controller.enqueue(value);
    },
    cancel: (reason) => reader.cancel(reason),
  });
}
