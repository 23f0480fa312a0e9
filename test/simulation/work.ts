// Turns a release into the operation and the handler that its author would have written.
import {
  type Attempt,
  ConditionFailedError,
  defineOperation,
  FinalError,
  isSemelError,
  type StepOptions,
  type Verdict,
  type VerifyInput,
} from 'semel';
import { memoryStore } from 'semel/testing';
import type { Intent } from './checker/account.js';
import { ProviderError } from './network.js';
import type { Act, Release } from './programs.js';
import { EVENTS_URL, GROUP_URL } from './queue.js';
import type { Habits } from './scenarios.js';
import { SECOND } from './simulator.js';
import { world } from './world.js';

/** Never used: the world's table takes its place. */
export const store = memoryStore();

const OWN_TIMEOUT_MS = 5 * SECOND;
const GAVE_UP = new ProviderError('The handler stopped waiting');

/** It names its author, so that the checker can tell one attempt's result from another's. */
export function responseTo(
  intent: Intent,
  statusCode = 201,
  author = world.simulator.current?.name,
) {
  return { statusCode, body: JSON.stringify({ intent, author }) };
}

export function operationOf(release: Release, work: Work) {
  const { acts, cautious, resumes, spotChecks, impatient } = release;
  const outside = acts.find(({ step }) => !step);
  const steps = acts.flatMap((act): [string, StepOptions][] =>
    act.step ? [[act.step, { ...optionsOf(act), renamedFrom: act.renamedFrom ?? [] }]] : [],
  );
  return defineOperation({
    name: 'work',
    store,
    ...(outside ? optionsOf(outside) : { safeToRerun: !cautious }),
    steps: Object.fromEntries(steps),
    ...(resumes &&
      steps.length > 0 && { resume: (attempt) => work(attempt.subject as Intent, attempt) }),
    ...(spotChecks && acts.some(({ verifies }) => verifies) && { spotCheckFraction: 1 }),
    ...(impatient && { escalateAfterSeconds: 3600 }),
  });
}

function optionsOf(act: Act): StepOptions {
  const options: StepOptions = { safeToRerun: act.safeToRerun };
  if (act.verifies) options.verify = (input) => verify(act, input as VerifyInput<Intent>);
  if (act.compensates)
    options.compensate = ({ id, subject, signal }) =>
      world.provider.undo(act, subject as Intent, id, signal);
  return options;
}

async function verify(act: Act, input: VerifyInput<Intent>): Promise<Verdict<unknown>> {
  const { id, subject, signal } = input;
  const lookup = world.checker.asking(subject, act);
  const { found, version, undecided } = await world.provider.find(subject, act, id, signal);
  if (undecided) {
    lookup.verdict = 'pending';
    lookup.saidAbsent = undecided === 'absent';
    return { verdict: undecided };
  }
  const isCurrent = subject.version === undefined || version < subject.version;
  const outdated = version > Number(subject.version) ? 'not_applicable' : 'divergent';
  const verdict = found ? 'correct' : isCurrent ? 'absent' : outdated;
  lookup.verdict = verdict;
  return verdict === 'correct' ? { verdict, result: responseTo(subject) } : { verdict };
}

export type Work = (intent: Intent, attempt: Attempt) => Promise<unknown>;

export function workOf(release: Release, habits: Habits): Work {
  const { onError } = habits;
  return async (intent, attempt) => {
    const run = world.checker.began(intent);
    const call = (act: Act, reference: string, from: { readonly signal: AbortSignal }) => {
      const signal = habits.ignoresSignal ? undefined : from.signal;
      return awaited(habits, (left) =>
        world.provider.perform({ run, act, reference, left }, signal),
      );
    };
    const perform = (act: Act): Promise<unknown> => {
      if (!act.step) return call(act, attempt.operationId, attempt);
      return attempt.step(act.step, (step) =>
        call(act, step.id, step).catch((error) => {
          if (onError === 'returns it') return error;
          throw error;
        }),
      );
    };
    try {
      const [applied] = await inFlow(release, perform);
      const isSuperseded = intent.version !== undefined && !applied;
      if (isSuperseded) attempt.notApplicable('superseded');
      const result = await finish(release, intent, attempt);
      world.checker.ended(run, isSuperseded ? 'not done' : 'done');
      return result;
    } catch (error) {
      const isFinal =
        typeof onError === 'number'
          ? onError === 400 || onError === 409
          : isSemelError(error, 'SEMEL_FINAL');
      world.checker.ended(run, isFinal ? 'not done' : 'failure');
      if (onError === 'throws') throw error;
      return onError === 'returns it' ? error : responseTo(intent, onError);
    }
  };
}

/** `left` says whether the handler has gone on without the call. */
function awaited(
  { calls }: Habits,
  call: (left: () => boolean) => Promise<boolean>,
): Promise<boolean> {
  let isLeft = false;
  const called = call(() => isLeft);
  if (calls === 'awaited') return called;
  let cancel: (() => void) | undefined;
  const waited =
    calls === 'with its own timeout'
      ? new Promise<boolean>((resolve, reject) => {
          cancel = world.timer(() => reject(GAVE_UP), OWN_TIMEOUT_MS);
          called.then(resolve, reject);
        })
      : Promise.all([called, world.provider.read()]).then(([applied]) => applied);
  return waited.finally(() => {
    cancel?.();
    isLeft = true;
  });
}

async function inFlow(
  { acts, flow }: Release,
  perform: (act: Act) => Promise<unknown>,
): Promise<unknown[]> {
  const goals = [...new Set(acts.map(({ goal }) => goal))];
  const reach = (goal: string): Promise<unknown> => {
    const [act, standIn] = acts.filter((each) => each.goal === goal) as [Act, Act?];
    if (standIn) return perform(act).catch(() => perform(standIn));
    return act.optional ? perform(act).catch(() => {}) : perform(act);
  };
  if (flow === 'in parallel') return Promise.all(goals.map(reach));
  const results: unknown[] = [];
  const errors: unknown[] = [];
  for (const goal of goals) {
    if (flow === 'in turn') results.push(await reach(goal));
    else results.push(await reach(goal).catch((error) => errors.push(error)));
  }
  if (errors.length > 0) throw new AggregateError(errors);
  return results;
}

async function finish({ commits }: Release, intent: Intent, attempt: Attempt): Promise<unknown> {
  const result = responseTo(intent);
  if (!commits) return result;
  const event = (part: number) => ({ intent, part, by: world.simulator.current?.name });
  const messages =
    commits === 'event'
      ? [{ queueUrl: EVENTS_URL, body: event(1) }]
      : [1, 2].map((part) => ({ queueUrl: GROUP_URL, groupId: 'g', body: event(part) }));
  const Put = { TableName: 'orders', Item: intent, ConditionExpression: 'stock' };
  return attempt.commit({ result, writes: [{ Put }], messages }).catch((error) => {
    throw error instanceof ConditionFailedError ? new FinalError('Sold out') : error;
  });
}
