import { hash } from './builtins.js';
import { invalidInput } from './errors.js';
import { loggable, sentence } from './sentence.js';

/** 128 bits in 32 hex digits fit the shortest reference field in common use (35 characters). */
const ID_LENGTH = 32;

/** JSON keeps the parts apart and escapes lone surrogates, so no two lists share an encoding. */
function digest(...parts: string[]): string {
  return hash('sha256', JSON.stringify(parts)).slice(0, ID_LENGTH);
}

export function operationId(name: string, scope: unknown, key: unknown): string {
  return digest('semel', name, identifier('scope', scope), identifier('key', key));
}

/** The id of a step, a compensation or a message. It is the same on every attempt. */
export function derivedId(
  id: string,
  kind: 'step' | 'compensation' | 'message',
  name: string,
): string {
  return digest(id, kind, name);
}

/** Salted with the id, so the table does not show which records share a caller. */
export function scopeDigest(id: string, scope: unknown): string {
  return digest(id, 'scope', identifier('scope', scope));
}

/** A short digest of facts that are only ever compared within one record. */
export function factsDigest(id: string, factsFingerprint: string): string {
  return digest(id, 'facts', factsFingerprint).slice(0, ID_LENGTH / 2);
}

const WHOLE_ACCIDENT = /^\s*(?:null|NaN|None|\{\})\s*$/;
const PART_ACCIDENT = /undefined$|^undefined[:#|/]|[-_:#|]undefined[:#|]|\[object \w+\]/;

/**
 * What a template string makes of a missing value. Unrelated requests would share it. Text that was
 * built as JSON is exempt: it writes no `undefined` of its own, and may quote any file name.
 */
export function isAccident(value: unknown): boolean {
  if (typeof value !== 'string' || /^(?:\[[["]|\{")/.test(value)) return false;
  return WHOLE_ACCIDENT.test(value) || PART_ACCIDENT.test(value);
}

export function isOperationId(text: unknown): text is string {
  return typeof text === 'string' && /^[0-9a-f]{32}$/.test(text);
}

/** Numeric ids are common in messages: 42 and "42" are one key. */
function identifier(what: 'scope' | 'key', value: unknown): string {
  if (typeof value === 'string' && value.trim() !== '') return value;
  if (Number.isSafeInteger(value) || typeof value === 'bigint') return String(value);
  const found =
    typeof value === 'string'
      ? 'empty'
      : typeof value === 'number'
        ? 'a number that has lost digits or is not whole'
        : value == null
          ? 'missing'
          : `of type ${typeof value}`;
  throw invalidInput(
    sentence`The ${loggable(what)} is ${loggable(found)}. It must be a non-empty string or a safe integer.`,
  );
}
