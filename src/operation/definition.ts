import {
  aBoolean,
  aFunction,
  anObject,
  aStore,
  between,
  checkOptions,
  type Rule,
  show,
  wholeBetween,
} from '../checks/options.js';
import { invalidUse } from '../core/errors.js';
import { DEFAULT_ESCALATE_AFTER_MS } from '../core/outage.js';
import type { Policy, StepPolicy } from '../core/policy.js';
import { WHOLE_OPERATION } from '../core/record.js';
import { loggable, sentence } from '../core/sentence.js';
import type { AnyOperation, OperationOptions, StepOptions } from './types.js';

const DAY_SECONDS = 86_400;
const MAX_SECONDS = 3650 * DAY_SECONDS;
const NAME = /^[A-Za-z0-9][\w./-]{0,127}$/;
const NAME_EXPECTED =
  'up to 128 letters, digits and the signs - _ . /, starting with a letter or digit';

const duration = between(0.001, MAX_SECONDS);

const safeToRerun: Rule = {
  required: true,
  expected:
    'true, false or { withinSeconds }. After a timeout or a crash, may the work run again?\n' +
    '  true: yes, a second run does no harm. { withinSeconds }: yes, while the provider deduplicates.\n' +
    '  false: no (a charge, an email). Semel holds the key until verify or a person settles it',
  accepts: (value) =>
    typeof value === 'boolean' ||
    (Object.keys(Object(value)).length === 1 && duration.accepts(Object(value).withinSeconds)),
};

const EFFECT_RULES = { safeToRerun, verify: aFunction, compensate: aFunction };

const STEP_RULES = {
  ...EFFECT_RULES,
  renamedFrom: {
    expected: "the step's earlier name, or a list of them",
    accepts: (value) => [value].flat().every((name) => typeof name === 'string' && NAME.test(name)),
  },
} satisfies Record<keyof StepOptions, Rule>;

const RULES = {
  name: {
    required: true,
    expected: NAME_EXPECTED,
    accepts: (value) => typeof value === 'string' && NAME.test(value),
  },
  store: aStore,
  ...EFFECT_RULES,
  steps: anObject,
  resume: aFunction,
  spotCheckFraction: between(0, 1),
  commitOnly: aBoolean,
  storeResult: aBoolean,
  retentionSeconds: duration,
  auditRetentionSeconds: duration,
  verifyAfterSeconds: between(0, MAX_SECONDS),
  escalateAfterSeconds: between(0, MAX_SECONDS),
  maxAttempts: wholeBetween(1, 1000),
  leaseSeconds: between(0.001, DAY_SECONDS),
  classifyError: aFunction,
  onEvent: aFunction,
} satisfies Record<keyof OperationOptions, Rule>;

/** An operation's options, checked and with defaults filled in. */
export interface Definition extends Policy {
  readonly options: OperationOptions;
  readonly leaseMs: number;
  /** By each name that a record may know the step by. */
  readonly steps: ReadonlyMap<string, StepOptions>;
  readonly stepPolicies: readonly StepPolicy[];
  /** The operation or one of its steps is not always safe to rerun. */
  readonly hasUnsafeWork: boolean;
}

const definitions = new WeakMap<object, Definition>();

/** `where` names the public function that was given the operation, for its error. */
export function definitionOf(operation: AnyOperation, where = 'Semel'): Definition {
  if (!anObject.accepts(operation?.options)) {
    throw invalidUse(
      sentence`${loggable(where)}: the operation is ${show(operation)}. Pass the result of defineOperation.`,
    );
  }
  const definition =
    definitions.get(operation) ?? checkedDefinition(operation.options as OperationOptions);
  definitions.set(operation, definition);
  return definition;
}

export function checkedDefinition(options: OperationOptions): Definition {
  checkOptions('defineOperation', options, RULES);
  const steps = new Map<string, StepOptions>();
  const stepPolicies = Object.entries(options.steps ?? {}).map(([name, step]): StepPolicy => {
    if (!NAME.test(name))
      throw invalidUse(
        sentence`defineOperation: a step is called ${show(name)}. Use ${loggable(NAME_EXPECTED)}.`,
      );
    checkOptions(`defineOperation, step ${name}`, step, STEP_RULES);
    const names = [name, ...[step.renamedFrom ?? []].flat()] as const;
    for (const each of names) {
      if (steps.has(each))
        throw invalidUse(
          sentence`defineOperation: ${loggable(each)} is the name or renamedFrom of two steps.`,
        );
      steps.set(each, step);
    }
    return { names, safeToRerun: step.safeToRerun, undoable: step.compensate !== undefined };
  });
  if (options.commitOnly && (options.safeToRerun !== true || steps.size > 0)) {
    throw invalidUse(
      'defineOperation: commitOnly is true, so duplicates run the handler side by side. Set safeToRerun: true and declare no steps, or remove commitOnly.',
    );
  }
  if (options.spotCheckFraction && ![options, ...steps.values()].some(({ verify }) => verify))
    throw invalidUse('defineOperation: spotCheckFraction needs a verify, and there is none.');
  if (options.resume && steps.size === 0) {
    throw invalidUse(
      'defineOperation: resume goes on after a finished step, and there are no steps. Put each effect in a step, or remove resume.',
    );
  }
  // The start of an always-safe step is not recorded, so any lapsed attempt may be half done.
  const hasUnrecordedSteps = [...steps.values()].some((step) => step.safeToRerun === true);
  const terms = {
    retentionMs: toMs(options.retentionSeconds ?? 30 * DAY_SECONDS),
    verifyAfterMs: toMs(options.verifyAfterSeconds ?? 60),
    escalateAfterMs: toMs(options.escalateAfterSeconds ?? DEFAULT_ESCALATE_AFTER_MS / 1000),
    maxAttempts: options.maxAttempts ?? 5,
    auditRetentionMs: options.auditRetentionSeconds && toMs(options.auditRetentionSeconds),
    dropsResults: options.storeResult === false || undefined,
    capped: options.maxAttempts !== undefined || undefined,
    watched: options.escalateAfterSeconds !== undefined || hasUnrecordedSteps || undefined,
    resumable: options.resume && (true as const),
  };
  // Inside Lambda but given no context, a shorter lease could lapse under a running invocation.
  const leaseMs = toMs(options.leaseSeconds ?? (process.env.AWS_LAMBDA_FUNCTION_NAME ? 900 : 60));
  const { name, safeToRerun } = options;
  const hasUnsafeWork = [options, ...stepPolicies].some((work) => work.safeToRerun !== true);
  const targets = [...steps, [WHOLE_OPERATION, options] as const];
  const undoable = targets.filter(([, target]) => target.compensate).map(([each]) => each);
  const compensable = undoable.length > 0 ? undoable : undefined;
  return {
    compensable,
    ridesOutOutages: options.escalateAfterSeconds === undefined,
    name,
    safeToRerun,
    terms,
    options,
    leaseMs,
    steps,
    stepPolicies,
    hasUnsafeWork,
  };
}

function toMs(seconds: number): number {
  return Math.round(seconds * 1000);
}
