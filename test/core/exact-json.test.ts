import { expect, it } from 'vitest';
import { ExactNumber, parseExactly, parseNumber, wasParsed } from '../../src/core/exact-json.js';

/** One more than 2^53, which a double rounds down. */
const LONG = '9007199254740993';
const long = () => new ExactNumber('9007199254740993e15');

it.each(['{"a":[1,2.5,-0.1,true,null],"b":{}}', '"text"', '7', 'null', '[]'])(
  '%s is read as JSON.parse reads it',
  (text) => {
    expect(parseExactly(text)).toEqual(JSON.parse(text));
  },
);

it('a byte-order mark is skipped', () => {
  expect(parseExactly('\ufeff{"a":1}')).toEqual({ a: 1 });
  expect(parseExactly(`\ufeff${LONG}`)).toEqual(long());
});

it.each(['', '{"a":', `[${LONG}`, `[0${LONG}]`, `[${LONG}.]`, `[1.2.${LONG}]`, `[${LONG}e]`])(
  '%j is not JSON, and gives undefined',
  (text) => {
    expect(parseExactly(text)).toBeUndefined();
  },
);

it.each([
  ['100', 100],
  ['1e2', 100],
  ['100.000000000000000000', 100],
  ['9007199254740992', 2 ** 53],
  ['1e200', 1e200],
  ['3e300', 3e300],
  ['-3e300', -3e300],
  ['1e-300', 1e-300],
])('%s is a plain number, since a double stands for it', (text, number) => {
  expect(parseNumber(text)).toBe(number);
  expect(parseExactly(`[${LONG},${text}]`)).toEqual([long(), number]);
});

// These texts are part of stored fingerprints.
it.each([
  [LONG, '9007199254740993e15'],
  [`-${LONG}`, '-9007199254740993e15'],
  [`${LONG}.000`, '9007199254740993e15'],
  ['9.007199254740993E+15', '9007199254740993e15'],
  ['0.10000000000000000001', '10000000000000000001e-1'],
  ['1e400', '1e400'],
  ['12.5e+400', '125e401'],
  ['1E-400', '1e-400'],
  ['10e999999999999998', '1e999999999999999'],
  ['10e999999999999999', '10e999999999999999'],
  ['10e-99999999999999999999', '10e-99999999999999999999'],
])('%s keeps its exact value, as %s', (text, exact) => {
  expect(parseExactly(text)).toStrictEqual(new ExactNumber(exact));
  expect(parseExactly(text).text).toBe(exact);
});

it('a long number is kept wherever it stands', () => {
  const text = `{"a":${LONG},"b":[${LONG},null,${LONG}],"c":{"d":\n${LONG}\t},"e":{"f":${LONG}},"g":null}`;
  const number = long();
  expect(parseExactly(text)).toEqual({
    a: number,
    b: [number, null, number],
    c: { d: number },
    e: { f: number },
    g: null,
  });
});

it('each of many long numbers returns to its own place', () => {
  const texts = Array.from({ length: 600 }, (_, index) => `${index + 1}1e400`);
  expect(parseExactly(`[${texts}]`)).toEqual(texts.map(parseNumber));
});

it('what only looks like a large number is left alone', () => {
  const text = `["1e200",[],true,1e199,${LONG}]`;
  expect(parseExactly(text)).toEqual(['1e200', [], true, 1e199, long()]);
});

it('a repeated key keeps its last value', () => {
  expect(parseExactly(`{"a":1e400,"b":null,"a":${LONG}}`)).toEqual({ a: long(), b: null });
});

it.each([`a ${LONG} b`, `" ${LONG} `, `\\" ${LONG} \\`, '\\', '"', ''])(
  'the string %j is not changed, and hides no number after it',
  (text) => {
    const quoted = JSON.stringify(text);
    expect(parseExactly(quoted)).toBe(text);
    expect(parseExactly(`[${quoted},${LONG},${quoted}]`)).toEqual([text, long(), text]);
  },
);

it('only a document that was parsed here is known to be plain', () => {
  expect(wasParsed(parseExactly('{}'))).toBe(true);
  expect(wasParsed(JSON.parse('{}'))).toBe(false);
});
