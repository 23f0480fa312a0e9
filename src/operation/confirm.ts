import { anObject, anyValue, checkOptions, type Rule } from '../checks/options.js';
import { holdsKey } from '../core/claim.js';
import { confirm as applyConfirmation } from '../core/confirm.js';
import { needsStep } from '../core/confirmation-news.js';
import { invalidInput, invalidUse } from '../core/errors.js';
import type { HistoryEntry } from '../core/history.js';
import { isOperationId } from '../core/identity.js';
import type { State } from '../core/record.js';
import { recordedName } from '../core/redeploy.js';
import { loggable, sentence } from '../core/sentence.js';
import { ANSWERS, verificationOf } from './ask-verify.js';
import type { Definition } from './definition.js';
import { storedReference } from './error-report.js';
import { invocationOf } from './run-attempt.js';
import { declaredStep } from './step-checks.js';
import type { ConfirmTarget, Verdict } from './types.js';

const RULES = {
  operationId: anyValue,
  step: anyValue,
  reference: anyValue,
  context: anObject,
} satisfies Record<keyof ConfirmTarget, Rule>;

export async function confirm(
  definition: Definition,
  target: ConfirmTarget,
  answer: Verdict<unknown>,
): Promise<{ operationId: string; state: State }> {
  checkOptions('confirm', target, RULES);
  const stepPolicy = target.step === undefined ? undefined : declaredStep(definition, target.step);
  const verification = verificationOf(answer);
  if (verification.verdict !== answer?.verdict)
    throw invalidUse(
      sentence`confirm: give it what verify would return: { verdict } with one of ${loggable(ANSWERS.join(', '))}, and any result as plain JSON.`,
    );
  const operationId = String(target.operationId).trim().toLowerCase();
  if (!isOperationId(operationId))
    throw invalidInput(
      'confirm: the operationId is not one. Send attempt.operationId with the request, and pass it back.',
    );
  const reference = storedReference(target.reference);
  const { storeClient, env } = invocationOf(definition, target.context);

  const { change } = await storeClient.update(
    await storeClient.get(operationId),
    (current, stamp) => {
      if (!holdsKey(current, stamp.nowMs) || current.operation !== definition.name)
        throw invalidInput(
          sentence`confirm: ${loggable(definition.name)} has no record ${loggable(operationId)}. It has expired or was evicted, or the id is a step's or another operation's.`,
        );
      if (!stepPolicy && needsStep(current, definition, reference)) {
        const names = definition.stepPolicies?.map(({ names }) => names[0]).join(', ');
        throw invalidUse(
          sentence`confirm: say which step of ${loggable(definition.name)} this is about, with step: one of ${loggable(String(names))}. If it is about work outside the steps, send it again once that work is pending.`,
        );
      }
      const step = stepPolicy && recordedName(current, stepPolicy);
      const evidence = { ...verification, step, reference };
      return { next: applyConfirmation(current, definition, evidence, stamp), before: current };
    },
  );
  const { before, next } = change;
  if (next.state !== before.state || next.concern !== before.concern) {
    const { event: decision, step } = next.history.at(-1) as HistoryEntry;
    storeClient.emit({
      type: 'reconciled',
      operation: definition.name,
      operationId,
      from: before.state,
      to: next.state,
      decision,
      step,
      verdict: verification.verdict,
      unknownForMs: env.now() - (before.idleSinceMs ?? env.now()),
    });
  }
  return { operationId, state: next.state };
}
