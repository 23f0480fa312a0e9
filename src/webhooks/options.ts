import type { FunctionOption } from '../batch/function-owner.js';
import {
  aBoolean,
  aFunction,
  aText,
  between,
  checkOptions,
  type Rule,
  required,
} from '../checks/options.js';
import { invalidUse } from '../core/errors.js';
import { loggable, sentence } from '../core/sentence.js';
import type { Definition } from '../operation/run-attempt.js';
import type { Selector, SubjectOption } from '../operation/types.js';
import type { Preset, Webhook } from './preset.js';

interface EventOptions<TPayload> extends FunctionOption {
  /** Whose event ids these are, when one operation serves several senders. Default: the preset's name. */
  readonly scope?: string | Selector<Webhook<TPayload>, string>;
  /** What makes two events of one type one piece of work, such as the invoice's id. Default: the event's id. */
  readonly key?: Selector<Webhook<TPayload>, string | number | undefined>;
  /** What every redelivery has in common. Default: the preset's choice. */
  readonly fingerprint?: (webhook: Webhook<TPayload>) => unknown;
}

/** Without a `subject`, the event's type and account are kept. */
export type WebhookOptions<TPayload = unknown, TSubject = unknown> = EventOptions<TPayload> &
  SubjectOption<TSubject, Selector<Webhook<TPayload>, TSubject>, { type: string; account: string }>;

export const WEBHOOK_RULES: Record<keyof WebhookOptions, Rule> = {
  scope: {
    expected: 'a string, or (webhook) => string',
    accepts: (scope) => aText.accepts(scope) || aFunction.accepts(scope),
  },
  key: aFunction,
  fingerprint: aFunction,
  subject: aFunction,
  asFunction: aText,
};

const PRESET_RULES: Record<keyof Omit<Preset, 'secret'>, Rule> = {
  name: required(aText),
  redeliverySeconds: required(between(0, Number.MAX_SAFE_INTEGER)),
  verify: required(aFunction),
  read: required(aFunction),
  sharesIds: aBoolean,
  fingerprint: aFunction,
};

/** Also refuses an operation that would forget an event while its sender may still redeliver it. */
export function checkPreset(where: string, preset: Preset, { name, terms }: Definition): void {
  if (typeof preset !== 'object' || preset === null)
    throw invalidUse(
      sentence`${loggable(where)}: the preset must be an object, such as github({ secret }).`,
    );
  // The keyring checks the secret, which an error here would print.
  const { secret: _, ...shown } = preset;
  checkOptions(`${where}, preset`, shown, PRESET_RULES);
  if (terms.retentionMs < preset.redeliverySeconds * 1000) {
    throw invalidUse(
      sentence`${loggable(where)}: ${loggable(name)} has retentionSeconds ${terms.retentionMs / 1000}, but ${loggable(preset.name)} may redeliver for ${preset.redeliverySeconds} seconds. Set it to at least that.`,
    );
  }
}
