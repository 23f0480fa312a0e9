import type { Message } from '../core/record.js';

/** A message on its way out. */
export interface Envelope {
  /** The same on every send of this message. */
  readonly id: string;
  /** Differs when a FIFO queue must take the message again. */
  readonly deduplicationId: string;
  /** For an outbox message: the id of the operation that committed it. */
  readonly parentId?: string | undefined;
  readonly message: Message;
}

/** Carries outbox messages and jobs to their queues and event buses. */
export interface Sender {
  /** Resolves to one entry per envelope: `undefined` if it was sent, or else why not. */
  send(
    envelopes: readonly Envelope[],
    options?: { readonly signal?: AbortSignal | undefined },
  ): Promise<(Error | undefined)[]>;
}

/** SQS's `ChangeMessageVisibilityBatch`, for the queue with this ARN. */
export type HideMessages = (
  queueArn: string,
  entries: { Id: string; ReceiptHandle: string; VisibilityTimeout: number }[],
  signal: AbortSignal,
) => Promise<{ Failed?: { Code?: string | undefined }[] | undefined }>;

/** A sender through which a consumer can also hide its failed messages, and so load no SDK. */
export interface HidingSender extends Sender {
  readonly hideSqsMessages: HideMessages;
}
