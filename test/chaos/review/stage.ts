// The processes of the review trial. They share one clock, which jumps only while all are idle.
import { CreateTableCommand } from '@aws-sdk/client-dynamodb';
import pMap from 'p-map';
import { dynamoStore, tableDefinition } from 'semel/dynamodb';
import { sqsEvent } from 'semel/testing';
import { startDroppingProxy } from '../../../infra/local/dropping-proxy.js';
import { startDynamoDbLocal } from '../../../infra/local/dynamodb-local.js';
import { isolateFromAws, localDynamoClient } from '../../../infra/local/environment.js';
import { startProvider } from '../../../infra/local/provider.js';
import { startSqsEmulator } from '../../../infra/local/sqs-emulator.js';
import { waitFor } from '../../../infra/local/wait.js';
import { provider as providerClient } from '../../../infra/service/provider-client.js';
import type { BundlePath } from '../bundle.js';
import { twoStepOrder } from '../handlers/two-steps.js';
import type { Fault, Order } from '../plan.js';
import { settings } from '../settings.js';
import { noHits, type Slot, startVictim, type VictimOptions } from '../victim.js';

const TABLE = 'chaos';

export type Own = <Part extends { stop(): Promise<void> }>(part: Part) => Part;
export type Stage = Awaited<ReturnType<typeof startStage>>;

/** `own` takes each part that must be stopped. */
export async function startStage(bundlePath: BundlePath, own: Own) {
  // It has no queue, so the consumer's backoff fails, and the trial says when a message comes again.
  isolateFromAws(own(await startSqsEmulator()).endpoint);
  const provider = own(await startProvider());
  const { endpoint: dynamoUrl } = own(await startDynamoDbLocal());
  const client = localDynamoClient(dynamoUrl);
  await client.send(new CreateTableCommand(tableDefinition(TABLE)));
  const store = dynamoStore({ tableName: TABLE, client });
  const operation = twoStepOrder(store);
  const idOf = ({ orderId: key }: Order) => operation.idFor({ scope: 'sqs', key });

  const lookups = { areDown: false, faults: [] as Fault[] };
  // A lookup has no body.
  const network = await startDroppingProxy(provider.clientEnvironment.PROVIDER_URL, (_, body) =>
    lookups.areDown && body.length === 0 ? 'request' : undefined,
  ).then(own);

  const hits = { workers: noHits(), reconciler: noHits(), operator: noHits() };
  const slots = new Map<string, Slot>();
  const start = (name: keyof typeof hits, slotOfCall: VictimOptions['slotOfCall']) =>
    startVictim({
      ...{ name, slotOfCall, dynamoUrl, providerUrl: network.endpoint, hits: hits[name] },
      modulePath: bundlePath(name === 'operator' ? 'operator' : 'shifted'),
      workerBundlePath: bundlePath('worker'),
      timeoutSeconds: settings[name === 'workers' ? 'timeoutSeconds' : 'reconcilerTimeoutSeconds'],
      environment: {
        ...provider.clientEnvironment,
        ...{ SEMEL_TABLE: TABLE, SEMEL_LOG: 'off', SEMEL_PARTIAL_BATCH: 'on', STEPS: 'true' },
      },
    }).then(own);
  const [reconciler, operator, ...idleWorkers] = await Promise.all([
    start('reconciler', (body) => (body ? undefined : { fault: lookups.faults.shift() })),
    start('operator', () => undefined),
    ...Array.from({ length: settings.workerCount }, () =>
      start('workers', (body) => (body ? slots.get(JSON.parse(body).reference) : undefined)),
    ),
  ]);

  let shiftMs = 0;
  // The victim has counted or printed a failure, and the next round takes up the work.
  const invoke = (victim: typeof operator, event: object, held?: Slot[]) =>
    victim.invoke({ shiftMs, event }, held).catch(() => {});

  async function deliverOne(order: Order): Promise<void> {
    const worker = idleWorkers.pop();
    const event = sqsEvent({ body: JSON.stringify(order) });
    await invoke(worker, event, [slots.get(order.orderId) ?? {}]);
    idleWorkers.push(worker);
  }

  return {
    provider,
    hits,
    /** Each of its `faults` meets one of the reconciler's next lookups. */
    lookups,
    /** The fault that waits for each order, by its id. */
    slots,
    recordOf: (order: Order) => store.get(idOf(order)),
    deliver: (orders: readonly Order[]) =>
      pMap(orders, deliverOne, { concurrency: settings.workerCount }),
    reconcile: () => invoke(reconciler, {}),
    /** Without orders, it selects all that are in review. */
    sendBack: (orders: readonly Order[], fault?: Fault) =>
      invoke(operator, { ids: orders.map(idOf) }, [{ fault }]),
    async chargeByHand({ orderId: reference, amountCents }: Order) {
      Object.assign(process.env, provider.clientEnvironment);
      await providerClient.charge({ reference, amountCents }, AbortSignal.timeout(10_000));
    },
    async skipHours(hours: number) {
      // A dead process's request would otherwise be hours on the wire.
      await waitFor('the provider to answer', () =>
        network.exchanges.every(({ answer, drop }) => answer ?? drop),
      );
      shiftMs += hours * 3_600_000;
    },
  };
}
