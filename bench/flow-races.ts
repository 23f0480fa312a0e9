// Jobs, the outbox, webhooks and the ways out of an unknown outcome. To stay near a minute it warms
// up less than the other races, so its figures compare with each other and not with theirs.
import { localSqsClient } from '../infra/local/environment.js';
import { createQueueWithDeadLetters, startSqsEmulator } from '../infra/local/sqs-emulator.js';
import { HALF_DONE } from './handlers/reply.js';
import { startMeter } from './meter.js';
import { COLUMNS, type Race, run } from './races.js';
import { table } from './report.js';
import type { Workload } from './workload.js';

/** An SQS message holds it, so that Powertools' user needs no bucket. */
const LARGE_BYTES = 200_000;
const DELAY_MS = 5;

/** `calls` is the number in a round of small ones. */
function bothSizes(
  title: string,
  feature: string,
  sized: 'bodyBytes' | 'replyBytes',
  { calls = 20, ...workload }: Workload & { calls?: number } = {},
): Race[] {
  const shared = { handlers: 'flows', feature, rounds: [2, 5] } as const;
  return [
    { ...shared, title: `${title}, 100 B`, workload, calls },
    {
      ...shared,
      title: `${title}, 200 KB`,
      workload: { ...workload, [sized]: LARGE_BYTES },
      calls: Math.ceil(calls / 10),
    },
  ];
}

const RACES = [
  ...bothSizes('Accepting a job', 'accept', 'bodyBytes'),
  ...bothSizes('Running a job', 'worker', 'bodyBytes'),
  ...bothSizes('A write and an outbox message', 'outbox', 'bodyBytes'),
  ...bothSizes('Signed webhook', 'webhook', 'bodyBytes', { webhook: true }),
  ...bothSizes('`confirm`', 'confirm', 'replyBytes'),
  ...bothSizes('A retry that asks `verify`', 'retry', 'replyBytes'),
  ...bothSizes(`A pass that resumes ${HALF_DONE}`, 'resume', 'replyBytes', { calls: 1 }),
];

export async function flowRaces(endpoint: string, only: RegExp): Promise<void> {
  const [first, ...rest] = RACES.filter(({ title }) => only.test(title));
  if (!first) return;
  const sqs = await startSqsEmulator();
  const queue = await createQueueWithDeadLetters(localSqsClient(sqs.endpoint), 'bench');
  const route = (dynamoDbUrl: string, sqsUrl: string): object => ({
    AWS_ENDPOINT_URL: dynamoDbUrl,
    AWS_ENDPOINT_URL_SQS: sqsUrl,
    QUEUE_URL: queue.url,
  });
  const slowDynamoDb = await startMeter(endpoint, DELAY_MS);
  const slowSqs = await startMeter(sqs.endpoint, DELAY_MS);
  const brief = (race: Race): Race => ({
    ...race,
    calls: Math.ceil(race.calls / 10),
    rounds: [1, 3],
  });
  try {
    table('Jobs, the outbox and recovery: milliseconds for each call', ...COLUMNS);
    await run(endpoint, route(endpoint, sqs.endpoint), { ...first, rounds: [10, 5] }, ...rest);
    table(`The same, with ${DELAY_MS} ms added to each request`, ...COLUMNS);
    const slow = route(slowDynamoDb.endpoint, slowSqs.endpoint);
    await run(endpoint, slow, brief(first), ...rest.map(brief));
  } finally {
    for (const server of [slowDynamoDb, slowSqs, sqs]) await server.stop();
  }
}
