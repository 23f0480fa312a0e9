import { readFileSync } from 'node:fs';
import { build } from 'esbuild';
import { expect, it } from 'vitest';
import { bundle } from '../../../bench/rig.js';

/** The packages in the benchmark's HTTP handler, with their minified bytes. */
async function packagesIn(library) {
  const sizes = {};
  for (const [file, size] of Object.entries((await bundle(`handlers/${library}-http`)).bytes)) {
    const name = file.match(/.*node_modules\/((@[^/]+\/)?[^/]+)/)?.[1] ?? 'semel';
    if (size > 0) sizes[name] = (sizes[name] ?? 0) + size;
  }
  return sizes;
}

it("an HTTP handler carries no AWS client but DynamoDB's", async () => {
  const clients = Object.keys(await packagesIn('semel')).filter((name) =>
    name.includes('/client-'),
  );
  expect(clients).toEqual(['@aws-sdk/client-dynamodb']);
});

it('with the SDK it is under 545 KB', async () => {
  const sizes = Object.values(await packagesIn('semel'));
  expect(sizes.reduce((sum, size) => sum + size)).toBeLessThan(545_000);
});

it('with the light store it carries no client, and is under 180 KB', async () => {
  const { semel, ...others } = await packagesIn('lite');
  expect(Object.keys(others).sort()).toEqual(['@aws-sdk/util-dynamodb', 'aws4', 'lossless-json']);
  expect(Object.values(others).reduce((sum, size) => sum + size, semel)).toBeLessThan(180_000);
});

// src/core/builtins.ts says what an import would cost a cold start.
it("a light handler imports none of Node's modules", async () => {
  const { path } = await bundle('handlers/lite-http');
  expect(readFileSync(path, 'utf8').match(/(from|import)"[\w:/]+";/g)).toBeNull();
});

it('an SQS handler whose bundle leaves the SDK out loads it only on first need', async () => {
  const { metafile } = await build({
    entryPoints: ['bench/handlers/semel-sqs.ts'],
    alias: { 'semel/dynamodb': './src/stores/dynamodb/lite/index.ts' },
    external: ['@aws-sdk/client-*'],
    ...{ bundle: true, platform: 'node', format: 'esm', write: false, metafile: true },
  });
  const { imports } = Object.values(metafile.outputs)[0];
  const kinds = imports.filter(({ path }) => path.startsWith('@aws-sdk/')).map(({ kind }) => kind);
  expect(new Set(kinds)).toEqual(new Set(['dynamic-import']));
});
