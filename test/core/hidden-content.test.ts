import { runInNewContext } from 'node:vm';
import { expect, it } from 'vitest';
import { hasPrivateFields, hiddenContentOf } from '../../src/core/hidden-content.js';

const hiddenIn = (value) => hiddenContentOf(value, Object.keys(value));
const withMember = (key, value) => Object.defineProperty({ id: 1 }, key, { value });
/** Made from text, so that no compiler rewrites the class. */
const instanceOf = (body) => runInNewContext(`new (class { id = 1; ${body} })()`);

it.each([
  ['a plain object', () => ({ id: 1 })],
  ['an object without a prototype', () => Object.create(null)],
  ['an object from another realm', () => runInNewContext('({ id: 1 })')],
  ['an instance with methods', () => instanceOf('total() { return this.id; }')],
  ['a method that a library attached', () => withMember(Symbol('inspect'), () => '')],
  ['a method that mentions a colour', () => instanceOf('colour() { return "#fff .#1"; }')],
])('nothing is hidden in %s', (_, make) => {
  expect(hiddenIn(make())).toBeUndefined();
});

it('a member that is not enumerable is found', () => {
  expect(hiddenIn(withMember('amount', 5))).toBe('a non-enumerable member');
  expect(hiddenIn({ id: 1, [Symbol('amount')]: 5 })).toBe('a member keyed by a symbol');
});

it('a getter or a value is found, however far up it is inherited', () => {
  const inherited = 'a getter or an inherited member';
  expect(hiddenIn(instanceOf('get amount() { return 5; }'))).toBe(inherited);
  expect(hiddenIn(Object.create(Object.create({ amount: 5 })))).toBe(inherited);
});

it.each([
  ['as written', '#amount = 5; total() { return this.#amount; }'],
  ['with a leading underscore', '#_amount = 5; total() { return this.#_amount; }'],
  ['with a capital', '#Z = 5; total() { return this.#Z; }'],
  ['with an accent', '#école = 5; total() { return this.#école; }'],
  ['with a letter of two code units', '#𠮷 = 5; total() { return this.#𠮷; }'],
  ['by TypeScript', 'total() { return __classPrivateFieldGet(this, _amount); }'],
  ['by esbuild', 'total() { return __privateGet(this, _amount); }'],
])('a private field is found, %s', (_, body) => {
  expect(hiddenIn(instanceOf(body))).toBe('private fields');
});

it('every instance of a class gets the same finding', () => {
  const prototype = { amount: 5 };
  expect(hiddenIn(Object.create(prototype))).toBeDefined();
  expect(hiddenIn(Object.create(prototype))).toBeDefined();
});

it.each([
  ['class { #total = 1; total() { return this.#total; } }', true],
  ['class extends (class { #total = 1; total() { return this.#total; } }) {}', true],
  ['class extends (class { total = 1; }) {}', false],
])('whether %s has private fields is %s, also when asked again', (source, expected) => {
  const { prototype } = runInNewContext(`(${source})`);
  expect([hasPrivateFields(prototype), hasPrivateFields(prototype)]).toEqual([expected, expected]);
});
