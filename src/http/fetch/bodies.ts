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
export async function readResponse(response: Response): Promise<[HttpResponse, WrittenBody?]> {
  const body = await collect(response.body, MAX_RESPONSE_BYTES);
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
