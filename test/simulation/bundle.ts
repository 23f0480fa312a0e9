import { hash } from 'node:crypto';
import { once } from 'node:events';
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { fileURLToPath } from 'node:url';
import { Worker } from 'node:worker_threads';
import { build, type Plugin } from 'esbuild';
import type * as Batch from './batch.js';

/** Replaces text that occurs once in the product's source, in the bundle only. */
export interface Edit {
  readonly from: string;
  readonly to: string;
}

const root = new URL('../../', import.meta.url);
const here = (file: string): string => fileURLToPath(new URL(file, import.meta.url));

/** The product and the simulation as one module, which also runs several times faster than under tsx. */
export async function bundle(edit?: Edit): Promise<URL> {
  const { outputFiles } = await build({
    entryPoints: [here('batch.ts')],
    bundle: true,
    platform: 'node',
    format: 'esm',
    external: ['@aws-sdk/*', 'standardwebhooks'],
    alias: { 'node:timers': here('timers.ts') },
    inject: [here('timers.ts')],
    plugins: edit ? [editing(edit)] : [],
    write: false,
  });
  const code = outputFiles[0]?.text ?? '';
  const directory = new URL('node_modules/.cache/simulation/', root);
  const url = new URL(`${hash('sha1', code)}.mjs`, directory);
  await mkdir(directory, { recursive: true });
  await writeFile(url, code);
  return url;
}

// Nothing reads the stacks of the errors that histories throw, and capturing them takes time.
const WORKER = `
  Error.stackTraceLimit = 0;
  const { parentPort, workerData: [url, name, ...input] } = require('node:worker_threads');
  import(url).then((batch) => batch[name](...input)).then((output) => parentPort.postMessage(output));`;

/** A history makes megabytes of garbage, which is cheapest to collect while it is young. */
const resourceLimits = { maxYoungGenerationSizeMb: 192 };

/** Calls one of a bundle's functions in a thread of its own. */
export async function inThread<TName extends 'playAll' | 'traces' | 'firstFailure' | 'enumerate'>(
  url: URL,
  name: TName,
  ...input: Parameters<(typeof Batch)[TName]>
): Promise<Awaited<ReturnType<(typeof Batch)[TName]>>> {
  const workerData = [url.href, name, ...input];
  const [output] = await once(
    new Worker(WORKER, { eval: true, execArgv: [], workerData, resourceLimits }),
    'message',
  );
  return output;
}

function editing({ from, to }: Edit): Plugin {
  const source = fileURLToPath(new URL('src/', root));
  return {
    name: 'edit',
    setup(builder) {
      let matches = 0;
      builder.onLoad({ filter: /\.ts$/ }, async ({ path }) => {
        if (!path.startsWith(source)) return undefined;
        const parts = (await readFile(path, 'utf8')).split(from);
        matches += parts.length - 1;
        return { contents: parts.join(to), loader: 'ts' };
      });
      builder.onEnd(() => {
        if (matches !== 1)
          throw new Error(`src holds this text ${matches} times, not once: ${from}`);
      });
    },
  };
}
