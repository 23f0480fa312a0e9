import { createHash } from 'node:crypto';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import {
  derivedId,
  factsDigest,
  isAccident,
  isOperationId,
  operationId,
  scopeDigest,
} from '../../src/core/identity.js';

const check = (property) => fc.assert(property, { seed: 2027, numRuns: 300 });
const sha256 = (value) => createHash('sha256').update(value).digest('hex');
const awkward = fc.constantFrom(...'a#:|,"\\\n\0é', '","', '\ud800', '\udc00', '\ufffd');
const text = fc.string({ unit: awkward, minLength: 1 }).filter((value) => value.trim() !== '');

it('an id is the first 32 hex digits of the SHA-256 of the documented text', () => {
  const digest = sha256('["semel","pay","tenant","key"]');
  expect(operationId('pay', 'tenant', 'key')).toBe(digest.slice(0, 32));
});

it('the digests that records keep are salted with the id, and do not change', () => {
  expect(scopeDigest('id', 7)).toBe(sha256('["id","scope","7"]').slice(0, 32));
  expect(factsDigest('id', 'path')).toBe(sha256('["id","facts","path"]').slice(0, 16));
  expect(() => scopeDigest('id', '')).toThrow('The scope is empty');
});

it('every way of cutting one text into name, scope and key gives its own id', () => {
  check(
    fc.property(
      fc.array(text, { minLength: 4, maxLength: 7 }),
      fc.constantFrom('', '#', '","'),
      (parts, glue) => {
        const ids = [];
        for (let i = 1; i < parts.length - 1; i++) {
          for (let j = i + 1; j < parts.length; j++) {
            const cuts = [parts.slice(0, i), parts.slice(i, j), parts.slice(j)];
            ids.push(operationId(...cuts.map((cut) => cut.join(glue))));
          }
        }
        expect(new Set(ids).size).toBe(ids.length);
      },
    ),
  );
});

it('two keys share an id only if they are equal', () => {
  const short = fc.string({ unit: awkward, maxLength: 2 }).map((value) => `k${value}`);
  check(
    fc.property(short, short, (a, b) => {
      expect(operationId('pay', 's', a) === operationId('pay', 's', b)).toBe(a === b);
    }),
  );
});

it('keys that UTF-8 would make equal stay apart', () => {
  const ids = ['\ud800', '\udc00', '\ufffd'].map((key) => operationId('pay', 's', key));
  expect(new Set(ids).size).toBe(3);
});

it('a whole number is the same key as its digits', () => {
  check(
    fc.property(fc.oneof(fc.maxSafeInteger(), fc.bigInt()), (key) => {
      expect(operationId('pay', 's', key)).toBe(operationId('pay', 's', String(key)));
    }),
  );
});

it('any value gives an id or a typed error', () => {
  const anything = fc.anything({
    withBigInt: true,
    withNullPrototype: true,
    withBoxedValues: true,
  });
  check(
    fc.property(anything, (key) => {
      try {
        return isOperationId(operationId('pay', 's', key));
      } catch (error) {
        return error.code === 'SEMEL_INVALID_INPUT';
      }
    }),
  );
});

it.each([
  [undefined, 'missing'],
  [null, 'missing'],
  ['', 'empty'],
  [' \t\n', 'empty'],
  [2 ** 53, 'a number that has lost digits'],
  [1.5, 'a number that has lost digits or is not whole'],
  [Number.NaN, 'a number'],
  [{ id: 1 }, 'of type object'],
  [true, 'of type boolean'],
])('%j is refused as a key and as a scope', (value, cause) => {
  expect(() => operationId('pay', 's', value)).toThrow(`The key is ${cause}`);
  expect(() => operationId('pay', value, 'k')).toThrow(`The scope is ${cause}`);
});

it('derived ids and the scope digest differ by kind and by operation', () => {
  check(
    fc.property(text, (name) => {
      const ids = ['a', 'b'].flatMap((key) => {
        const id = operationId('pay', name, key);
        const derived = ['step', 'compensation', 'message'].map((kind) =>
          derivedId(id, kind, name),
        );
        return [id, scopeDigest(id, name), ...derived];
      });
      expect(new Set(ids).size).toBe(10);
      expect(ids.every(isOperationId)).toBe(true);
    }),
  );
});

it('only 32 lower-case hex digits are an id', () => {
  const id = 'ab'.repeat(16);
  const others = [id.slice(1), `${id}0`, `x${id}`, id.toUpperCase(), [id]];
  expect([id, ...others].filter(isOperationId)).toEqual([id]);
});

it.each([
  'undefined',
  'null',
  ' NaN ',
  'None',
  '[object Object]',
  '{}',
  'orderundefined',
  'undefined/7',
  'a:undefined:b',
  'order-undefined:7',
  'a/[object Promise]/b',
  'undefined:{"id":7}',
])('%j is what a template makes of a missing value', (value) => {
  expect(isAccident(value)).toBe(true);
});

it.each([
  ['order-7'],
  ['annull'],
  ['nullable'],
  ['status-null'],
  ['an-undefinedness-1'],
  ['1-isundefined-1'],
  ['isundefined:1'],
  ['["files","undefined/a undefined b"]'],
  ['[["a undefined b"]]'],
  ['{"name":"a undefined b"}'],
  [undefined],
])('%j is no accident', (value) => {
  expect(isAccident(value)).toBe(false);
});
