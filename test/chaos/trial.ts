// Plays a plan against one library, on emulators and a provider of its own.
import { setTimeout as sleep } from 'node:timers/promises';
import { CreateTableCommand, type CreateTableInput } from '@aws-sdk/client-dynamodb';
import {
  GetQueueAttributesCommand,
  SendMessageBatchCommand,
  type SQSClient,
} from '@aws-sdk/client-sqs';
import type { Store } from 'semel';
import { dynamoStore, tableDefinition } from 'semel/dynamodb';
import { startDynamoDbLocal } from '../../infra/local/dynamodb-local.js';
import {
  isolateFromAws,
  localDynamoClient,
  localSqsClient,
} from '../../infra/local/environment.js';
import { startEventSource } from '../../infra/local/event-source.js';
import { startProvider } from '../../infra/local/provider.js';
import { createQueueWithDeadLetters, startSqsEmulator } from '../../infra/local/sqs-emulator.js';
import { SPOT_CHECK } from '../../src/core/spot-check.js';
import { type Audit, audit, onceEach } from './audit.js';
import type { BundlePath } from './bundle.js';
import { startCallbacks } from './callbacks.js';
import { type Order, type Plan, reconcilerFault } from './plan.js';
import { settings } from './settings.js';
import { type SpotChecks, spotChecksIn } from './spot-checks.js';
import { type Hits, noHits, type Slot, startVictim } from './victim.js';

export type Library = 'semel' | 'powertools';

export interface Outcome extends Audit {
  readonly hits: Hits;
  readonly deliveries: number;
  readonly deadLetters: number;
  /** False if the time limit came before the queue was empty. */
  readonly drained: boolean;
  readonly seconds: number;
  /** With `--steps`. */
  readonly parcels?: Pick<Audit, 'duplicated' | 'lost'> | undefined;
  readonly spotChecks?: SpotChecks | undefined;
  /** Semel only. */
  readonly reconciler?: {
    hits: Hits;
    lookups: number;
    absent: number;
    inReview: number;
    unsettled: number;
  };
}

const TABLE = 'chaos';
const TABLES: Record<Library, CreateTableInput> = {
  semel: tableDefinition(TABLE),
  powertools: {
    TableName: TABLE,
    BillingMode: 'PAY_PER_REQUEST',
    AttributeDefinitions: [{ AttributeName: 'id', AttributeType: 'S' }],
    KeySchema: [{ AttributeName: 'id', KeyType: 'HASH' }],
  },
};
/** With the whole load queued at once, every retry would wait until the faults were over. */
const MAX_BACKLOG = 200;
const POLL_MS = 100;
const PROGRESS_MS = 30_000;

/** Several times what a run needs on two cores. */
export const limitSeconds = (plan: Plan) => 240 + Math.ceil(plan.orders.length / 10);

export async function runTrial(
  library: Library,
  plan: Plan,
  bundlePath: BundlePath,
  environment: Record<string, string>,
): Promise<Outcome> {
  const started: { stop(): Promise<void> }[] = [];
  const own = <Part extends { stop(): Promise<void> }>(part: Part) => {
    started.unshift(part);
    return part;
  };
  try {
    const emulator = own(await startSqsEmulator({ maxHideSeconds: settings.visibilitySeconds }));
    isolateFromAws(emulator.endpoint);
    const sqs = localSqsClient(emulator.endpoint);
    const queue = await createQueueWithDeadLetters(sqs, 'orders', settings);
    const provider = own(await startProvider());
    const { endpoint: dynamoUrl } = own(await startDynamoDbLocal());
    const client = localDynamoClient(dynamoUrl);
    await client.send(new CreateTableCommand(TABLES[library]));

    const shared = {
      dynamoUrl,
      providerUrl: provider.clientEnvironment.PROVIDER_URL,
      workerBundlePath: bundlePath('worker'),
      environment: {
        ...provider.clientEnvironment,
        ...{ SEMEL_TABLE: TABLE, POWERTOOLS_TABLE: TABLE, SEMEL_LOG: 'off' },
        SEMEL_PARTIAL_BATCH: 'on',
        ...environment,
      },
    };
    const slots = new Map([...plan.faults].map(([id, fault]): [string, Slot] => [id, { fault }]));
    const hits = noHits();
    let deliveries = 0;
    const consumers: { stop(): Promise<void> }[] = [];
    for (let count = 0; count < settings.workerCount; count++) {
      const worker = await startVictim({
        ...shared,
        name: library,
        modulePath: bundlePath(library),
        timeoutSeconds: settings.timeoutSeconds,
        hits,
        // A lookup has no body.
        slotOfCall: (body) => (body ? slots.get(JSON.parse(body).reference) : undefined),
      }).then(own);
      const source = startEventSource(sqs, queue, (event) => {
        deliveries += event.Records.length;
        const held = event.Records.flatMap(({ body }) => slots.get(JSON.parse(body).orderId) ?? []);
        return worker.invoke(event, held);
      });
      consumers.push(own(source));
    }
    const reconciler =
      library === 'semel' ? own(await startReconciler(shared, bundlePath)) : undefined;

    const store = dynamoStore({ tableName: TABLE, client });
    const hasSteps = environment.STEPS === 'true';
    const callbacks = hasSteps ? own(startCallbacks(store, provider.ledger)) : undefined;

    const startedAtMs = Date.now();
    const seconds = () => Math.round((Date.now() - startedAtMs) / 1000);
    const progress = setInterval(
      () => console.error(`${library}: ${provider.ledger.length} charges after ${seconds()} s`),
      PROGRESS_MS,
    );
    own({ stop: async () => clearInterval(progress) });
    const drained = await feed(sqs, queue.url, plan.messages, () => seconds() < limitSeconds(plan));
    // An order whose messages are all dead letters is left to `resume`, which may not be done yet.
    while (hasSteps && seconds() < limitSeconds(plan) && (await hasOrdersLeft(store)))
      await sleep(1000);
    await Promise.all([...consumers, reconciler, callbacks].map((part) => part?.stop()));

    const parcels = provider.customerWrites.map(({ customerId }) => customerId);
    return {
      ...audit(plan.orders, provider.ledger),
      parcels: hasSteps ? onceEach(plan.orders, parcels) : undefined,
      ...{ hits, deliveries, drained, seconds: seconds() },
      spotChecks: hasSteps ? await spotChecksIn(store, plan.orders) : undefined,
      deadLetters: (await depthOf(sqs, queue.deadLetterUrl)).visible,
      ...(reconciler && {
        reconciler: {
          ...reconciler.counts(),
          inReview: (await idsIn(store, 'review')).length,
          unsettled: (await idsIn(store, 'work')).length,
        },
      }),
    };
  } finally {
    for (const part of started) await part.stop();
  }
}

type Shared = Pick<
  Parameters<typeof startVictim>[0],
  'dynamoUrl' | 'providerUrl' | 'workerBundlePath' | 'environment'
>;

async function startReconciler(shared: Shared, bundlePath: BundlePath) {
  const counts = { hits: noHits(), lookups: 0 };
  const victim = await startVictim({
    ...shared,
    name: 'reconciler',
    modulePath: bundlePath('reconciler'),
    timeoutSeconds: settings.reconcilerTimeoutSeconds,
    hits: counts.hits,
    slotOfCall: () => ({ fault: reconcilerFault(counts.lookups++) }),
  });
  let scheduled = true;
  const passes = (async () => {
    while (scheduled) {
      // The victim has counted or printed the failure, and the next pass takes up the work.
      await victim.invoke({}).catch(() => {});
      await sleep(settings.reconcilerPauseSeconds * 1000);
    }
    await victim.stop();
  })();
  return {
    counts: () => ({
      ...counts,
      absent: victim.providerExchanges.filter(({ answer }) => answer?.body === '[]').length,
    }),
    stop() {
      scheduled = false;
      return passes;
    },
  };
}

/** Sends the messages as the workers make room. Returns whether the queue emptied in time. */
async function feed(
  sqs: SQSClient,
  QueueUrl: string,
  messages: readonly Order[],
  hasTime: () => boolean,
): Promise<boolean> {
  let sent = 0;
  while (hasTime()) {
    const { visible, hidden } = await depthOf(sqs, QueueUrl);
    if (sent === messages.length && visible + hidden === 0) return true;
    for (let room = MAX_BACKLOG - visible; room > 0 && sent < messages.length; room -= 10) {
      const Entries = messages
        .slice(sent, sent + 10)
        .map((order, index) => ({ Id: `${index}`, MessageBody: JSON.stringify(order) }));
      const { Failed } = await sqs.send(new SendMessageBatchCommand({ QueueUrl, Entries }));
      if (Failed?.[0]) throw new Error(`The queue refused a message: ${Failed[0].Code}`);
      sent += Entries.length;
    }
    await sleep(POLL_MS);
  }
  return false;
}

async function depthOf(sqs: SQSClient, QueueUrl: string) {
  const { Attributes } = await sqs.send(
    new GetQueueAttributesCommand({ QueueUrl, AttributeNames: ['All'] }),
  );
  return {
    visible: Number(Attributes?.ApproximateNumberOfMessages),
    hidden: Number(Attributes?.ApproximateNumberOfMessagesNotVisible),
  };
}

/** Spot checks do not count, since they are only a sample. */
async function hasOrdersLeft(store: Store): Promise<boolean> {
  const ids = await idsIn(store, 'work');
  const records = await Promise.all(ids.map((id) => store.get(id)));
  return records.some((record) => record?.due && record.operation !== SPOT_CHECK);
}

async function idsIn(store: Store, lane: 'work' | 'review'): Promise<string[]> {
  const ids: string[] = [];
  let cursor: string | undefined;
  do {
    const page = await store.due({ lane, untilMs: Number.MAX_SAFE_INTEGER, limit: 1000, cursor });
    ids.push(...page.rows.map(({ id }) => id));
    cursor = page.cursor;
  } while (cursor !== undefined);
  return ids;
}
