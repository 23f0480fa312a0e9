// One history's service: a program, its author's habits, the way it is wired up, and where it runs.
import { HOSTS, type Host } from './process.js';
import { CHANGES, PROGRAMS, type Release } from './programs.js';
import type { Random } from './random.js';

export const EDGES = [
  'httpHandler',
  'idempotentHttp',
  'run',
  'webhookHandler',
  'sqsHandler',
  'idempotentSqs',
  'jobWorker',
] as const;
export type Edge = (typeof EDGES)[number];

export interface Habits {
  readonly ignoresSignal: boolean;
  /** What the handler does with an error. A number is the status that it returns. */
  readonly onError: 'throws' | 'returns it' | number;
  /** The last two leave the call running when they fail. */
  readonly calls: 'awaited' | 'with its own timeout' | 'in Promise.all with a read';
  /** How a handler under `idempotentSqs` goes through its batch. */
  readonly batch: 'allSettled' | 'all' | 'loop' | 'batchItemFailures';
}

export interface Middy {
  readonly major: 6 | 7;
  readonly timeoutEarlyInMillis: number;
  /** Its `timeoutEarlyResponse` returns, where the default throws. */
  readonly answersTimeout: boolean;
  /** An `onError` hook turns every error into a 500. */
  readonly rendersErrors: boolean;
}

export interface Scenario {
  readonly program: string;
  readonly edge: Edge;
  readonly host: Host;
  readonly habits: Habits;
  readonly middy?: Middy | undefined;
  /** The first release, and the one that a deploy brings. */
  readonly releases: readonly [Release] | readonly [Release, Release];
  readonly change?: string | undefined;
  /** A duplicate waits a little for a running attempt. */
  readonly waits?: boolean;
  /** `run` is not given Lambda's context. */
  readonly dropsContext?: boolean;
  /** Its queue is FIFO, and all messages or jobs are in one group. */
  readonly fifo?: boolean;
  /** The event source mapping lacks ReportBatchItemFailures. */
  readonly wholeBatches?: boolean;
  /** A request carries a version, and a newer one at the provider supersedes it. */
  readonly versioned?: boolean;
  /** The effect whose requests the provider accepts, to decide them later. */
  readonly decidedLater?: string | undefined;
}

export const CAREFUL: Habits = {
  ignoresSignal: false,
  onError: 'throws',
  calls: 'awaited',
  batch: 'allSettled',
};

const WEIGHTED_PROGRAMS = [
  ...(['one call', 'steps', 'fallback', 'unsafe with steps'] as const),
  ...(['one call', 'steps', 'fallback', 'unsafe with steps'] as const),
  'one call',
  'FIFO group',
] as const;

export function drawScenario(random: Random, seed: number): Scenario {
  const program = random.pick(WEIGHTED_PROGRAMS);
  const edge = random.pick(EDGES);
  const host = random.pick(['sandbox', ...HOSTS] as const);
  const first: Release = {
    ...PROGRAMS[program](random),
    resumes: random.chance(0.4),
    spotChecks: random.chance(0.1),
    impatient: seed % 4 === 0,
  };
  const [change, changed] = random.pick(Object.entries(CHANGES));
  const acts = random.chance(0.5) ? changed(first.acts, random) : undefined;
  const wholeBatches = random.chance(0.2);

  const versioned = edge === 'jobWorker' && program === 'one call' && !acts;
  const isInMiddy = edge.startsWith('idempotent') || random.chance(0.4);
  return {
    program,
    edge,
    host,
    habits: drawHabits(random),
    middy: isInMiddy ? drawMiddy(random, edge, wholeBatches) : undefined,
    releases: acts ? [first, { ...first, acts }] : [first],
    change: acts && change,
    waits: random.chance(0.2),
    dropsContext: edge === 'run' && random.chance(0.3),
    fifo: (edge === 'sqsHandler' || edge === 'jobWorker') && random.chance(0.4),
    wholeBatches,
    versioned,
    // A callback names its step, which a deploy may have changed.
    decidedLater:
      !acts && !versioned && random.chance(0.3) ? random.pick(first.acts)?.effect : undefined,
  };
}

function drawHabits(random: Random): Habits {
  const careless = ['returns it', 400, 409, 429, 500] as const;
  const hasty = ['with its own timeout', 'in Promise.all with a read'] as const;
  return {
    ignoresSignal: random.chance(0.7),
    onError: random.chance(0.5) ? 'throws' : random.pick(careless),
    calls: random.chance(0.7) ? 'awaited' : random.pick(hasty),
    batch: random.pick(['allSettled', 'all', 'loop', 'batchItemFailures'] as const),
  };
}

function drawMiddy(random: Random, edge: Edge, wholeBatches: boolean): Middy {
  const isMiddleware = edge.startsWith('idempotent');
  // A hook around a wrapper would swallow the error that is all that keeps a whole batch.
  const mayRender = isMiddleware || !wholeBatches;
  return {
    // Middy 6 has one signal for its whole module, which the simulated processes would share.
    major: isMiddleware && random.chance(0.4) ? 6 : 7,
    timeoutEarlyInMillis: random.pick([0, 5, 5, 1000, 10_000]),
    answersTimeout: random.chance(0.4),
    rendersErrors: mayRender && random.chance(0.4),
  };
}

/** The words by which scenarios are shown, counted and picked. */
export function traitsOf(scenario: Scenario): string[] {
  const { program, edge, host, change, middy, habits, decidedLater } = scenario;
  const { onError, calls } = habits;
  const handling = typeof onError === 'number' ? `returns ${onError}` : onError;
  return [
    program,
    edge,
    host,
    handling,
    calls,
    middy && 'in Middy',
    change,
    decidedLater && 'decided later',
  ].filter((trait) => trait !== undefined);
}
