import type { FunctionOption } from '../batch/function-owner.js';
import { aScope } from '../batch/options.js';
import { aFunction, aText, between, type Rule } from '../checks/options.js';
import type { ReplayOption } from '../operation/types.js';

export type Key = string | number | undefined;

/** What `eventHandler` and `@idempotent` share. */
export interface CallOptions<TResult> extends ReplayOption<TResult>, FunctionOption {
  /** How long to wait for a running duplicate before `BusyError`. Default: 0. */
  readonly waitSeconds?: number;
}

export const EVENT_RULES = {
  key: aFunction,
  scope: aScope,
  fingerprint: aFunction,
  subject: aFunction,
  asFunction: aText,
  waitSeconds: between(0, 86_400),
  onReplay: aFunction,
} satisfies Record<string, Rule>;
