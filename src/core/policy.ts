import type { Terms } from './record.js';
import type { SafeToRerun } from './safety.js';

export interface StepPolicy {
  /** The step's name, and then those that it had in earlier deploys. */
  readonly names: readonly [string, ...string[]];
  readonly safeToRerun: SafeToRerun;
  /** It has a `compensate`, which must hear of a start that never reported back. */
  readonly undoable: boolean;
}

/** What the deployed code says about an operation. */
export interface Policy {
  readonly name: string;
  readonly safeToRerun: SafeToRerun;
  readonly terms: Terms;
  readonly stepPolicies?: readonly StepPolicy[];
  /** The targets that have a `compensate`. Absent if none has. */
  readonly compensable?: readonly string[] | undefined;
  /**
   * The author has not set `escalateAfterSeconds`. The stored terms cannot tell: an always-safe step
   * makes them `watched` too.
   */
  readonly ridesOutOutages?: boolean | undefined;
}

export function stepPolicyOf({ stepPolicies }: Policy, name: string): StepPolicy | undefined {
  return stepPolicies?.find(({ names }) => names.includes(name));
}

/** The start of such a step is not written: it is always safe to repeat, and never undone. */
export function isUntraced({ safeToRerun, undoable }: StepPolicy): boolean {
  return safeToRerun === true && !undoable;
}
