import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build, stop } from 'esbuild';

const entryPoints = {
  worker: '../../infra/local/worker.ts',
  semel: './handlers/semel.ts',
  reconciler: './handlers/reconciler.ts',
  shifted: './handlers/shifted.ts',
  operator: './handlers/operator.ts',
  sql: './handlers/sql.ts',
  powertools: './handlers/powertools.ts',
};

export type BundlePath = (name: keyof typeof entryPoints) => string;

/** Bundles each program once, so that a killed process is soon replaced. They last until exit. */
export async function bundleAll(lite = false): Promise<BundlePath> {
  const outdir = mkdtempSync(join(tmpdir(), 'semel-chaos-'));
  process.once('exit', () => rmSync(outdir, { recursive: true }));
  await build({
    absWorkingDir: fileURLToPath(new URL('.', import.meta.url)),
    entryPoints,
    alias: lite ? { 'semel/dynamodb': '../../src/stores/dynamodb/lite/index.ts' } : {},
    outdir,
    outExtension: { '.js': '.mjs' },
    bundle: true,
    platform: 'node',
    format: 'esm',
    mainFields: ['module', 'main'],
    banner: {
      js: "import { createRequire as makeRequire } from 'node:module'; const require = makeRequire(import.meta.url);",
    },
  });
  await stop();
  return (name) => join(outdir, `${name}.mjs`);
}
