import { readFileSync } from 'node:fs';
import type { Plan } from './plan.js';
import { settings } from './settings.js';
import type { Library, Outcome } from './trial.js';

export interface Variants {
  safeToRerun: boolean;
  lookupFirst: boolean;
  steps: boolean;
}

export function describeRun({ orders, messages, faults }: Plan, seed: number): string {
  const { workerCount, timeoutSeconds, visibilitySeconds, maxReceiveCount } = settings;
  return `Seed ${seed}, Node ${process.version}: ${orders.length} orders in ${messages.length} messages, ${faults.size} planned worker faults.
${workerCount} worker processes, one invocation each at a time, killed at a timeout of ${timeoutSeconds} s. Batches of up to 10.
Visibility timeout ${visibilitySeconds} s, ${maxReceiveCount} receives. The provider does not deduplicate.`;
}

export function describeLibrary(
  library: Library,
  { safeToRerun, lookupFirst, steps }: Variants,
): string {
  const { verifyAfterSeconds, reconcilerPauseSeconds, visibilitySeconds } = settings;
  if (library === 'semel' && steps) {
    return `Semel: two unsafe steps, charge and ship. Only resume can ship a fifth of the orders, and only
  confirm can settle the charge of another fifth. A quarter are spot-checked.`;
  }
  if (library === 'semel') {
    return `Semel: sqsHandler keyed on orderId, safeToRerun: ${safeToRerun}, and a verify that asks the provider
  after ${verifyAfterSeconds} s. A reconciler process rests ${reconcilerPauseSeconds} s between passes. To keep the run short, the queue cuts
  Semel's backoff to ${visibilitySeconds} s.`;
  }
  const manifest = '../../node_modules/@aws-lambda-powertools/idempotency/package.json';
  const { version } = JSON.parse(readFileSync(new URL(manifest, import.meta.url), 'utf8'));
  const lookup = lookupFirst
    ? 'The handler asks the provider before every charge.'
    : 'It has no verify hook, and reruns after an error or a timeout by design. A handler can ask the\n' +
      '  provider before every charge instead: --lookup-first measures that.';
  return `Powertools ${version}: makeIdempotent on each record, DynamoDBPersistenceLayer, registerLambdaContext,
  eventKeyJmesPath 'powertools_json(body).orderId', BatchProcessor with partial batch responses.
  ${lookup}`;
}

const ROWS: Record<string, (outcome: Outcome) => number | undefined> = {
  'Orders charged more than once': (o) => o.duplicated.length,
  'Orders never charged': (o) => o.lost.length,
  'Charges that match no order': (o) => o.wrong.length,
  'Charges in the ledger': (o) => o.charges,
  'Orders shipped more than once': (o) => o.parcels?.duplicated.length,
  'Orders never shipped': (o) => o.parcels?.lost.length,
  'Spot checks answered': (o) => o.spotChecks?.answered,
  '  that flagged an order': (o) => o.spotChecks?.flagged.length,
  'Planned faults that hit an invocation': (o) => o.hits.faults,
  '  SIGKILL': (o) => o.hits.kills,
  '  SIGSTOP, then SIGCONT': (o) => o.hits.pauses,
  '  SIGSTOP until the timeout': (o) => o.hits.freezes,
  'Workers killed at the timeout': (o) => o.hits.timeouts,
  'DynamoDB requests or replies dropped': (o) => o.hits.storeDrops,
  'Provider requests or replies dropped': (o) => o.hits.providerDrops,
  "The reconciler's calls to the provider": (o) => o.reconciler?.lookups,
  '  that found no charge': (o) => o.reconciler?.absent,
  'Faults that hit the reconciler': (o) => o.reconciler?.hits.faults,
  '  of which SIGKILL': (o) => o.reconciler?.hits.kills,
  'Messages delivered': (o) => o.deliveries,
  'Messages in the dead-letter queue': (o) => o.deadLetters,
  'Records in review': (o) => o.reconciler?.inReview,
  'Records still waiting for the reconciler': (o) => o.reconciler?.unsettled,
  Seconds: (o) => o.seconds,
};

export const line = (label: string, cells: unknown[]) =>
  label.padEnd(42) + cells.map((cell) => String(cell ?? '-').padStart(12)).join('');

export function tableOf(outcomes: ReadonlyMap<Library, Outcome>): string {
  return [
    line('', [...outcomes.keys()]),
    ...Object.entries(ROWS).map(([label, cell]) => line(label, [...outcomes.values()].map(cell))),
  ].join('\n');
}
