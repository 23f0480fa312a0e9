import { aBoolean, aFunction, aText, type Rule } from '../../checks/options.js';
import type { Selector, SubjectOption } from '../../operation/types.js';
import type { FunctionOption } from '../function-owner.js';
import { aScope, BATCH_RULES, type BatchOptions } from '../options.js';

/** `failed` also covers a key that is missing, or was used for other content. */
export type ParkReason = 'failed' | 'under-review' | 'pending';

interface RecordOptions<TRecord> extends BatchOptions, FunctionOption {
  /** A business key, which also catches a producer that sends twice. Default: the `eventID`. */
  readonly key?: Selector<TRecord, string | number | undefined>;
  /** Default: the stream's ARN. With your own `key` it is `stream`, which outlasts the stream. */
  readonly scope?: string | Selector<TRecord, string | undefined>;
  /** What must match for a duplicate. Default: the record's data, or the change to the item. */
  readonly fingerprint?: (record: TRecord) => unknown;
  /**
   * Stores a record that waits for a person or a provider, so that its shard can move on. It may get
   * one record twice. If it throws, the record stays in the stream. Default: the shard is blocked.
   */
  readonly park?: (record: TRecord, reason: ParkReason) => PromiseLike<unknown>;
  /**
   * Say `true` only if every mapping of this function has ReportBatchItemFailures on. Otherwise one
   * unfinished record fails its batch. Default: what `IdempotentStreamConsumer` has set.
   */
  readonly reportBatchItemFailures?: boolean;
}

export type StreamOptions<TRecord, TSubject = unknown> = RecordOptions<TRecord> &
  SubjectOption<TSubject, Selector<TRecord, TSubject>>;

export const STREAM_RULES: Record<keyof StreamOptions<unknown>, Rule> = {
  key: aFunction,
  scope: aScope,
  fingerprint: aFunction,
  subject: aFunction,
  asFunction: aText,
  park: aFunction,
  reportBatchItemFailures: aBoolean,
  ...BATCH_RULES,
};
