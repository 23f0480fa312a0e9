// Work runs again only if that is safe or nothing happened, and no effect is forgotten.
import { SECOND } from '../simulator.js';
import { type Account, type Call, type Effect, isSettled, isSuccess, type Run } from './account.js';
import type { Checker } from './checker.js';
import { couldReport } from './lateness.js';

/** Two clocks may be this far apart. */
export const SKEW_MS = 2 * SECOND;

function safeMs({ act: { safeToRerun } }: Call): number {
  if (typeof safeToRerun === 'object') return safeToRerun.withinSeconds * SECOND + SKEW_MS;
  return safeToRerun ? Number.POSITIVE_INFINITY : 0;
}

/** Judges a call by what the attempts before its own have done. */
export function judgeCall(checker: Checker, call: Call): void {
  const { run, act, reference } = call;
  const { intent, runs, absentAtMs } = run.account;
  const isFinished = [act.step, act.renamedFrom].some(
    (name) => name && run.claim.steps?.[name]?.state === 'done',
  );
  checker.expect(!isFinished, `the finished step ${act.effect} ran again`, intent);
  for (const earlierRun of runs.slice(0, runs.indexOf(run))) {
    for (const earlier of earlierRun.calls) {
      if (earlier.act.effect !== act.effect || earlier.refused) continue;
      if ((absentAtMs.get(earlier.reference) ?? 0) >= earlierRun.claimedAtMs) continue;
      if (earlier.reference !== reference)
        checker.expect(false, `${act.effect} ran again under a second id`, intent);
      // Semel decides when a step starts, but other work is the handler's once it has begun.
      const waitedMs = Math.max(0, (act.step ? call.atMs : run.claimedAtMs) - earlier.atMs);
      const isSafe = waitedMs < Math.min(safeMs(earlier), safeMs(call));
      checker.expect(isSafe, `${act.effect} ran again without evidence`, intent);
    }
  }
}

export function judgeUndo(checker: Checker, call: Call): void {
  const { intent, calls, record } = call.run.account;
  const isRepeat = calls.some(
    ({ undoes, act, refused }) =>
      undoes && act.effect === call.act.effect && !act.step === !call.act.step && !refused,
  );
  checker.expect(!isRepeat, `${call.act.effect} was undone again without evidence`, intent);
  checker.expect(record.compensation, 'a compensation ran that nobody asked for', intent);
}

/** Judges a request as it reaches the provider, even one that the provider deduplicates. */
export function judgeLanding(checker: Checker, { call, sentAtMs, excuse }: Effect): void {
  const { intent, record, effects, settledAtMs } = call.run.account;
  // A handler that closes its own record without waiting for its call answers for that itself.
  if (!isSettled(record) || call.run.closedIt) return;
  // `verify` has found an earlier request that landed late, while this one was on its way.
  const isFoundTwin = (twin: Effect): boolean =>
    twin.excuse !== undefined && twin.call.reference === call.reference && twin.atMs <= settledAtMs;
  if (sentAtMs < settledAtMs && effects.some(isFoundTwin)) return;
  checker.expect(excuse, `${call.act.effect} was sent after its operation had settled`, intent);
  if (excuse === 'declared safe')
    checker.count('repeatable requests after their operation settled');
}

/** Judges every effect, once the history has come to rest. */
export function judgeEffects(checker: Checker, account: Account): void {
  const { intent, effects, record } = account;
  const expectReport = (late: readonly Effect[], what: string): void => {
    const isReported = checker.wasFlaggedSince(account) || !late.every(couldReport);
    checker.expect(isReported, `${what}, and the late worker did not report it`, intent);
  };
  // After an eviction, repeatable work is only an early run of the key's next life.
  const isEarlyRun = ({ call, atMs }: Effect): boolean =>
    account.isEvicted && call.act.safeToRerun === true && atMs >= account.decidedAtMs;
  for (const effect of effects) {
    const { act, undoes } = effect.call;
    if (undoes) continue;
    const twins = effects.filter(({ call }) => call.act.goal === act.goal && !call.undoes);
    if (twins[1] === effect) {
      // What is safe to repeat is deduplicated, unless a deploy has taken that back.
      const isWithdrawn = twins.some(
        ({ call }) =>
          call.act.effect === act.effect &&
          (call.act.safeToRerun !== act.safeToRerun || call.act.step !== act.step),
      );
      const late = twins.filter(
        ({ excuse }) => excuse && (excuse !== 'declared safe' || isWithdrawn),
      );
      checker.expect(twins.length - late.length <= 1, `${act.goal} happened twice`, intent);
      if (late[0]) checker.count(`repeated effects: ${late[0].excuse}`);
      // Repeatable work cannot know of the second id that a deploy and a person's retry gave it.
      const isUnaware = ({ call }: Effect): boolean =>
        call.act.safeToRerun === true &&
        twins.some((twin) => twin.call.reference !== call.reference);
      if (late[0] && !late.some(isUnaware) && !late.some(isEarlyRun))
        expectReport(late, `${act.goal} happened twice`);
    }
    if (isAccountedFor(effect)) continue;
    const what = `${act.effect} happened, but its record is ${record.state}`;
    checker.expect(effect.excuse, what, intent);
    if (effect.excuse) checker.count(`effects that their record does not show: ${effect.excuse}`);
    if (effect.excuse && !(account.isEvicted && act.safeToRerun)) expectReport([effect], what);
  }
}

function isAccountedFor(effect: Effect): boolean {
  const { act, run } = effect.call;
  const { record, runs, effects, intent, isClosedByHand, decidedAtMs } = run.account;
  if (record.state === 'manual_review' || isSuccess(record)) return true;
  // For work whose start is not written, Semel has only a handler's word that it was not done.
  const saidNotDone = ({ closedIt, ending }: Run): boolean =>
    closedIt === true && ending === 'not done';
  const isUntraced =
    act.step && act.safeToRerun === true && !act.compensates && !record.steps?.[act.step];
  if (act.step ? isUntraced && runs.some(saidNotDone) : saidNotDone(run)) return true;
  // Repeatable work is at nobody's risk, until it lands on a record that says that it was not done.
  const hasSteps = run.by.process.release.acts.some(({ step }) => step);
  if (!act.step && act.safeToRerun === true && (hasSteps || !effect.wasDisowned)) return true;
  if (record.state === 'compensated') {
    if (isClosedByHand) return effect.atMs <= decidedAtMs;
    // The operation's own compensation answers for every step.
    return effects
      .slice(effects.indexOf(effect))
      .some(({ call }) => call.undoes && (call.act.effect === act.effect || !call.act.step));
  }
  return record.state === 'not_applicable' && intent.version !== undefined;
}
