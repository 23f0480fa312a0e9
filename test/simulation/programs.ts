// What the handler under test does, as plain data, and how a deploy changes that.
import type { SafeToRerun } from 'semel';
import type { Random } from './random.js';

/** One call to the provider. */
export interface Act {
  readonly effect: string;
  /** Acts with one goal stand in for each other, so at most one of them may have its effect. */
  readonly goal: string;
  /** Absent for a call outside the steps, whose settings are then the operation's. */
  readonly step?: string | undefined;
  readonly renamedFrom?: string | undefined;
  readonly safeToRerun: SafeToRerun;
  readonly verifies: boolean;
  readonly compensates: boolean;
  /** The handler catches its error and goes on without it. */
  readonly optional?: boolean;
}

export interface Release {
  readonly acts: readonly Act[];
  /** With `collecting`, it tries every act in turn, and then throws the errors that it has caught. */
  readonly flow: 'in turn' | 'in parallel' | 'collecting';
  /** It commits a write and an event, or two events of one FIFO group. */
  readonly commits?: 'event' | 'group' | undefined;
  /** Every effect is in a step, but the operation still says `safeToRerun: false`. */
  readonly cautious?: boolean;
  /** With steps, its handler is also its `resume`. */
  readonly resumes?: boolean;
  /** All its completed work is verified again. */
  readonly spotChecks?: boolean;
  /** It sets `escalateAfterSeconds` to an hour, which then holds for a failing `verify` too. */
  readonly impatient?: boolean;
}

const BRIEFLY = { withinSeconds: 600 };
const FOR_A_DAY = { withinSeconds: 86_400 };

export function unsafeAct(effect: string, step?: string): Act {
  return { effect, goal: effect, step, safeToRerun: false, verifies: true, compensates: !!step };
}

function drawAct(random: Random, effect: string, step?: string): Act {
  return {
    ...unsafeAct(effect, step),
    safeToRerun: random.pick([false, false, false, BRIEFLY, true, true]),
    verifies: random.chance(0.92),
    compensates: random.chance(0.6),
  };
}

function drawSteps(random: Random, ...effects: string[]): Act[] {
  return effects.map((effect) => drawAct(random, effect, effect));
}

const drawFlow = (random: Random): Release['flow'] =>
  random.pick(['in turn', 'in turn', 'in parallel', 'collecting'] as const);

export const PROGRAMS = {
  'one call': (random) => ({ acts: [drawAct(random, 'payout')], flow: 'in turn' }),
  steps: (random) => ({
    acts: [
      ...drawSteps(random, 'reserve', 'charge'),
      ...(random.chance(0.3) ? [{ ...drawAct(random, 'email', 'email'), optional: true }] : []),
    ],
    flow: drawFlow(random),
    commits: random.chance(0.5) ? 'event' : undefined,
    cautious: random.chance(0.1),
  }),
  fallback: (random) => ({
    acts: [
      ...drawSteps(random, 'card', 'wallet').map((act) => ({ ...act, goal: 'payment' })),
      ...drawSteps(random, 'ship'),
    ],
    flow: 'in turn',
  }),
  'unsafe with steps': (random) => {
    const notice = {
      ...drawAct(random, 'notice'),
      safeToRerun: random.pick([false, false, BRIEFLY, BRIEFLY, true]),
    };
    const charge = { ...drawAct(random, 'charge', 'charge'), optional: random.chance(0.4) };
    return {
      acts: random.chance(0.7) ? [notice, charge] : [charge, notice],
      flow: drawFlow(random),
    };
  },
  'FIFO group': () => ({ acts: [], flow: 'in turn', commits: 'group' }),
} satisfies Record<string, (random: Random) => Release>;

/** Each gives the acts of the next release, or `undefined` if it does not suit this program. */
export const CHANGES = {
  'no longer safe': (acts, random) =>
    changeOne(acts, random, ({ safeToRerun }) =>
      safeToRerun === false ? undefined : { safeToRerun: random.pick([false, false, BRIEFLY]) },
    ),
  'safe for longer': (acts, random) =>
    changeOne(acts, random, ({ safeToRerun }) =>
      safeToRerun === true ? undefined : { safeToRerun: random.pick([FOR_A_DAY, true]) },
    ),
  'step renamed': (acts, random) =>
    changeOne(acts, random, ({ step }) => (step ? { step: `new-${step}` } : undefined)),
  'step renamed, with renamedFrom': (acts, random) =>
    changeOne(acts, random, ({ step }) =>
      step ? { step: `new-${step}`, renamedFrom: step } : undefined,
    ),
  'call moved into a step': (acts, random) =>
    // Beside steps, `safeToRerun: true` says that there is no call to move.
    changeOne(acts, random, ({ step, effect, safeToRerun }) =>
      step || (safeToRerun === true && acts.length > 1) ? undefined : { step: effect },
    ),
  'step added': (acts, random) => {
    const added = drawSteps(random, 'invoice');
    return random.chance(0.5) ? [...acts, ...added] : [...added, ...acts];
  },
  'step removed': (acts, random) => {
    const removable = acts.filter(({ step, effect, goal }) => step && goal === effect);
    const removed = random.pick(removable);
    return removed && acts.filter((act) => act !== removed);
  },
} satisfies Record<string, (acts: readonly Act[], random: Random) => readonly Act[] | undefined>;

function changeOne(
  acts: readonly Act[],
  random: Random,
  change: (act: Act) => Partial<Act> | undefined,
): Act[] | undefined {
  const options = acts.flatMap((act, index) => {
    const changed = change(act);
    return changed ? [acts.with(index, { ...act, ...changed })] : [];
  });
  return random.pick(options);
}
