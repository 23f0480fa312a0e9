import type { Hash } from 'node:crypto';
import { createHash, hash } from './builtins.js';
import { invalidInput } from './errors.js';
import { ExactNumber, parseNumber, wasParsed } from './exact-json.js';
import { hiddenContentOf } from './hidden-content.js';
import { asSentence, type Sentence, sentence } from './sentence.js';

/** Far deeper than real documents, and far from the stack's limit. It also ends cycles. */
export const MAX_DEPTH = 128;

/** Starts the strings that stand for what JSON cannot hold. A user's string gets a second one. */
const TAG = '\0';
/** So much text is gathered for each call of the hash. */
const CHUNK_LENGTH = 16_384;
// biome-ignore lint/suspicious/noControlCharactersInRegex: these are what JSON escapes
const NEEDS_ESCAPE = /[\0-\x1f"\\\ud800-\udfff]/;

/**
 * A SHA-256 of the payload's canonical JSON: sorted keys and no spaces. Records keep it for weeks,
 * so any change to that text would turn the retries that span a deploy into mismatches.
 */
export function fingerprint(payload: unknown): string {
  return new JsonHasher().digest(payload, 0);
}

/** The rows of a list mostly have the same keys, which need to be sorted and quoted only once. */
interface Layout {
  readonly unsorted: readonly string[];
  readonly keys: readonly string[];
  /** Made when the layout comes a second time. */
  labels?: readonly string[];
}

/** Hashes the text as it is made. Built whole, it can take twenty times the payload's size. */
class JsonHasher {
  #pending = '';
  #hash: Hash | undefined;
  /** That of the latest object at each depth. */
  readonly #layouts: Layout[] = [];

  digest(value: unknown, depth: number): string {
    if (!this.#value('', value, depth, false)) this.#write('null');
    return this.#hash
      ? this.#hash.update(this.#pending).digest('base64url')
      : hash('sha256', this.#pending, 'base64url');
  }

  #write(text: string): true {
    this.#pending += text;
    if (this.#pending.length < CHUNK_LENGTH) return true;
    this.#hash = (this.#hash ?? createHash('sha256')).update(this.#pending);
    this.#pending = '';
    return true;
  }

  /**
   * Writes `prefix` and the value, or nothing for `undefined`, and says which. Inside a document
   * that is `parsed` from text, nothing can be hidden, which saves looking.
   */
  #value(prefix: string, value: unknown, depth: number, parsed: boolean): boolean {
    switch (typeof value) {
      case 'string':
        return this.#write(prefix + quoted(value.startsWith(TAG) ? TAG + value : value));
      case 'number':
        return this.#write(prefix + (Number.isFinite(value) ? value : tagged(`number ${value}`)));
      case 'boolean':
        return this.#write(prefix + value);
      case 'undefined':
        return false;
      case 'bigint':
        return this.#value(prefix, parseNumber(String(value)), depth, parsed);
      case 'object':
        if (value === null) return this.#write(`${prefix}null`);
        return this.#object(prefix, value, depth, parsed || wasParsed(value));
      default:
        throw incomparable(`a ${typeof value}`);
    }
  }

  #object(prefix: string, value: object, depth: number, parsed: boolean): boolean {
    if (value instanceof ExactNumber) return this.#write(prefix + tagged(`number ${value.text}`));
    // One level is spare, for the object in which an adapter wraps a body.
    if (depth > MAX_DEPTH)
      throw invalidInput(`The payload is nested more than ${MAX_DEPTH} levels deep.`);
    if (hasToJson(value)) return this.#instance(prefix, value, depth);
    if (Array.isArray(value)) return this.#items(prefix, value, depth, parsed);
    return parsed || Object.getPrototypeOf(value) === Object.prototype
      ? this.#members(prefix, value, depth, parsed)
      : this.#instance(prefix, value, depth);
  }

  #items(prefix: string, items: readonly unknown[], depth: number, parsed: boolean): true {
    if (!parsed && Object.values(items).length > items.length)
      throw incomparable('an array with named members');
    this.#write(`${prefix}[`);
    for (let index = 0; index < items.length; index++) {
      const comma = index === 0 ? '' : ',';
      if (!this.#value(comma, items[index], depth + 1, parsed)) this.#write(`${comma}null`);
    }
    return this.#write(']');
  }

  #members(prefix: string, value: object, depth: number, parsed: boolean): true {
    const { keys, labels } = this.#layoutOf(Object.keys(value), depth);
    const hidden = parsed ? undefined : hiddenContentOf(value, keys);
    if (hidden) throw incomparable(`${describe(value)} with ${hidden}`);
    this.#write(`${prefix}{`);
    let comma = '';
    let index = 0;
    for (const key of keys) {
      const label = labels?.[index++] ?? labelOf(key);
      const member = (value as Record<string, unknown>)[key];
      if (typeof member === 'function') throw incomparable(sentence`the function ${quoted(key)}`);
      if (this.#value(comma + label, member, depth + 1, parsed)) comma = ',';
    }
    return this.#write('}');
  }

  #layoutOf(unsorted: readonly string[], depth: number): Layout {
    const latest = this.#layouts[depth];
    if (latest && areSame(latest.unsorted, unsorted)) {
      latest.labels ??= latest.keys.map(labelOf);
      return latest;
    }
    this.#layouts[depth] = { unsorted, keys: unsorted.toSorted() };
    return this.#layouts[depth];
  }

  #instance(prefix: string, value: object, depth: number): boolean {
    if (value instanceof ArrayBuffer) return this.#instance(prefix, new Uint8Array(value), depth);
    if (ArrayBuffer.isView(value)) {
      const bytes = new Uint8Array(value.buffer, value.byteOffset, value.byteLength);
      return this.#write(prefix + tagged(`bytes ${hash('sha256', bytes)}`));
    }
    if (value instanceof Map || value instanceof Set) {
      const digests = [...value].map((entry) => new JsonHasher().digest(entry, depth + 1));
      this.#items(
        `${prefix}[${tagged(value instanceof Map ? 'map' : 'set')},`,
        digests.sort(),
        depth,
        true,
      );
      return this.#write(']');
    }
    if (value instanceof URLSearchParams) {
      this.#items(`${prefix}[${tagged('query')},`, [...value], depth, true);
      return this.#write(']');
    }
    // Its JSON is `null`, whatever text it was made from.
    if (value instanceof Date && Number.isNaN(value.getTime()))
      throw incomparable('an invalid Date');
    if (hasToJson(value)) return this.#value(prefix, value.toJSON(), depth + 1, false);
    const isOrdinary = Object.prototype.toString.call(value) === '[object Object]';
    if (isOrdinary && (classNameOf(value) === 'Object' || Object.keys(value).length > 0))
      return this.#members(prefix, value, depth, false);
    throw incomparable(describe(value));
  }
}

function areSame(keys: readonly string[], others: readonly string[]): boolean {
  return keys.length === others.length && keys.every((key, index) => key === others[index]);
}

function labelOf(key: string): string {
  return `${quoted(key)}:`;
}

/** Most strings need no escapes, and the test costs less than the call. */
function quoted(text: string): string {
  return NEEDS_ESCAPE.test(text) ? JSON.stringify(text) : `"${text}"`;
}

function tagged(text: string): string {
  return JSON.stringify(TAG + text);
}

function hasToJson(value: object): value is { toJSON(): unknown } {
  return typeof (value as { toJSON?: unknown }).toJSON === 'function';
}

function classNameOf(value: object): string {
  return Object.getPrototypeOf(value)?.constructor?.name ?? 'Object';
}

function describe(value: object): string {
  const name = classNameOf(value) || 'Object';
  return `${/^[AEIO]/i.test(name) ? 'an' : 'a'} ${name}`;
}

/** A plain string names only types, and so is fit for the log. */
function incomparable(what: string | Sentence): Error {
  return invalidInput(
    sentence`The payload holds ${asSentence(what)}, whose content cannot be compared. Pass plain data, or add a toJSON.`,
  );
}
