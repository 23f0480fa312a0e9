import type { SQSRecord } from 'aws-lambda';
import { aBoolean, aFunction, anObject, aText, type Rule } from '../../checks/options.js';
import type { AwsClient } from '../../messaging/aws/clients.js';
import type { Selector, SubjectOption } from '../../operation/types.js';
import type { FunctionOption } from '../function-owner.js';
import { aScope, BATCH_RULES, type BatchOptions } from '../options.js';

/** How a queue is read, whatever its messages are. */
export interface QueueOptions extends BatchOptions {
  /**
   * Say `true` only if every mapping of this function has ReportBatchItemFailures on. Otherwise one
   * failed message fails its batch. Default: what the constructs put in `SEMEL_PARTIAL_BATCH`.
   */
  readonly reportBatchItemFailures?: boolean;
  /** An `SQSClient`, used to hide failed messages. Default: one loaded on first need. */
  readonly client?: AwsClient;
}

interface MessageOptions extends QueueOptions, FunctionOption {
  /** The business key. There is no default: a redrive changes `messageId`. */
  readonly key: Selector<SQSRecord, string | number | undefined>;
  /** Default: `sqs`, so that the queue can be renamed or replaced. */
  readonly scope?: string | Selector<SQSRecord, string | undefined>;
  /** What must match for a duplicate. Default: the body and attributes, less ids, times and traces. */
  readonly fingerprint?: (record: SQSRecord) => unknown;
}

export type SqsOptions<TSubject = unknown> = MessageOptions &
  SubjectOption<TSubject, Selector<SQSRecord, TSubject>>;

export const QUEUE_RULES: Record<keyof QueueOptions, Rule> = {
  reportBatchItemFailures: aBoolean,
  ...BATCH_RULES,
  client: anObject,
};

export const SQS_RULES: Record<keyof SqsOptions, Rule> = {
  key: {
    ...aFunction,
    required: true,
    expected:
      'a function that returns the business key, such as (record) => JSON.parse(record.body).orderId',
  },
  scope: aScope,
  fingerprint: aFunction,
  subject: aFunction,
  asFunction: aText,
  ...QUEUE_RULES,
};
