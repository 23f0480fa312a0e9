import { bodyToSend, storedBody, type WrittenBody } from './bodies.js';
import { describesBytes, type HttpResponse, hasStatus, headerLists } from './response.js';

/** Reads a `Response` of the Fetch standard into the form that can be stored. */
export async function fromResponse(response: Response): Promise<HttpResponse> {
  return withBody(response, Buffer.from(await response.arrayBuffer()));
}

/** The same, for a response whose body has been read. */
export function withBody(response: Response, bytes: Buffer): HttpResponse {
  const headers: Record<string, string> = {};
  const cookies: string[] = [];
  for (const [name, value] of response.headers) {
    if (name === 'set-cookie') cookies.push(value);
    // `fetch` has decoded a body that came over the network.
    else if (!(describesBytes(name) && response.url)) headers[name] = value;
  }
  return {
    statusCode: response.status,
    headers,
    ...(cookies.length > 0 && { cookies }),
    ...storedBody(bytes),
  };
}

export function toResponse(answer: unknown, written?: WrittenBody): Response {
  if (!hasStatus(answer)) return Response.json(answer ?? null);
  const lists = headerLists(answer);
  const init = { status: Number(answer.statusCode), headers: headersInit(lists) };
  if (!answer.body) return new Response(null, init);
  const body = bodyToSend(answer, written);
  // Given text and no type, a `Response` would call it `text/plain`.
  const hasType = lists.some(([name]) => name.toLowerCase() === 'content-type');
  const sent = typeof body === 'string' && !hasType ? Buffer.from(body) : body;
  return new Response(sent as string | Buffer<ArrayBuffer>, init);
}

/** A server may send a plain object as it is, but only a list can repeat a name. */
function headersInit(lists: [string, string[]][]): Record<string, string> | [string, string][] {
  const pairs: [string, string][] = [];
  for (const [name, values] of lists) for (const value of values) pairs.push([name, value]);
  return pairs.length > lists.length ? pairs : Object.fromEntries(pairs);
}
