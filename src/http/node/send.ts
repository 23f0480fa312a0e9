import type { IncomingHttpHeaders, OutgoingHttpHeaders, ServerResponse } from 'node:http';
import { bodyToSend, type WrittenBody } from '../bodies.js';
import { decodedUnlessAccepted } from '../compression.js';
import { type HttpResponse, hasStatus, headerLists, json } from '../response.js';

/** An answer of the guard, in the terms of node:http. */
export interface Outgoing {
  readonly status: number;
  readonly headers: [name: string, values: string[]][];
  readonly body: string | Buffer;
}

export function outgoing(answer: unknown, written?: WrittenBody): Outgoing {
  const response: HttpResponse = hasStatus(answer) ? answer : json(200, answer ?? null);
  return {
    status: Number(response.statusCode),
    headers: headerLists(response),
    body: bodyToSend(response, written),
  };
}

/** Sets the status and the headers, on top of those that earlier middleware has set. */
export function setHead(raw: ServerResponse, { status, headers }: Outgoing): void {
  raw.statusCode = status;
  for (const [name, values] of headers) {
    const isCookie = name.toLowerCase() === 'set-cookie';
    const all = isCookie ? [...cookiesIn(raw.getHeaders()), ...values] : values;
    raw.setHeader(name, all.length > 1 || isCookie ? all : String(all[0]));
  }
}

/** Sets the length, and gives the bytes to send. Given text, Node would measure it a second time. */
export function measured(raw: ServerResponse, { status, body }: Outgoing): Buffer {
  const bytes = typeof body === 'string' ? Buffer.from(body) : body;
  if (status !== 204 && status !== 304) raw.setHeader('Content-Length', bytes.length);
  return bytes;
}

/** Sends a replay or a problem. */
export async function sendAnswer(
  request: { readonly headers: IncomingHttpHeaders },
  raw: ServerResponse,
  answer: unknown,
): Promise<void> {
  const sent = outgoing(await decodedUnlessAccepted(answer, request.headers['accept-encoding']));
  // A timeout may have answered meanwhile.
  if (raw.headersSent) return;
  setHead(raw, sent);
  raw.end(measured(raw, sent));
}

export function cookiesIn(headers: OutgoingHttpHeaders): string[] {
  const cookies = headers['set-cookie'] ?? [];
  return Array.isArray(cookies) ? [...cookies] : [cookies];
}
