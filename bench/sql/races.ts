// The stores other than DynamoDB, each beside its nearest peer on a real server.
import { randomUUID } from 'node:crypto';
import { cp } from 'node:fs/promises';
import { build } from 'esbuild';
import { execa } from 'execa';
import pg from 'pg';
import { startFunction } from '../../infra/local/function.js';
import { startRelay } from '../../infra/local/sql/relay.js';
import { startMysql, startPostgres } from '../../infra/local/sql/servers.js';
import { startValkey } from '../../infra/local/valkey.js';
import { fromRoot } from '../../scripts/root.js';
import { lead, median, row, summary, table } from '../report.js';
import type { CONTESTANTS } from './contestants.js';

type Name = keyof typeof CONTESTANTS;

const SERVERS = { PostgreSQL: startPostgres, MariaDB: startMysql, Valkey: startValkey };

const CALLS = [
  { title: 'first call', concurrency: 1, calls: 60, isReplay: false },
  { title: 'replay', concurrency: 1, calls: 60, isReplay: true },
  { title: 'first calls, 10 at once', concurrency: 10, calls: 300, isReplay: false },
];
const BATCHES = [
  { title: 'first call', concurrency: 1, calls: 20, isReplay: false },
  { title: 'replay', concurrency: 1, calls: 20, isReplay: true },
];

interface Race {
  readonly server: keyof typeof SERVERS;
  readonly title: string;
  readonly names: readonly [peer: Name, semel: Name];
  readonly turns: typeof CALLS;
}

const BATCH = {
  title: 'A batch of 10',
  names: ['steadykeyBatch', 'semelBatch'],
  turns: BATCHES,
} as const;
const RACES: readonly Race[] = [
  { server: 'PostgreSQL', title: 'A call', names: ['steadykey', 'semel'], turns: CALLS },
  {
    server: 'PostgreSQL',
    title: 'A transaction with one INSERT, on Drizzle',
    names: ['dbos', 'semelTransaction'],
    turns: CALLS,
  },
  { server: 'PostgreSQL', ...BATCH },
  { server: 'MariaDB', ...BATCH },
  { server: 'Valkey', title: 'A call', names: ['powertools', 'semel'], turns: CALLS },
];
const ROUNDS = Number(process.env.BENCH_ROUNDS ?? 9);
/** Unmeasured, for the compiler. */
const WARM_ROUNDS = Math.ceil(ROUNDS / 3);

const HANDLER_PATH = fromRoot('.cache/bench-sql.mjs');

const newKeys = (count: number): string[] => Array.from({ length: count }, () => randomUUID());

export async function sqlRaces(_dynamoEndpoint: string, only: RegExp): Promise<void> {
  // Semel runs compiled, as its peers do. Through tsx, every closure would pay for keeping its name.
  const entryPoints = [fromRoot('bench/sql/handler.ts')];
  await build({
    entryPoints,
    outfile: HANDLER_PATH,
    bundle: true,
    packages: 'external',
    platform: 'node',
    format: 'esm',
  });
  for (const each of RACES) {
    const title = `${each.server}: ${each.title}`;
    if (!only.test(title)) continue;
    const server = await SERVERS[each.server]();
    try {
      if (each.names[0] === 'dbos') await prepareForDbos(server.url);
      table(title, '', each.names[0].replace('Batch', ''), 'Semel', 'Lead');
      for (const addedMs of [0, 1]) await race(each, server.url, addedMs);
    } finally {
      await server.stop();
    }
  }
}

async function prepareForDbos(url: string): Promise<void> {
  const tools = fromRoot('.cache/bench-sql');
  await cp(fromRoot('bench/sql/tools'), tools, { recursive: true });
  await execa('npm', ['ci', '--ignore-scripts'], { cwd: tools });
  const client = await new pg.Client(url).connect();
  await client.query('CREATE TABLE orders (id text)').finally(() => client.end());
}

/** With no delay to add, the contestant talks to the server directly. */
async function enter(name: Name, serverUrl: string, addedMs: number) {
  const relay = addedMs > 0 ? await startRelay(serverUrl, addedMs) : undefined;
  const lambda = await startFunction({
    name,
    modulePath: HANDLER_PATH,
    environment: { CONTESTANT: name, DATABASE_URL: relay?.url ?? serverUrl },
    timeoutSeconds: 120,
  });
  const run = (keys: string[], concurrency = 1) => lambda.invoke<number>({ keys, concurrency });
  return {
    run,
    /** The fewest of several tries, which leaves out what a library sends in the background. */
    async roundTrips(keys: string[]): Promise<number> {
      const counts: number[] = [];
      for (const key of keys) {
        const before = relay?.roundTrips ?? 0;
        await run([key]);
        counts.push((relay?.roundTrips ?? 0) - before);
      }
      return Math.min(...counts);
    },
    stop: () => lambda.stop().then(() => relay?.stop()),
  };
}

async function race({ names, turns }: Race, url: string, addedMs: number): Promise<void> {
  const [peer, semel] = [await enter(names[0], url, addedMs), await enter(names[1], url, addedMs)];
  try {
    for (const { title, concurrency, calls, isReplay } of turns) {
      const [peerMs, semelMs]: [number[], number[]] = [[], []];
      for (let round = -WARM_ROUNDS; round < ROUNDS; round++) {
        for (const contestant of round % 2 ? [peer, semel] : [semel, peer]) {
          const keys = newKeys(calls);
          if (isReplay) await contestant.run(keys, 10);
          const eachMs = (await contestant.run(keys, concurrency)) / calls;
          if (round >= 0) (contestant === peer ? peerMs : semelMs).push(eachMs);
        }
      }
      const label = `Time, ${title}${addedMs ? `, +${addedMs} ms a round trip` : ''}, ms`;
      row(label, summary(peerMs), summary(semelMs), lead(median(peerMs), median(semelMs)));
    }
    if (addedMs === 0) return;
    const keys = newKeys(5);
    for (const title of ['first call', 'replay']) {
      const counts = [await peer.roundTrips(keys), await semel.roundTrips(keys)] as const;
      row(`Round trips, ${title}`, ...counts, lead(...counts));
    }
  } finally {
    await Promise.all([peer.stop(), semel.stop()]);
  }
}
