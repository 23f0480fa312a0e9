// A replay tells Middy from a `before` hook by a stack frame, which builds and tools can change.
import { execFile } from 'node:child_process';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { build } from 'esbuild';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';

const WITHHELD = ['secret 1', 'SEMEL_INVALID_USE', 'SEMEL_INVALID_USE'];
const DECIDED = ['secret 1', 'stranger', 'secret 1'];

describe.each([
  ['a minified bundle', {}],
  ['one without async functions', { supported: { 'async-await': false } }],
])('in %s', (_, options) => {
  let outfile;
  beforeAll(async () => {
    outfile = join(await mkdtemp(join(tmpdir(), 'semel-middy-')), 'handler.mjs');
    await build({
      entryPoints: [join(import.meta.dirname, 'programs/late-sign-in.ts')],
      ...{ outfile, bundle: true, minify: true, sourcemap: true, platform: 'node', format: 'esm' },
      ...options,
    });
  });
  afterAll(() => rm(join(outfile, '..'), { recursive: true }));

  it.each([
    ['nothing else', 'none', [], DECIDED],
    ['source maps', 'none', ['--enable-source-maps'], DECIDED],
    ['a stackTraceLimit of 0', 'no frames', [], DECIDED],
    ['its own prepareStackTrace', 'formatter', [], DECIDED],
    [
      'one that cannot be replaced',
      'locked formatter',
      [],
      ['secret 1', 'stranger', 'SEMEL_INVALID_USE'],
    ],
  ])('with %s, no replay passes later authentication', async (_, setup, flags, plain) => {
    const { stdout } = await promisify(execFile)(process.execPath, [...flags, outfile, setup]);
    const expected = { plain, readsContext: WITHHELD, verified: DECIDED, isRestored: true };
    expect(JSON.parse(stdout)).toEqual([expected, expected, expected]);
  });
});
