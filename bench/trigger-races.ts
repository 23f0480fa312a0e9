// Streams beside Powertools' batch processor, and single events beside its wrapper and decorator.
import { COLUMNS, type Race, run } from './races.js';
import { table } from './report.js';
import type { Workload } from './workload.js';

const WARM_CALLS = 5000;

function race(title: string, feature: string, calls: number, workload: Workload): Race {
  return { title, handlers: 'triggers', feature, calls, workload, rounds: [2, 5] };
}

const streamRaces = (title: string, trigger: 'kinesis' | 'dynamodb'): Race[] => [
  // First, since it warms up soonest.
  { ...race(`${title}, 1,000 records`, trigger, 1, { trigger, messages: 1000 }), rounds: [1, 3] },
  race(`${title}, 1 record`, trigger, 100, { trigger, messages: 1 }),
  race(`${title}, 100 records`, trigger, 2, { trigger, messages: 100 }),
  // Powertools runs all of these at once, and so does not keep their order.
  race(`${title}, 100 records of 10 keys`, trigger, 2, { trigger, messages: 100, partitions: 10 }),
  race(`${title}, 100 records of 10 KB`, trigger, 2, {
    trigger,
    messages: 100,
    bodyBytes: 'example',
  }),
];

const eventRaces = (title: string, feature: string, trigger = 'event-bridge' as const): Race[] => [
  race(`${title}, 100 B`, feature, 150, { trigger }),
  race(`${title}, replay`, feature, 100, { trigger, replay: true }),
  race(`${title}, 250 KB`, feature, 5, { trigger, bodyBytes: 250_000 }),
];

const RACES = [
  ...streamRaces('Kinesis', 'kinesis'),
  ...streamRaces('DynamoDB stream', 'dynamodb'),
  ...eventRaces('Event', 'event'),
  ...eventRaces('Decorator', 'method'),
];

export async function triggerRaces(endpoint: string, only: RegExp): Promise<void> {
  table('Streams, events and methods: milliseconds for each call', ...COLUMNS);
  const [first, ...rest] = RACES.filter(({ title }) => only.test(title));
  if (!first) return;
  // The races share their processes. Powertools needs thousands of calls to reach its full speed.
  const callsInRound = first.calls * (first.workload.messages ?? 1);
  const warm = Math.ceil(WARM_CALLS / callsInRound);
  await run(endpoint, {}, { ...first, rounds: [warm, first.rounds?.[1] ?? 0] }, ...rest);
}
