import type { Action } from '../core/history.js';
import {
  type Concern,
  hasOpenStep,
  isEvicted,
  isSettled,
  type OperationRecord,
  OUTBOX,
  stepsIn,
} from '../core/record.js';
import { resumesAtMs } from '../core/resume-schedule.js';
import { isUnsafeAt, isUnsafeOutsideStepsAt } from '../core/safety.js';
import { resultFaultOf } from './result-check.js';
import { canCompensate } from './risk.js';
import { confirmedEffectIn, signOf } from './signs.js';
import { whereToLook } from './where-to-look.js';

export interface Recommendation {
  /** `check` means that the answer is in another system, and decides the action. */
  readonly action: Action | 'check' | 'wait' | 'none';
  readonly text: string;
}

const FOR_CONCERN: Record<Concern, string> = {
  contradicted:
    'A confirmation disagrees with it. Check at the provider, and put things right there.',
  'effect-differs':
    'A search can miss an effect, so check at the provider. Correct what is there, and do the work by hand only if you are sure that nothing is.',
  'other-content':
    'Its first content was handled. Compare the two at the sender, and do by hand only what the second adds.',
  'declined-after-effect': 'Its caller heard a refusal. Undo by hand what its finished steps did.',
  'not-compensated': 'Its effect stands. Undo it by hand, if it must go.',
  'work-after-commit': 'Do by hand what the handler asked for after its commit.',
};

/** What an operator should do next. `record` includes what time has done to it. */
export function recommend(record: OperationRecord, nowMs: number): Recommendation {
  if (isEvicted(record) && !record.possibleDuplicate)
    return say('none', 'It was evicted. The next request with this key runs as a new one.');
  if (record.possibleDuplicate && record.state !== 'processing') {
    return say(
      'check',
      `A worker acted after it had lost this record. ${whereToLook(record, nowMs, true)} Count the effects, and undo any extra one there.${afterCounting(record, nowMs)}`,
    );
  }
  if (record.concern) {
    const action = isSettled(record.state) ? 'as acknowledge' : 'it';
    return say('check', `${FOR_CONCERN[record.concern]} Then resolve ${action}.`);
  }
  if (isSettled(record.state)) return recommendForSettled(record);
  if (record.state === 'processing') return say('wait', 'An attempt is running.');
  if (record.state === 'pending') return say('wait', 'Its message is on the way.');
  const suspect = suspectStep(record);
  if (suspect !== undefined) {
    return say(
      'amend',
      `The handler has failed since step ${suspect} was given its result by hand. If that result is not what the step returns, amend it: the step does not run again.`,
    );
  }
  if (resumesAtMs(record) !== undefined) return say('wait', 'The reconciler will resume it.');
  if (record.state === 'retryable') {
    return say(
      'wait',
      record.delivery
        ? 'It may run again. Its queue or the reconciler brings it back.'
        : `It runs again on the next retry from its caller or queue. A message in a dead-letter queue needs: semel redrive QUEUE --operation ${record.operation}`,
    );
  }
  return recommendForHeld(record, nowMs);
}

function recommendForSettled(record: OperationRecord): Recommendation {
  const { resultJson } = record.outcome ?? {};
  const fault =
    record.state === 'completed' &&
    record.origin?.kind === 'http' &&
    resultFaultOf(record, { action: 'completed', resultJson });
  return fault
    ? say('amend', `Its retries get no proper answer. ${fault}`)
    : say('none', 'It is settled.');
}

/** A step whose result a person gave, if nothing but failed attempts has followed. */
function suspectStep(record: OperationRecord): string | undefined {
  const at = record.history.findLastIndex(
    ({ event, step }) => step !== undefined || event.startsWith('decided-'),
  );
  const { event, step } = record.history[at] ?? {};
  const isByHand = event === 'decided-completed' || event === 'decided-amend';
  const hasFailed = record.history.slice(at).some((entry) => entry.event === 'unknown');
  return isByHand && hasFailed && !record.compensation ? step : undefined;
}

/** For a record that awaits confirmation or review. */
function recommendForHeld(record: OperationRecord, nowMs: number): Recommendation {
  if (record.compensation) {
    return record.state === 'manual_review'
      ? say(
          'check',
          'Its compensation did not finish. If the provider shows it undone, resolve as compensated. If not, undo it there first, or fix the cause and resolve as compensate to try again.',
        )
      : say('wait', 'The reconciler is about to compensate it.');
  }
  if (record.operation === OUTBOX)
    return say('retry', 'Fix the destination or the permission to send to it, then retry.');
  const sign = signOf(record);
  if (sign === 'effect confirmed') {
    const { step } = confirmedEffectIn(record) ?? {};
    const next =
      step === undefined
        ? 'Do by hand whatever else is missing, then resolve as completed'
        : `Resolve as completed for step ${step}`;
    return say('check', `Its effect is confirmed, and a retry would repeat it. ${next}.`);
  }
  if (sign === 'steps changed')
    return say(
      'check',
      'Its steps have changed. Fix them as its reason says, and its next retry goes on.',
    );
  const [failed] = stepsIn(record, 'failed').map(([name]) => name);
  if (failed !== undefined && !isUnsafeAt(record, nowMs)) {
    return say(
      'check',
      `Step ${failed} failed and the handler went on, so every retry meets that error again. If no other step has taken its place, resolve as retry for step ${failed}, which runs it again.`,
    );
  }
  if (!isUnsafeAt(record, nowMs)) {
    const done = stepsIn(record, 'done').map(([name]) => name);
    return done.length === 0
      ? say('retry', 'Nothing unsafe is in doubt. Fix the cause, then retry.')
      : say(
          'retry',
          `It is half done (${done.join(', ')}). Retry to let it finish, or ${undoing(record)}.`,
        );
  }
  const where = whereToLook(record, nowMs);
  if (sign === 'wrong effect') {
    return say(
      'check',
      `The effect is not the one that was asked for. ${where} Either correct the effect and only then resolve as ${completion(record)}, or ${undoing(record)}.`,
    );
  }
  if (sign === 'pending at the provider') {
    return say(
      record.state === 'manual_review' ? 'check' : 'wait',
      `The provider has accepted the request, and may show nothing until it has decided. ${where} If it went through, resolve as ${completion(record)}. Resolve as retry only once the provider has refused or cancelled it.`,
    );
  }
  const lookUp = `${where} ${afterLooking(record, nowMs)}`;
  return record.state === 'manual_review'
    ? say('check', lookUp)
    : say(
        'wait',
        `The reconciler will look at it, and may let it run again. To settle it sooner: ${lookUp}`,
      );
}

function say(action: Recommendation['action'], text: string): Recommendation {
  return { action, text };
}

function undoing(record: OperationRecord): string {
  return canCompensate(record)
    ? 'resolve as compensate to undo it'
    : 'undo it by hand and resolve as compensated';
}

function completion(record: OperationRecord): string {
  const [open, ...others] = stepsIn(record, 'started').map(([name]) => name);
  if (others.length > 0) return 'completed for that step';
  return open === undefined ? 'completed' : `completed for step ${open}`;
}

function afterCounting(record: OperationRecord, nowMs: number): string {
  if (isSettled(record.state) || isEvicted(record)) return ' Then resolve as acknowledge.';
  if (hasOpenStep(record)) return ` Then, for what is open: ${afterLooking(record, nowMs)}`;
  // Completing the whole would drop the steps that have not begun.
  return stepsIn(record, 'done').length > 0 && nowMs < record.safeUntilMs
    ? ' Leave one for each step, then resolve as retry, which skips them and does the rest.'
    : ' Then resolve as completed if one is left, or as retry if there is none.';
}

function afterLooking(record: OperationRecord, nowMs: number): string {
  const open = stepsIn(record, 'started');
  if (open.length > 0 && isUnsafeOutsideStepsAt(record, nowMs)) {
    return 'First resolve each step that is there as completed for that step. Resolve as retry only if the work outside the steps had no effect, because it runs again too.';
  }
  if (open.length > 1) {
    return 'First resolve each step that is there as completed for that step. Only then resolve as retry, which runs every step that is still open again.';
  }
  return `If it happened, resolve as ${completion(record)}. Resolve as retry only if you are sure that it did not.`;
}
