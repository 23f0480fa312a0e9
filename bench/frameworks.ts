// The races run compiled, as the peer is. tsx names each closure as it is made, which slows only
// the code that it loads. In a process of their own, Hono's server may also replace `Response`.
import { build } from 'esbuild';
import { execaNode } from 'execa';
import { startRelay } from '../infra/local/sql/relay.js';
import { startPostgres } from '../infra/local/sql/servers.js';
import { fromRoot } from '../scripts/root.js';

export async function frameworks(_endpoint: string, only: RegExp): Promise<void> {
  const outfile = fromRoot('node_modules/.cache/bench/framework-races.mjs');
  await build({
    entryPoints: [fromRoot('bench/framework-races.ts')],
    outfile,
    ...{ bundle: true, packages: 'external', platform: 'node', format: 'esm' },
  });
  const race = execaNode({ stdio: 'inherit', nodeOptions: [], env: { SEMEL_LOG: 'off' } });
  await race(outfile, [only.source]);
  const server = await startPostgres();
  const relay = await startRelay(server.url, 1);
  try {
    await race(outfile, [only.source, server.url, relay.url]);
  } finally {
    await relay.stop();
    await server.stop();
  }
}
