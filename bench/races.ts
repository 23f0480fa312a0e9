// Warm handlers, side by side. Each round gives every contestant a turn, in rotating order.
import type { Timing } from './driver.js';
import { startMeter } from './meter.js';
import { lead, median, row, summary, table } from './report.js';
import { type Contestant, contestant, type Library, withTables } from './rig.js';
import { overTls } from './tls.js';
import type { Workload } from './workload.js';

export interface Race {
  readonly title: string;
  readonly workload: Workload;
  /** In each round. */
  readonly calls: number;
  /** Fewer than usual: so many to warm up, and so many measured. */
  readonly rounds?: readonly [warm: number, measured: number];
  /** An export of the `features` bundles. */
  readonly feature?: string;
  /** Names other bundles than the usual ones. */
  readonly handlers?: string;
  readonly rivals?: readonly Library[];
  readonly variables?: object;
}

const ROUNDS = 9;
/** Unmeasured, for the compiler. */
const WARM_ROUNDS = 6;
const MB = 1_000_000;
/** Powertools is expected to fail on a larger result, and on nothing else. */
const MAX_ITEM_BYTES = 400 * 1024;
const RECONCILED = { RECONCILED: '1' };

const sized = (kind: 'bodyBytes' | 'replyBytes', title: string): Race[] => [
  { title: `${title}, 10 KB`, workload: { [kind]: 'example' }, calls: 100 },
  { title: `${title}, 300 KB`, workload: { [kind]: 0.3 * MB }, calls: 8 },
  { title: `${title}, 600 KB`, workload: { [kind]: 0.6 * MB }, calls: 4 },
  { title: `${title}, 5.5 MB`, workload: { [kind]: 5.5 * MB }, calls: 1 },
];

const batch = (messages: number, calls: number): Race => ({
  title: `SQS batch of ${messages.toLocaleString('en')}`,
  workload: { messages },
  calls,
});

const RACES: Race[] = [
  {
    title: 'Noise: Powertools against itself',
    workload: {},
    calls: 300,
    rivals: ['powertools', 'powertools'],
  },
  { title: 'HTTP, 100 B', workload: {}, calls: 300 },
  { title: 'HTTP, reconciled', workload: {}, calls: 300, variables: RECONCILED },
  { title: 'HTTP replay', workload: { replay: true }, calls: 200 },
  ...sized('bodyBytes', 'Request body'),
  {
    title: 'Request body, 300 KB, with a 19-digit id',
    workload: { bodyBytes: 0.3 * MB, longId: true },
    calls: 8,
  },
  ...sized('replyBytes', 'Result'),
  { title: 'Result, 300 KB of noise', workload: { replyBytes: 0.3 * MB, noise: true }, calls: 8 },
  { title: 'Result, 6 MB of noise', workload: { replyBytes: 6 * MB, noise: true }, calls: 1 },
  { title: 'Replay of 10 KB', workload: { replyBytes: 'example', replay: true }, calls: 100 },
  batch(1, 300),
  batch(10, 60),
  batch(100, 8),
  { ...batch(100, 8), title: 'The same, `concurrency: 100`', variables: { CONCURRENCY: '100' } },
  batch(1000, 1),
  { ...batch(10_000, 1), rounds: [1, 3] },
  { title: 'Two steps', feature: 'steps', workload: {}, calls: 100 },
  { title: 'A write, with `commitOnly`', feature: 'commit', workload: {}, calls: 200 },
  {
    title: 'GitHub webhook',
    feature: 'webhook',
    workload: { webhook: true, bodyBytes: 'example' },
    calls: 100,
  },
];

const DELAYED =
  /^(HTTP, 100 B|HTTP replay|SQS batch of (10|100|1,000)|The same.*|Two steps|A write.*)$/;
const ENCRYPTED = /^(HTTP, 100 B|HTTP replay|Result, 10 KB|SQS batch of (10|100))$/;

/** Races that are given together have the first one's bundles, and share its processes and tables. */
export function run(endpoint: string, route: object, ...races: [Race, ...Race[]]): Promise<void> {
  const [{ workload, feature, handlers, rivals = ['semel', 'lite'], variables }] = races;
  const kind = handlers ?? (feature ? 'features' : workload.messages ? 'sqs' : 'http');
  return withTables(endpoint, async (tables) => {
    const field = await Promise.all(
      ['powertools', ...rivals].map((library) =>
        contestant(`${library}-${kind}`, { ...tables, ...variables, ...route }),
      ),
    );
    try {
      for (const race of races) report(race, await timingsOf(race, field));
    } finally {
      for (const { stop } of field) stop();
    }
  });
}

async function timingsOf(race: Race, contestants: readonly Contestant[]): Promise<Timing[][]> {
  const { workload, calls, feature: handler = 'handler' } = race;
  const [warm, measured] = race.rounds ?? [WARM_ROUNDS, ROUNDS];
  const field = contestants.map(({ time }) => ({ time, timings: [] as Timing[] }));
  for (let round = -warm; round < measured; round++) {
    const first = (round + warm) % field.length;
    for (const { time, timings } of [...field.slice(first), ...field.slice(0, first)]) {
      if (timings.some(({ error }) => error)) continue;
      const timing = await time({ handler, workload, calls, check: round === -1 });
      if (round >= 0 || timing.error) timings.push(timing);
    }
  }
  return field.map(({ timings }) => timings);
}

function report(race: Race, [peer = [], ...ours]: Timing[][]): void {
  const { workload } = race;
  const mustSucceed = Number(workload.replyBytes) > MAX_ITEM_BYTES ? ours : [...ours, peer];
  const failure = mustSucceed.flat().find(({ error }) => error)?.error;
  if (failure) throw new Error(`${race.title}: ${failure}`);
  const cells = (['cpuMs', 'wallMs'] as const).flatMap((measure) => {
    const of = (timings: Timing[]): number[] => timings.map((timing) => timing[measure]);
    const peerFails = peer.some(({ error }) => error);
    return [
      peerFails ? 'fails' : summary(of(peer)),
      ...ours
        .map(of)
        .flatMap((own) => [summary(own), peerFails ? '' : lead(median(of(peer)), median(own))]),
    ];
  });
  row(race.title, ...cells);
}

const RIVALS = ['Semel', 'Lead', 'Lite', 'Lead'];
export const COLUMNS = ['', 'CPU: Powertools', ...RIVALS, 'Time: Powertools', ...RIVALS];

export async function races(endpoint: string, only: RegExp): Promise<void> {
  table('Milliseconds for each call', ...COLUMNS);
  for (const race of RACES) if (only.test(race.title)) await run(endpoint, {}, race);
}

export async function delayedRaces(endpoint: string, only: RegExp): Promise<void> {
  const slow = await startMeter(endpoint, 5);
  table('With 5 ms added to each DynamoDB request', ...COLUMNS);
  for (const race of RACES.filter(({ title }) => DELAYED.test(title) && only.test(title)))
    await run(
      endpoint,
      { AWS_ENDPOINT_URL: slow.endpoint },
      { ...race, calls: Math.ceil(race.calls / 4) },
    );
  await slow.stop();
}

export function tlsRaces(endpoint: string, only: RegExp): Promise<void> {
  return overTls(endpoint, async (route) => {
    table('Over TLS', ...COLUMNS);
    for (const race of RACES.filter(({ title }) => ENCRYPTED.test(title) && only.test(title)))
      await run(endpoint, route, race);
  });
}
