import type { ParsedUrlQuery } from 'node:querystring';
import { isUtf8 } from '../core/builtins.js';
import { TextBuilder } from '../core/text-builder.js';

const [PERCENT, PLUS, SPACE] = [0x25, 0x2b, 0x20];

/**
 * Reads a query string or a form into the shape that Middy's form parser gives. Node's parsers
 * need over twenty times the text's size in memory when it has many spaces.
 */
export function parseFields(text: string): ParsedUrlQuery {
  const fields: ParsedUrlQuery = Object.create(null);
  for (const [field] of text.matchAll(/[^&]+/g)) {
    const equals = field.indexOf('=');
    const name = decode(equals < 0 ? field : field.slice(0, equals), true);
    const value = equals < 0 ? '' : decode(field.slice(equals + 1), true);
    const earlier = fields[name];
    if (Array.isArray(earlier)) earlier.push(value);
    else fields[name] = earlier === undefined ? value : [earlier, value];
  }
  return fields;
}

export function percentDecode(text: string): string {
  return decode(text, false);
}

/**
 * The usual decoders turn all bytes that are not UTF-8 into one character, so `%E9` would equal
 * `%E8`. Here their whole run of escapes stays in hex, between lone surrogates, which decoded text
 * cannot hold.
 */
function decode(text: string, plusIsSpace: boolean): string {
  if (!text.includes('%') && !(plusIsSpace && text.includes('+'))) return text;
  const decoded = new TextBuilder();
  const run = Buffer.allocUnsafe(text.length);
  let copiedUpTo = 0;
  for (let start = 0; start < text.length; start++) {
    let length = 0;
    let end = start;
    for (
      let byte = byteAt(text, end, plusIsSpace);
      byte >= 0;
      byte = byteAt(text, end, plusIsSpace)
    ) {
      run[length++] = byte;
      end += text.charCodeAt(end) === PLUS ? 1 : 3;
    }
    if (length === 0) continue;
    const bytes = run.subarray(0, length);
    decoded.add(text.slice(copiedUpTo, start));
    decoded.add(isUtf8(bytes) ? bytes.toString() : `\udc00${bytes.toString('hex')}\udc00`);
    copiedUpTo = start = end;
  }
  decoded.add(text.slice(copiedUpTo));
  return decoded.finish();
}

/** The byte that the escape at this position stands for, or -1 if there is none. */
function byteAt(text: string, position: number, plusIsSpace: boolean): number {
  const code = text.charCodeAt(position);
  if (code !== PERCENT) return code === PLUS && plusIsSpace ? SPACE : -1;
  const digits = text.slice(position + 1, position + 3);
  return /^[\da-f]{2}$/i.test(digits) ? Number.parseInt(digits, 16) : -1;
}
