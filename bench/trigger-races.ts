// Streams beside Powertools' batch processor, and single events beside its wrapper and decorator.
import { startMeter } from './meter.js';
import { COLUMNS, type Race, run } from './races.js';
import { table } from './report.js';
import type { Workload } from './workload.js';

const WARM_CALLS = 5000;
const FEW_KEYS = { messages: 100, partitions: 10 };

function race(title: string, feature: string, calls: number, workload: Workload): Race {
  return { title, handlers: 'triggers', feature, calls, workload, rounds: [2, 5] };
}

/** A new path sets the compiler to work again, and its CPU would outweigh that of a small call. */
function smallRace(title: string, feature: string, workload: Workload): Race {
  return { ...race(title, feature, 150, workload), rounds: [8, 9] };
}

const streamRaces = (title: string, trigger: 'kinesis' | 'dynamodb'): Race[] => [
  // First, since it warms up soonest.
  { ...race(`${title}, 1,000 records`, trigger, 1, { trigger, messages: 1000 }), rounds: [1, 3] },
  race(`${title}, 100 records`, trigger, 2, { trigger, messages: 100 }),
  race(`${title}, 10 keys, peer out of order`, trigger, 2, { trigger, ...FEW_KEYS }),
  race(`${title}, 10 keys, both in order`, `${trigger}InOrder`, 2, { trigger, ...FEW_KEYS }),
  race(`${title}, 100 records of 10 KB`, trigger, 2, {
    trigger,
    messages: 100,
    bodyBytes: 'example',
  }),
  smallRace(`${title}, 1 record`, trigger, { trigger, messages: 1 }),
];

const eventRaces = (title: string, feature: string, trigger = 'event-bridge' as const): Race[] => [
  smallRace(`${title}, 100 B`, feature, { trigger }),
  smallRace(`${title}, replay`, feature, { trigger, replay: true }),
  race(`${title}, 250 KB`, feature, 5, { trigger, bodyBytes: 250_000 }),
];

const RACES = [
  ...streamRaces('Kinesis', 'kinesis'),
  ...streamRaces('DynamoDB stream', 'dynamodb'),
  ...eventRaces('Event', 'event'),
  ...eventRaces('Decorator', 'method'),
];

/** On loopback a round trip is nearly free, and DynamoDB Local's time for each statement decides. */
const DELAYED: Race = {
  ...race('Kinesis, 10 keys, both in order, +5 ms a request', 'kinesisInOrder', 1, {
    trigger: 'kinesis',
    ...FEW_KEYS,
  }),
  rounds: [3, 5],
};

export async function triggerRaces(endpoint: string, only: RegExp): Promise<void> {
  table('Streams, events and methods: milliseconds for each call', ...COLUMNS);
  await runWarm(
    endpoint,
    RACES.filter(({ title }) => only.test(title)),
  );
  if (!only.test(DELAYED.title)) return;
  const slow = await startMeter(endpoint, 5);
  await run(endpoint, { AWS_ENDPOINT_URL: slow.endpoint }, DELAYED).finally(slow.stop);
}

async function runWarm(endpoint: string, [first, ...rest]: readonly Race[]): Promise<void> {
  if (!first) return;
  // The races share their processes. Powertools needs thousands of calls to reach its full speed.
  const callsInRound = first.calls * (first.workload.messages ?? 1);
  const warm = Math.ceil(WARM_CALLS / callsInRound);
  await run(endpoint, {}, { ...first, rounds: [warm, first.rounds?.[1] ?? 0] }, ...rest);
}
