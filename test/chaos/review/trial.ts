// The second part of a `--steps` run: an outage puts orders in review, and they must come out again.
import type { OperationRecord } from '../../../src/core/record.js';
import { type Audit, audit, onceEach } from '../audit.js';
import type { BundlePath } from '../bundle.js';
import { isDecidedLater } from '../handlers/two-steps.js';
import { type Fault, type Order, planOf } from '../plan.js';
import type { Hits } from '../victim.js';
import { LOST_CHARGES, OPERATOR_FAULTS, RECHECK_FAULTS, WORKER_FAULTS } from './faults.js';
import { type Own, type Stage, startStage } from './stage.js';

export interface ReviewOutcome extends Audit {
  readonly orders: number;
  readonly parcels: Pick<Audit, 'duplicated' | 'lost'>;
  /** Records that a recheck took out of review, before any operator acted. */
  readonly confirmed: number;
  /** Records that heard `absent` in review. */
  readonly absent: number;
  /** Ids of orders that were in review uncharged, and were charged before they were sent back. */
  readonly chargedInReview: string[];
  /** Ids of orders that were in review charged, and that no recheck took out. */
  readonly leftInReview: string[];
  /** Records that the operator sent back, and that a worker then charged. */
  readonly sentBack: number;
  /** The same, but charged by hand while they were in review. */
  readonly doneByHand: number;
  /** The reconciler's are those of its rechecks. */
  readonly hits: Record<'workers' | 'reconciler' | 'operator', Hits>;
  readonly seconds: number;
}

const ORDER_COUNT = 40;
/** A failing `verify` gets a day. */
const OUTAGE_HOURS = 25;
/** Rechecks are at most six hours apart. */
const ROUND_HOURS = 7;
/** Longer than any lease, and than the gap before a `verify` or a `resume`. */
const RETRY_HOURS = 0.1;
/** For each part of the story. All of them together stay within a record's 30 days. */
const MAX_ROUNDS = 15;

const isInReview = (record?: OperationRecord) => record?.state === 'manual_review';
const heardAbsent = ({ history }: OperationRecord) =>
  history.some(({ event, verdict }) => event === 'rechecked' && verdict === 'absent');
/** Whether this event took the record out of review. */
const leftReviewBy = (wanted: string) => (record?: OperationRecord) =>
  record?.history.some(
    ({ event }, at, history) => event === wanted && history[at - 1]?.state === 'manual_review',
  );

export async function runReviewTrial(seed: number, bundlePath: BundlePath): Promise<ReviewOutcome> {
  const started: { stop(): Promise<void> }[] = [];
  const own: Own = (part) => {
    started.unshift(part);
    return part;
  };
  try {
    const orders = planOf(2 * ORDER_COUNT, seed).orders.filter((order) => !isDecidedLater(order));
    return await play(await startStage(bundlePath, own), orders.slice(0, ORDER_COUNT));
  } finally {
    for (const part of started) await part.stop();
  }
}

async function play(stage: Stage, orders: readonly Order[]): Promise<ReviewOutcome> {
  const { provider, lookups, slots, hits } = stage;
  const startedAtMs = Date.now();
  const isCharged = ({ orderId }: Order) =>
    provider.ledger.some(({ reference }) => reference === orderId);
  const idsOf = (list: readonly Order[]) => list.map(({ orderId }) => orderId);
  const arm = (list: readonly Order[], faults: readonly Fault[]) => {
    for (const [at, { orderId }] of list.entries())
      slots.set(orderId, { fault: faults[at % faults.length] });
  };
  async function where(list: readonly Order[], test: (record?: OperationRecord) => unknown) {
    const records = await Promise.all(list.map(stage.recordOf));
    return list.filter((_, at) => test(records[at]));
  }
  /** Plays rounds while any order passes the test. The verdict judges what is left after the last. */
  async function whileAny(
    test: (record?: OperationRecord) => unknown,
    playRound: (left: Order[], round: number) => Promise<unknown>,
  ) {
    for (let round = 0; round < MAX_ROUNDS; round++) {
      const left = await where(orders, test);
      if (left.length === 0) return;
      await playRound(left, round);
    }
  }
  async function passAfter(hours: number) {
    await stage.skipHours(hours);
    await stage.reconcile();
  }

  // Each charge, or its reply, is lost, and nobody can look it up for over a day.
  lookups.areDown = true;
  arm(orders, LOST_CHARGES);
  await stage.deliver(orders);
  await whileAny(
    (record) => record?.due && !isInReview(record),
    (_, round) => passAfter(round === 0 ? OUTAGE_HOURS : ROUND_HOURS),
  );
  const reviewed = await where(orders, isInReview);
  const charged = reviewed.filter(isCharged);
  const uncharged = reviewed.filter((order) => !isCharged(order));

  // The lookups are back, and the reconciler alone asks again.
  lookups.areDown = false;
  slots.clear();
  await whileAny(
    (record) => isInReview(record) && !heardAbsent(record),
    (_, round) => {
      lookups.faults = [...(RECHECK_FAULTS[round] ?? [])];
      return passAfter(ROUND_HOURS);
    },
  );
  const recheckHits = { ...hits.reconciler };
  const confirmed = await where(charged, leftReviewBy('verified-correct'));
  const leftInReview = await where(charged, isInReview);
  const absent = await where(uncharged, (record) => record && heardAbsent(record));

  // Whatever could charge an order that has heard `absent` gets its chance.
  await stage.deliver(orders);
  await passAfter(ROUND_HOURS);
  await stage.deliver(uncharged);
  const chargedInReview = uncharged.filter(isCharged);

  // This is why `absent` is only evidence: a person who saw the list may charge by hand.
  const byHand = uncharged.filter((_, at) => at % 8 === 0);
  for (const order of byHand) await stage.chargeByHand(order);
  for (const [turn, fault] of OPERATOR_FAULTS.entries())
    await stage.sendBack(
      uncharged.filter((_, at) => at % 5 === turn),
      fault,
    );
  await whileAny(isInReview, () => stage.sendBack([]));
  const sentBack = await where(uncharged, leftReviewBy('decided-verify'));

  const leftToWorkers = uncharged.filter((order) => !isCharged(order));
  arm(leftToWorkers, WORKER_FAULTS);
  await whileAny(
    (record) => record?.state !== 'completed',
    async (left, round) => {
      lookups.faults = round === 0 ? [...RECHECK_FAULTS[2]] : [];
      await passAfter(RETRY_HOURS);
      await stage.deliver(left);
    },
  );

  const parcels = provider.customerWrites.map(({ customerId }) => customerId);
  return {
    ...audit(orders, provider.ledger),
    orders: orders.length,
    parcels: onceEach(orders, parcels),
    confirmed: confirmed.length,
    absent: absent.length,
    chargedInReview: idsOf(chargedInReview),
    leftInReview: idsOf(leftInReview),
    sentBack: sentBack.filter((order) => leftToWorkers.includes(order) && isCharged(order)).length,
    doneByHand: sentBack.filter((order) => byHand.includes(order)).length,
    hits: { ...hits, reconciler: recheckHits },
    seconds: Math.round((Date.now() - startedAtMs) / 1000),
  };
}
