// Not a sample but every order in which two workers, a reconciler and the clock can take turns.
import { reconcileOnce, submit } from './actors.js';
import type { Counts } from './checker/checker.js';
import { Faults } from './faults.js';
import { Fleet, type Handler, type Role } from './fleet.js';
import { type Arrival, Network, type Trip } from './network.js';
import type { Process } from './process.js';
import { type Release, unsafeAct } from './programs.js';
import { Random } from './random.js';
import { CAREFUL, type Scenario } from './scenarios.js';
import { drained, MINUTE, Simulator } from './simulator.js';
import { World } from './world.js';

/** Its retry asks `verify`. That adds three turns, so the reconciler comes only at the end. */
const RETRY_ASKS = 'enumerated, and the retry asks';

export const ENUMERATED = {
  unsafe: scenarioOf({ acts: [unsafeAct('payout')] }),
  repeatable: scenarioOf({ acts: [{ ...unsafeAct('payout'), safeToRerun: true }] }),
  'unsafe with a step': scenarioOf({ acts: [unsafeAct('notice'), unsafeAct('charge', 'charge')] }),
  'two steps and a commit': scenarioOf({
    acts: [unsafeAct('reserve', 'reserve'), unsafeAct('charge', 'charge')],
    commits: 'event',
  }),
  'verify on retry': { ...scenarioOf({ acts: [unsafeAct('payout')] }), program: RETRY_ASKS },
};

const INTENT = { scope: 'a', key: 'k', amount: 1 };
/** Past a lease and the verify delay after it. */
const JUMP_MS = 2 * MINUTE;

type Turn = () => unknown;

/** On Managed Instances, since a sandbox would not live through a jump of the clock. */
function scenarioOf(release: Omit<Release, 'flow'>): Scenario {
  return {
    program: 'enumerated',
    edge: 'httpHandler',
    host: 'shared',
    habits: { ...CAREFUL, ignoresSignal: true },
    releases: [{ ...release, flow: 'in turn' }],
  };
}

const unverified = new WeakMap<Release, Release>();

/** Beside a reconciler, a retry's own question gives too many orders to try. */
function withoutVerify(release: Release): Release {
  const acts = release.acts.map((act) => ({ ...act, verifies: false }));
  const known = unverified.get(release) ?? { ...release, acts };
  unverified.set(release, known);
  return known;
}

/** Starts each invocation at once, in a process of its own. No timer ever fires. */
class Unscheduled extends Fleet {
  readonly processes: Process[] = [];

  override invoke<T>(role: Role, handler: Handler<T>): Promise<{ value: T } | undefined> {
    const by = this.invocationOf(role, this.spawn('shared'));
    if (role === 'api' && this.world.scenario.program !== RETRY_ASKS)
      Object.assign(by.process, { release: withoutVerify(by.process.release) });
    this.processes.push(by.process);
    this.world.simulator.current = by;
    return handler(this.contextOf(by), by).then(
      (value) => ({ value }),
      (error) => void this.world.escaped(error),
    );
  }
}

/** Holds each request until it is given a turn. */
class TurnTaking extends Network {
  readonly waiting: Turn[] = [];

  override request<T>(_: Trip, arrive: Arrival<T>): Promise<T> {
    const { simulator } = this.world;
    const by = simulator.current;
    return new Promise((resolve) => {
      this.waiting.push(() => {
        simulator.current = by;
        resolve(arrive(simulator.nowMs));
      });
    });
  }
}

/** Follows `path`, then always takes the first turn on offer. Returns how many each step offered. */
async function follow(scenario: Scenario, path: readonly number[], trace?: string[]) {
  const simulator = new Simulator(new Random(0), trace);
  const world = new World(scenario, simulator, new Faults(simulator, false));
  const fleet = new Unscheduled(world);
  const network = new TurnTaking(world);
  Object.assign(world, { fleet, network });
  const { waiting } = network;
  // The outbox has its own records, and would multiply the orders without touching this key.
  world.table.lanes = ['work'];
  world.queues.send = async (envelopes) => envelopes.map(() => undefined);
  world.checker.messages.finish = () => {};

  /** Nothing is seen of a process before its first request, so the two are one turn. */
  const start = (begin: Turn) => async () => {
    const before = waiting.length;
    begin();
    await drained();
    waiting.splice(before)[0]?.();
  };
  const worker = start(() => submit(world, INTENT));
  let jumps = 0;
  // Whatever is running stands still meanwhile.
  const jump = () => {
    for (const process of fleet.processes) process.pause(JUMP_MS);
    simulator.nowMs += JUMP_MS;
    // One for each worker's lease.
    if (++jumps < 2) waiting.push(jump);
  };
  // The workers are alike, so the second never starts first.
  const first = () => waiting.push(worker) && worker();
  const pass = scenario.program === RETRY_ASKS ? [] : [start(() => reconcileOnce(world))];
  waiting.push(first, ...pass, jump);

  const offered: number[] = [];
  while (waiting.length > 0) {
    const choice = path[offered.length] ?? 0;
    offered.push(waiting.length);
    await waiting.splice(choice, 1)[0]?.();
    await drained();
  }
  // Whatever is left must come to rest without the workers.
  for (let passes = 0; passes < 4 && world.table.nextDueMs() !== undefined; passes++) {
    simulator.nowMs = Math.max(simulator.nowMs, world.table.nextDueMs() ?? 0);
    void reconcileOnce(world);
    for (await drained(); waiting.length > 0; await drained()) waiting.shift()?.();
  }
  world.checker.atRest();
  world.checker.finish();
  return { offered, checker: world.checker };
}

export interface Enumeration {
  orders: number;
  /** Effects that a paused worker repeated. */
  repeats: number;
  /** Calls of `verify` by a retry. */
  questions: number;
  /** What happened in the first order that broke a promise. */
  failure?: string;
}

/** The turns that a share of the orders has in common. */
const SHARED_TURNS = 10;

/** With `shares`, tries only one share of the orders, so that several threads can divide them. */
export async function enumerate(
  name: keyof typeof ENUMERATED,
  share = 0,
  shares = 1,
): Promise<Enumeration> {
  const scenario = ENUMERATED[name];
  const result: Enumeration = { orders: 0, repeats: 0, questions: 0 };
  let opening = 0;
  for (let path: number[] = []; ; ) {
    const { offered, checker } = await follow(scenario, path);
    const isOwn = opening % shares === share;
    if (isOwn) {
      result.orders++;
      result.questions += checker.counts['questions: by a retry'] ?? 0;
      result.repeats += repeatsIn(checker.counts);
    }
    if (checker.violations.length > 0) {
      const trace: string[] = [];
      await follow(scenario, path, trace);
      return { ...result, failure: trace.join('\n') };
    }
    const taken = offered
      .map((_, step) => path[step] ?? 0)
      .slice(0, isOwn ? undefined : SHARED_TURNS);
    const open = taken.findLastIndex((choice, step) => choice + 1 < (offered[step] ?? 0));
    if (open < 0) return result;
    if (open < SHARED_TURNS) opening++;
    path = [...taken.slice(0, open), (taken[open] ?? 0) + 1];
  }
}

const repeatsIn = (counts: Counts): number => counts['repeated effects: process paused'] ?? 0;
