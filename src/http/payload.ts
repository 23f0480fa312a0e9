import { isUtf8 } from '../core/builtins.js';
import { parseExactly } from '../core/exact-json.js';
import { multipartOf } from './multipart.js';
import type { HttpRequest, Pair } from './request.js';
import { parseFields } from './urlencoded.js';

const FORM = 'application/x-www-form-urlencoded';
/** What `curl -d`, `fetch` and bare clients call JSON when nobody has told them its type. */
const DEFAULT_TYPES = [FORM, 'text/plain', ''];

interface Content {
  readonly payload: object;
}

/** What a request means, without the ways in which it can be spelled. */
export function contentOf(request: HttpRequest): Content | Promise<Content> {
  const beside = (body: object): Content => ({ payload: { ...targetOf(request), ...body } });
  const body = bodyOf(request);
  return body instanceof Promise ? body.then(beside) : beside(body);
}

/** What a request acts on, whatever its body says. */
export function targetOf({ method, path, query }: HttpRequest): object {
  return { method, path: normalPath(path), query: byName(query) };
}

/** RFC 3986: `%7e`, `%7E` and `~` are one character, but `%2F` is not `/`. */
function normalPath(path: string): string {
  return path.replace(/%[\da-f]{2}/gi, (escaped) => {
    const character = String.fromCharCode(Number.parseInt(escaped.slice(1), 16));
    return /[\w.~-]/.test(character) ? character : escaped.toUpperCase();
  });
}

/** The sort is stable, so repeated fields keep their order. */
function byName(pairs: readonly Pair[]): Pair[] {
  return pairs.toSorted(([a], [b]) => Number(a > b) - Number(a < b));
}

function bodyOf(request: HttpRequest): object | Promise<object> {
  const contentType = request.header('content-type')[0] ?? '';
  const mediaType = contentType
    .replace(/[;,].*/s, '')
    .trim()
    .toLowerCase();
  const body = decoded(request);
  if (body === undefined || body === null || body === '') return {};
  if (typeof body !== 'string' && !Buffer.isBuffer(body))
    return mediaType === FORM ? { form: body } : { json: body };

  if (mediaType.startsWith('multipart/')) return multipartOf(Buffer.from(body), contentType);
  if (typeof body !== 'string' && !isUtf8(body)) return { bytes: body };
  const text = body.toString();
  const mayBeJson =
    /[/+]json$/.test(mediaType) || (DEFAULT_TYPES.includes(mediaType) && /^\s*[[{]/.test(text));
  const json = mayBeJson ? parseExactly(text) : undefined;
  if (json !== undefined) return { json };
  // Broken JSON is no form: its `&` and `+` would be read as syntax.
  return mediaType === FORM && !mayBeJson ? { form: parseFields(text) } : { text };
}

function decoded({ body, isBase64 }: HttpRequest): unknown {
  if (!isBase64 || typeof body !== 'string' || body === '') return body;
  const bytes = Buffer.from(body, 'base64');
  // A middleware may have decoded the body and left the flag. Decoding again would drop characters.
  return bytes.toString('base64') === body ? bytes : body;
}
