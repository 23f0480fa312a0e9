import type { AsyncHook } from 'node:async_hooks';
import {
  reconcileOnce,
  scheduleReconciler,
  scheduleReviewRounds,
  sender,
  submit,
} from './actors.js';
import { type Account, hasFailedStep, type Intent } from './checker/account.js';
import type { Counts } from './checker/checker.js';
import { hasVerify, NO_ANSWER, NO_ANSWER_FOR_TWO_HOURS, unknownIn } from './checker/progress.js';
import { type FaultCounts, Faults } from './faults.js';
import { Fleet } from './fleet.js';
import { operator } from './operator.js';
import { processWide } from './product.js';
import { Random } from './random.js';
import { drawScenario, type Scenario } from './scenarios.js';
import { DAY, HOUR, MINUTE, Simulator } from './simulator.js';
import { World } from './world.js';

/** One retry may only learn that a deploy has made the last attempt unsafe. */
const LAST_RETRIES = 3;

export interface History {
  readonly scenario: Scenario;
  readonly violations: readonly string[];
  readonly faults: FaultCounts;
  readonly counts: Counts;
  /** The state in which each operation ended. */
  readonly states: readonly string[];
}

/** Plays the history that the seed stands for. `trace` is filled with what happened. */
export async function play(seed: number, trace?: string[]): Promise<History> {
  dropOldTrails();
  const random = new Random(seed);
  const scenario = drawScenario(random, seed);
  const simulator = new Simulator(random, trace);
  const faults = new Faults(simulator);
  const world = new World(scenario, simulator, faults);
  const { checker } = world;
  const reject = (error: unknown): void => checker.expect(false, `nobody handled ${error}`);
  process.on('unhandledRejection', reject);
  const intent = arrange(world);

  checker.expect(await simulator.run(), 'the history never came to rest');
  checker.atRest();
  faults.stop();
  if (checker.violations.length === 0 && random.chance(0.5)) await retryToTheEnd(world);
  if (checker.violations.length === 0 && world.table.lanes.includes('review'))
    await askAgain(world);
  checker.finish();
  // Node reports rejections only between two turns of its event loop.
  await new Promise(setImmediate);
  process.off('unhandledRejection', reject);
  const violations = [...checker.violations];
  const counts = { ...checker.counts };
  const states = checker.accounts.map(({ record }) => record.state);
  if (violations.length === 0 && random.chance(0.1))
    violations.push(...(await comeBackAfterRetention(world, intent)));
  return { scenario, violations, faults: faults.counts, counts, states };
}

/** A sandbox that has ended takes Semel's hook on promises with it. Here it would slow later histories. */
function dropOldTrails(): void {
  const trails = processWide<{ users: number; hook: AsyncHook }>('trails', () => {
    throw new Error('src/runtime/trail.ts no longer keeps its hook under this name');
  });
  trails.users = 0;
  trails.hook.disable();
}

/** Returns the first intent. */
function arrange(world: World): Intent {
  const { simulator, faults, provider, table, scenario } = world;
  const { random } = simulator;
  const { versioned, releases, program, edge } = scenario;
  const first = { scope: 'a', key: 'k', amount: 1, ...(versioned && { version: 1 }) };
  const other = { ...first, key: 'other', ...(versioned && { version: 2 }) };
  const others = [first, first, other, { ...first, scope: 'b' }];
  // GitHub gives one id to several events, so there is no such thing as a reused key.
  if (edge !== 'webhookHandler') others.push({ ...first, amount: 2 });
  const intents = program === 'FIFO group' ? [first, other] : [first];
  for (let more = random.between(0, 2); more > 0; more--) intents.push(random.pick(others));

  if (random.chance(program === 'fallback' ? 0.3 : 0.08))
    provider.declines = random.pick(releases[0].acts)?.effect;
  table.soldOut = random.chance(0.06);
  if (versioned && faults.strikes('version change'))
    simulator.after(random.spread(5 * MINUTE), () => void provider.version++);

  world.watchers.push(scheduleReconciler(world));
  if (random.chance(0.4)) world.watchers.push(scheduleReviewRounds(world));
  if (random.chance(0.6)) world.watchers.push(operator(world, random.chance(0.35)));
  for (const intent of intents) void sender(world, intent);
  return first;
}

/** With the faults over, a retry must finish whatever was only waiting for one. */
async function retryToTheEnd(world: World): Promise<void> {
  const { simulator, checker, provider, table } = world;
  const { habits, releases, edge } = world.scenario;
  const hidesErrors =
    habits.onError !== 'throws' ||
    (edge === 'idempotentSqs' && habits.batch === 'batchItemFailures');
  // A handler that hides the provider's last word would be retried for ever.
  const collects = releases[0].flow === 'collecting';
  if (hidesErrors || collects) provider.declines = undefined;
  // So would one that goes past a failed step and hides that it gives up on it, since that is replayed.
  const awaitingRetry = () =>
    checker
      .awaitingRetry()
      .filter(({ record }) => !(hidesErrors && collects && hasFailedStep(record)));
  table.soldOut = false;
  provider.decidesLater = undefined;
  for (let tries = 0; tries < LAST_RETRIES; tries++) {
    const waiting = awaitingRetry();
    if (waiting.length === 0) return;
    simulator.trace?.('world: the faults are over, and a retry comes');
    for (const { intent } of waiting) simulator.after(2 * MINUTE, () => submit(world, intent));
    checker.expect(await simulator.run(), 'the history never came to rest');
  }
  for (const { intent } of awaitingRetry())
    checker.expect(false, 'retries without faults did not finish it', intent);
}

const CLOSES_OR_FREES = /^(?:claimed|decided-(?:failed|not-applicable|compensated?|evict))$/;

/** With the faults over, a pass must ask again about whatever is in review for want of an answer. */
async function askAgain(world: World): Promise<void> {
  const { simulator, checker, scenario } = world;
  const acts = scenario.releases.flatMap((release) => release.acts);
  const isUnanswered = ({ record, review, isEvicted }: Account): boolean =>
    record.state === 'manual_review' &&
    (review === NO_ANSWER || review === NO_ANSWER_FOR_TWO_HOURS) &&
    // A late worker may since have said that its step never began, which leaves nothing to ask.
    unknownIn(record, simulator.nowMs).some((name) => hasVerify(acts, name)) &&
    !isEvicted &&
    !record.possibleDuplicate;
  const unanswered = checker.accounts.filter(isUnanswered);
  // A deploy may have taken the `verify` away.
  if (unanswered.length === 0 || scenario.change) return;
  const fromMs = simulator.nowMs;
  simulator.after(7 * HOUR, () => reconcileOnce(world));
  checker.expect(await simulator.run(), 'the history never came to rest');
  for (const account of unanswered.filter(isUnanswered))
    checker.expect(account.lookedUpAtMs > fromMs, 'a review was a dead end', account.intent);
}

/** What is settled may be forgotten, whether or not TTL has deleted it yet. What is listed may not. */
async function comeBackAfterRetention(world: World, intent: Intent): Promise<string[]> {
  const { simulator, table, checker } = world;
  const before = checker.accounts.findLast(
    (account) => account.intent.key === intent.key && account.intent.scope === intent.scope,
  )?.record;
  if (!before || table.records.get(before.id) !== before) return [];
  world.watchers.length = 0;
  // No process lives for a month.
  world.fleet = new Fleet(world);
  simulator.after(31 * DAY, () => {
    table.deleteExpired();
    void submit(world, intent);
  });

  await simulator.run();
  const after = table.records.get(before.id);
  const isNew = Number(after?.createdAtMs) > before.createdAtMs;
  if (before.due) return isNew ? ['a record in review was forgotten'] : [];
  const latest = before.history.findLast(({ event }) => CLOSES_OR_FREES.test(event))?.event;
  if (latest?.startsWith('decided-') && latest !== 'decided-evict')
    return isNew ? ['a key that a person closed ran again'] : [];
  return isNew ? [] : ['an expired record still held its key'];
}
