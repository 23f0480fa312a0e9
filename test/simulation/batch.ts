import type { Counts } from './checker/checker.js';
import { play } from './history.js';
import { Random } from './random.js';
import { drawScenario, traitsOf } from './scenarios.js';

export { ENUMERATED, enumerate } from './interleavings.js';
export { play };

export interface Failure {
  readonly seed: number;
  readonly scenario: string;
  readonly violation: string;
}

export interface Totals {
  histories: number;
  readonly faults: Counts;
  /** What the checker allowed, but counted. */
  readonly counts: Counts;
  /** How many operations ended in each state, by each trait of their scenario. */
  readonly ends: Counts;
  /** The first violation of each history that had one. */
  readonly failures: Failure[];
}

export const noTotals = (): Totals => ({
  histories: 0,
  faults: {},
  counts: {},
  ends: {},
  failures: [],
});

export const traitsOfSeed = (seed: number): string[] =>
  traitsOf(drawScenario(new Random(seed), seed));

/** Goes through `count` seeds from `firstSeed` on, and plays those with all the `wanted` traits. */
export async function playAll(
  firstSeed: number,
  count: number,
  wanted: readonly string[] = [],
): Promise<Totals> {
  const totals = noTotals();
  for (let seed = firstSeed; seed < firstSeed + count; seed++) {
    const traits = traitsOfSeed(seed);
    if (!wanted.every((trait) => traits.includes(trait))) continue;
    const { violations, faults, counts, states } = await play(seed).catch((cause) => {
      throw new Error(`The simulation itself failed. See where with --seed ${seed}`, { cause });
    });
    totals.histories++;
    add(totals.faults, faults);
    add(totals.counts, counts);
    for (const state of states)
      for (const trait of traits) add(totals.ends, { [`${trait}: ${state}`]: 1 });
    const [violation] = violations;
    if (violation) totals.failures.push({ seed, scenario: traits.join(', '), violation });
  }
  return totals;
}

export async function traces(seeds: readonly number[]): Promise<string[][]> {
  const all: string[][] = [];
  for (const seed of seeds) {
    const trace: string[] = [];
    await play(seed, trace);
    all.push(trace);
  }
  return all;
}

/** Plays only the seeds whose scenario has all these traits, until one of them fails. */
export async function firstFailure(
  traits: readonly string[],
  maxHistories: number,
): Promise<(Failure & { histories: number }) | undefined> {
  for (let seed = 1, histories = 0; histories < maxHistories; seed++) {
    const played = await playAll(seed, 1, traits);
    histories += played.histories;
    const [failure] = played.failures;
    if (failure) return { ...failure, histories };
  }
  return undefined;
}

export function add(sums: Counts, counts: Counts): void {
  for (const [name, count] of Object.entries(counts)) sums[name] = (sums[name] ?? 0) + count;
}
