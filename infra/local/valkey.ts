import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa, type ResultPromise } from 'execa';
import getPort from 'get-port';
import { waitFor } from './wait.js';

/** A real server on loopback. By default it is one that cannot forget. */
export async function startValkey(...settings: string[]) {
  if ((await execa('valkey-server', ['--version'], { reject: false })).failed)
    throw new Error('valkey-server must be on the PATH: install it from conda-forge.');
  const [port, busPort] = [await getPort(), await getPort()];
  const directory = mkdtempSync(join(tmpdir(), 'semel-valkey-'));
  const options = { reject: false, killSignal: 'SIGKILL', stdio: 'ignore' } as const;
  const where = `--bind 127.0.0.1 --port ${port} --cluster-port ${busPort}`.split(' ');
  const durable = ['--appendonly', 'yes', '--appendfsync', 'always'];
  const args = [...where, '--dir', directory, ...durable, ...settings];
  const cli = async (...words: string[]) =>
    (await execa('valkey-cli', ['-p', String(port), ...words], { reject: false })).stdout;
  let child: ResultPromise<typeof options>;
  async function start() {
    child = execa('valkey-server', args, options);
    await waitFor('Valkey to start', async () => (await cli('ping')) === 'PONG', 30_000);
  }
  async function kill() {
    child.kill();
    await child;
  }
  await start();
  return {
    port,
    url: `redis://127.0.0.1:${port}`,
    cli,
    start,
    kill,
    stop: () => kill().then(() => rmSync(directory, { recursive: true })),
  };
}

export async function startValkeyCluster() {
  const startNode = () => startValkey('--cluster-enabled', 'yes');
  const nodes = await Promise.all([startNode(), startNode(), startNode()]);
  const addresses = nodes.map(({ port }) => `127.0.0.1:${port}`);
  await execa('valkey-cli', ['--cluster', 'create', ...addresses, '--cluster-yes']);
  for (const { cli } of nodes) {
    const isReady = async () => (await cli('cluster', 'info')).includes('cluster_state:ok');
    await waitFor('the cluster to form', isReady, 30_000);
  }
  return { port: nodes[0].port, stop: () => Promise.all(nodes.map(({ stop }) => stop())) };
}
