// The person on call. They are truthful, but slow enough for the record to move meanwhile.
import type { OperationRecord } from 'semel';
import { type Account, type Effect, goalsOf } from './checker/account.js';
import { Admin } from './product.js';
import { HOUR, MINUTE } from './simulator.js';
import { responseTo, store } from './work.js';
import type { World } from './world.js';

const MAX_DECISIONS = 5;

type Shown = NonNullable<Awaited<ReturnType<Admin['find']>>>;
type Choice = Pick<Parameters<Admin['resolve']>[0], 'action' | 'step' | 'resultJson'>;

/** Decides on what is listed for review. One who `meddles` also picks on records that are not. */
export function operator(world: World, meddles: boolean): () => void {
  const { simulator, fleet, table } = world;
  const { random } = simulator;
  const admin = new Admin(store, async () => 'simulated');
  const open = new Set<string>();
  let decisions = 0;
  async function review(operationId: string): Promise<void> {
    await simulator.sleep(random.spread(5 * MINUTE));
    const shown = (await fleet.invoke('operator', () => admin.find(operationId)))?.value;
    // Long enough for any request that is on its way to the provider in the usual time.
    await simulator.sleep(random.between(2 * MINUTE, 6 * MINUTE));
    const choice = shown && choose(world, shown);
    if (shown && choice) {
      simulator.trace?.(`operator: chooses ${JSON.stringify(choice)}`);
      const { revision } = shown;
      await fleet.invoke('operator', () =>
        admin.resolve({ ...choice, operationId, revision, reason: 'looked it up' }),
      );
    }
    open.delete(operationId);
    look();
  }
  const isOfInterest = ({ due, operation }: OperationRecord): boolean =>
    due?.lane === 'review' || (meddles && operation === 'work');
  function look(): void {
    for (const record of table.records.values()) {
      if (!isOfInterest(record) || open.has(record.id) || decisions++ >= MAX_DECISIONS) continue;
      open.add(record.id);
      void review(record.id);
    }
  }
  return look;
}

function choose(world: World, shown: Shown): Choice | undefined {
  const { checker, simulator } = world;
  const { random } = simulator;
  // This takes no look at the provider, so it is for Semel to refuse wherever it is unsafe.
  if (shown.state === 'manual_review' && random.chance(0.25)) return { action: 'verify' };
  if (shown.operation === 'semel:outbox') return { action: 'retry' };

  const account = checker.accountOf(shown.subject as never);
  if (shown.evicted) return shown.possibleDuplicate ? { action: 'acknowledge' } : undefined;
  if (isStillRunning(world, account)) return undefined;
  const anyOf = (...actions: Choice['action'][]): Choice => ({ action: random.pick(actions) });

  // A `retry` of what has completed is a slip of the hand, which Semel must refuse.
  if (shown.state === 'completed') return anyOf('acknowledge', 'compensate', 'evict', 'retry');
  if (['failed', 'compensated', 'not_applicable'].includes(shown.state))
    return anyOf('acknowledge', 'evict');
  if (account.record.compensation) {
    if (account.hasCompleted && random.chance(0.6)) return { action: 'retry' };
    return { action: 'compensated' };
  }
  return settle(world, shown, account);
}

/** Looks for every effect at the provider, and goes by that. */
function settle(
  { checker, simulator, provider, scenario }: World,
  shown: Shown,
  account: Account,
): Choice {
  const { random } = simulator;
  const { intent, calls, effects } = account;
  const references = new Set(calls.map(({ reference }) => reference));
  const found = [...references].filter((reference) => checker.lookUp(intent, reference));
  const open = shown.steps.find(({ state, id }) => state === 'started' && found.includes(id));
  if (open) return { action: 'completed', step: open.name, resultJson: 'true' };

  const reached = effects.map(({ call }) => call.act.goal);
  const isDone = scenario.releases.some(
    (release) => !release.commits && goalsOf(release).every((goal) => reached.includes(goal)),
  );
  if (isDone && random.chance(0.7))
    return { action: 'completed', resultJson: JSON.stringify(responseTo(intent, 201, 'operator')) };
  if (found.length === 0 && provider.version > Number(intent.version))
    return { action: 'not-applicable' };
  if (found.length === 0 && random.chance(0.3)) return { action: 'failed' };
  const failed = shown.steps.find(({ state }) => state === 'failed');
  if (failed && scenario.program !== 'fallback' && random.chance(0.5))
    return { action: 'retry', step: failed.name };
  // Unless the steps have changed, a retry is no harm to one that is always safe.
  const isNoObstacle = ({ call: { reference, act } }: Effect): boolean =>
    shown.steps.some(({ state, id }) => state === 'done' && id === reference) ||
    (act.safeToRerun === true && !scenario.change);
  return { action: effects.every(isNoObstacle) && random.chance(0.7) ? 'retry' : 'compensate' };
}

/** The review of an attempt that has run for an hour says so, and nobody decides over its head. */
function isStillRunning({ simulator }: World, { runs }: Account): boolean {
  return runs.some(
    ({ by: { process }, claimedAtMs, calls }) =>
      !process.dead &&
      process.host !== 'sandbox' &&
      simulator.nowMs - claimedAtMs > HOUR &&
      calls.some(({ endedAtMs }) => endedAtMs === undefined) &&
      process.pauses.length === 0,
  );
}
