import { isNumber, splitNumber } from 'lossless-json';
import { TextBuilder } from './text-builder.js';

/** A number that no double stands for. */
export class ExactNumber {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }
}

/**
 * A double keeps 15 digits for certain, and exponents below 100 are always in range. Written with
 * `{16,}`, the pattern overflows V8's stack on millions of digits. The closing delimiter keeps
 * a digest such as `sha256:37e1478a` from passing for a number.
 */
const LONG_NUMBERS =
  /[:,[\s](-?(?:[\d.]{16}[\d.]*|[\d.]+(?=e[+-]?\d{3}))(?:e[+-]?\d+)?)(?=[,\]}\s]|$)/gi;

/**
 * A space goes here: in place of a byte order mark, or as the delimiter of a number that starts the
 * text. With `^` as one of its delimiters, `LONG_NUMBERS` would take three times as long.
 */
const MARK_OR_BARE_NUMBER = /^(?:\ufeff|(?=[-\d]))/;

/** The stand-ins are its multiples. Only a long number can be as large. */
const STAND_IN_UNIT = 1e200;

const parsedDocuments = new WeakSet<object>();

/**
 * Parses JSON text for `fingerprint` without rounding its numbers. Text that is not JSON gives
 * `undefined`.
 *
 * Parsers that keep every digit take many times the time and memory of `JSON.parse`. So each number
 * that it would round is swapped for a stand-in first, and swapped back afterwards.
 */
export function parseExactly(text: string): unknown {
  const { json, numbers } = withStandIns(text.replace(MARK_OR_BARE_NUMBER, ' '));
  let holder: unknown[];
  try {
    holder = [JSON.parse(json)];
  } catch {
    return undefined;
  }
  if (numbers.length > 0) restoreNumbers(holder, numbers);
  const [value] = holder;
  if (typeof value === 'object' && value !== null) parsedDocuments.add(value);
  return value;
}

/** Whether `parseExactly` made this object, which then holds nothing that JSON cannot. */
export function wasParsed(value: object): boolean {
  return parsedDocuments.has(value);
}

export function parseNumber(text: string): number | ExactNumber {
  const double = Number(text);
  const shortest = String(double);
  if (shortest === text) return double;
  const exact = scientific(text);
  return Number.isFinite(double) && exact === scientific(shortest)
    ? double
    : new ExactNumber(exact);
}

function scientific(text: string): string {
  const { sign, digits, exponent } = splitNumber(text);
  // Unlike a template, `join` makes one flat string, in a third of the memory.
  return Math.abs(exponent) < 1e15 ? [sign, digits, 'e', exponent].join('') : text;
}

/** One number takes the place of another, so the text is JSON afterwards only if it was before. */
function withStandIns(json: string): { json: string; numbers: (number | ExactNumber)[] } {
  const numbers: (number | ExactNumber)[] = [];
  const rewritten = new TextBuilder();
  const isInString = stringTracker(json);
  let copiedUpTo = 0;
  for (const { 0: match, 1: digits = '', index } of json.matchAll(LONG_NUMBERS)) {
    if (!isNumber(digits)) continue;
    const number = parseNumber(digits);
    if (typeof number === 'number' && number < STAND_IN_UNIT) continue;
    const start = index + match.length - digits.length;
    if (isInString(start)) continue;
    numbers.push(number);
    rewritten.add(json.slice(copiedUpTo, start));
    rewritten.add(`${numbers.length}e200`);
    copiedUpTo = start + digits.length;
  }
  if (numbers.length === 0) return { json, numbers };
  rewritten.add(json.slice(copiedUpTo));
  return { json: rewritten.finish(), numbers };
}

/** Tells whether a position lies inside a string. It must be asked in ascending order. */
function stringTracker(json: string): (position: number) => boolean {
  let inString = false;
  let quote = json.indexOf('"');
  return (position) => {
    for (; quote !== -1 && quote < position; quote = json.indexOf('"', quote + 1)) {
      let backslashes = 0;
      while (json[quote - backslashes - 1] === '\\') backslashes++;
      if (backslashes % 2 === 0) inString = !inString;
    }
    return inString;
  };
}

/** It does not recurse, since the depth has not been checked yet. */
function restoreNumbers(root: object, numbers: readonly (number | ExactNumber)[]): void {
  const containers = [root];
  let missing = numbers.length;
  for (let next = containers.pop(); next && missing > 0; next = containers.pop()) {
    const members = next as Record<string | number, unknown>;
    for (const key of Array.isArray(next) ? next.keys() : Object.keys(next)) {
      const member = members[key];
      if (typeof member === 'object' && member !== null) containers.push(member);
      if (typeof member !== 'number' || member < STAND_IN_UNIT) continue;
      members[key] = numbers[Math.round(member / STAND_IN_UNIT) - 1];
      missing--;
    }
  }
}
