import { createHash } from 'node:crypto';
import { runInNewContext } from 'node:vm';
import { expect, it } from 'vitest';
import { parseExactly } from '../../src/core/exact-json.js';
import { fingerprint, MAX_DEPTH } from '../../src/core/fingerprint.js';

const sha256 = (text, encoding = 'base64url') => createHash('sha256').update(text).digest(encoding);
const tagged = (text) => `"\\u0000${text}"`;
const digests = (...texts) => JSON.stringify(texts.map((text) => sha256(text)).sort()).slice(1, -1);
const bytes = tagged(`bytes ${sha256('hi', 'hex')}`);

function nested(levels, wrap) {
  let value = 1;
  for (let level = 0; level < levels; level++) value = wrap(value);
  return value;
}

class Order {
  id = 1;
}

// Records keep fingerprints for weeks, so these texts must never change.
it.each([
  ['nothing', undefined, 'null'],
  ['null', null, 'null'],
  ['an object, with sorted keys', { b: [1, true], a: null }, '{"a":null,"b":[1,true]}'],
  ['empty containers', [{}, []], '[{},[]]'],
  ['undefined members', { a: undefined, b: 1, c: undefined, d: 2 }, '{"b":1,"d":2}'],
  [
    'rows whose keys repeat, and then differ in order, name or number',
    [
      { b: 1, a: 2 },
      { b: 3, a: undefined },
      { b: 4, a: 5 },
      { a: 6, b: 7 },
      { a: 8, c: 9 },
      { a: 0, c: 1, d: 2 },
      { a: 3 },
    ],
    '[{"a":2,"b":1},{"b":3},{"a":5,"b":4},{"a":6,"b":7},{"a":8,"c":9},{"a":0,"c":1,"d":2},{"a":3}]',
  ],
  ['undefined items', [undefined, 1, undefined], '[null,1,null]'],
  ['holes', Array(2), '[null,null]'],
  ['text that needs escapes', ['"', '\\', '\n', '\ud800'], '["\\"","\\\\","\\n","\\ud800"]'],
  ['a key that needs escapes', { 'a"': 'é' }, '{"a\\"":"é"}'],
  ['text that starts like a tag', ['\0a', 'a\0'], '["\\u0000\\u0000a","a\\u0000"]'],
  ['a number that JSON lacks', [Number.NaN], `[${tagged('number NaN')}]`],
  ['a small bigint', [7n], '[7]'],
  ['a large bigint', [2n ** 53n + 1n], `[${tagged('number 9007199254740993e15')}]`],
  ['a Buffer', [Buffer.from('hi')], `[${bytes}]`],
  ['a view of some bytes', [new TextEncoder().encode('ship').subarray(1, 3)], `[${bytes}]`],
  ['an ArrayBuffer', [new TextEncoder().encode('hi').buffer], `[${bytes}]`],
  ['a Set', [new Set([1, 2])], `[[${tagged('set')},[${digests('1', '2')}]]]`],
  ['that Set in another order', [new Set([2, 1])], `[[${tagged('set')},[${digests('1', '2')}]]]`],
  ['a Map', [new Map([['a', 1]])], `[[${tagged('map')},[${digests('["a",1]')}]]]`],
  ['a query', [new URLSearchParams('b=1&a=2')], `[[${tagged('query')},[["b","1"],["a","2"]]]]`],
  ['a Date', [new Date(0)], '["1970-01-01T00:00:00.000Z"]'],
  ['an object with toJSON', { a: { id: 1, toJSON: () => 2 } }, '{"a":2}'],
  ['an array with toJSON', Object.assign([1], { toJSON: () => 2 }), '2'],
  ['a toJSON that gives nothing', { a: { toJSON() {} }, b: 1 }, '{"b":1}'],
  ['data under the name toJSON', { toJSON: 1 }, '{"toJSON":1}'],
  ['an instance', new Order(), '{"id":1}'],
  ['an empty object without a prototype', Object.create(null), '{}'],
  ['an object on a bare prototype', Object.create(Object.create(null)), '{}'],
  ['an empty object from another realm', runInNewContext('({})'), '{}'],
])('the fingerprint of %s is the SHA-256 of its canonical text', (_, payload, text) => {
  expect(fingerprint(payload)).toBe(sha256(text));
});

it('a payload of many chunks has the digest of its whole text', () => {
  const payload = Array.from({ length: 5 }, (_, index) => String(index).repeat(17_000));
  expect(fingerprint(payload)).toBe(sha256(JSON.stringify(payload)));
});

it('a body has the same fingerprint as text and as a value', () => {
  const parsed = parseExactly('{ "b": [1e2, {"c": 9007199254740993}], "a": "\\u0061" }');
  expect(fingerprint(parsed)).toBe(fingerprint({ a: 'a', b: [100, { c: 9007199254740993n }] }));
});

it.each([
  ['a symbol', Symbol('id')],
  ['a function', [() => 1]],
  ['the function "total"', { total: () => 1 }],
  ['a Promise', Promise.resolve(1)],
  ['an Error', Object.assign(new Error('why'), { code: 1 })],
  ['a RegExp', /a/],
  ['an invalid Date', new Date('soon')],
  ['an Empty', new (class Empty {})()],
  ['an iterator', new (class iterator {})()],
  ['an Object', new (class {})()],
  ['an array with named members', Object.assign([1], { total: 1 })],
  ['an Object with a member keyed by a symbol', { [Symbol('id')]: 1 }],
  ['an Order with a member keyed by a symbol', Object.assign(new Order(), { [Symbol('id')]: 1 })],
])(
  'a payload that holds %s is refused, since two of them could not be told apart',
  (what, held) => {
    for (const payload of [[held], new Set([held]), { toJSON: () => [held] }]) {
      expect(() => fingerprint(payload)).toThrow(`The payload holds ${what}, whose content`);
      expect(() => fingerprint(payload)).toThrow(
        expect.objectContaining({ code: 'SEMEL_INVALID_INPUT' }),
      );
    }
  },
);

it.each([
  ['arrays', (value) => [value]],
  ['objects', (value) => ({ value })],
  ['sets', (value) => new Set([value])],
  ['toJSON', (value) => ({ toJSON: () => value })],
])('%s may nest to the limit, inside one wrapper, and no deeper', (_, wrap) => {
  expect(fingerprint({ body: nested(MAX_DEPTH, wrap) })).toMatch(/^[\w-]{43}$/);
  expect(() => fingerprint({ body: nested(MAX_DEPTH + 1, wrap) })).toThrow('more than 128 levels');
});

it('a cycle is refused', () => {
  const payload = {};
  payload.self = payload;
  expect(() => fingerprint(payload)).toThrow('nested');
});
