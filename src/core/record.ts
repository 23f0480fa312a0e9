import { SemelError } from './errors.js';
import type { HistoryEntry, VerdictName } from './history.js';
import { sentence } from './sentence.js';

export type Json = null | boolean | number | string | Json[] | { [key: string]: Json };

export const SETTLED_STATES = ['completed', 'compensated', 'not_applicable', 'failed'] as const;
export const UNSETTLED_STATES = [
  'pending',
  'processing',
  'awaiting_confirmation',
  'manual_review',
  'retryable',
] as const;

export type SettledState = (typeof SETTLED_STATES)[number];
export type State = SettledState | (typeof UNSETTLED_STATES)[number];

/** The operation's settings, copied so that tools without its code can apply the same rules. */
export interface Terms {
  readonly retentionMs: number;
  readonly verifyAfterMs: number;
  readonly escalateAfterMs: number;
  readonly maxAttempts: number;
  /** How long a person's decision is kept. Absent for the default. */
  readonly auditRetentionMs?: number | undefined;
  /** Results are dropped as the record settles. */
  readonly dropsResults?: true | undefined;
  /** The author chose `maxAttempts`, so it holds however quickly the attempts are used up. */
  readonly capped?: true | undefined;
  /** An unfinished attempt must reach a person even when it is safe to run again. */
  readonly watched?: true | undefined;
  /** The operation has a `resume`. */
  readonly resumable?: true | undefined;
  /**
   * Who sends the work again if it is left undone. Absent means a queue, or a client that was told.
   * With `nobody`, all undone work stays listed. With `unknown`, it does once Semel has held it,
   * since the caller's few retries may have been spent on those refusals.
   */
  readonly retriedBy?: 'nobody' | 'unknown' | undefined;
}

export interface StoredError {
  readonly name: string;
  readonly message: string;
  /** What an edge needs to raise the error again, such as an HTTP status. */
  readonly fields?: { readonly [key: string]: Json } | undefined;
}

/** What a settled record answers its duplicates with. */
export interface Outcome {
  /** Absent when the result was `undefined`. Kept as text: it is parsed only for a caller. */
  readonly resultJson?: string | undefined;
  readonly error?: StoredError | undefined;
}

export interface StepRecord {
  /**
   * `started` means open: the effect may or may not have happened. `failed` means that the handler
   * caught the step's error and went on, so a later attempt must meet the same error.
   */
  readonly state: 'started' | 'done' | 'failed';
  /** The attempt that first started the step. */
  readonly attempt: number;
  readonly startedAtMs: number;
  readonly safeUntilMs: number;
  readonly resultJson?: string | undefined;
  /** Why the result of a finished step could not be kept. */
  readonly lostResult?: string | undefined;
  /** The provider's own name for the effect. */
  readonly reference?: string | undefined;
  /** The provider has accepted the open step's request, and will decide later. */
  readonly pending?: true | undefined;
  /** What a failed step threw. */
  readonly error?: StoredError | undefined;
  /** The steps that the handler went on to after this one had failed. */
  readonly followedBy?: readonly string[] | undefined;
}

export interface QueueMessage {
  readonly queueUrl: string;
  readonly body: string;
  readonly groupId?: string | undefined;
  readonly attributes?: { readonly [name: string]: string } | undefined;
}

export interface BusMessage {
  readonly eventBusName: string;
  readonly source: string;
  readonly detailType: string;
  readonly detail: { readonly [key: string]: Json };
}

export type Message = QueueMessage | BusMessage;

/** What the reconciler sends for a job or an outbox message. */
export interface Delivery {
  readonly message: Message;
  readonly sends: number;
  /** A job's input. Its message only names the record. */
  readonly payloadJson?: string | undefined;
  /** Only for an explicit group on a FIFO queue. */
  readonly turn?: Turn | undefined;
}

/** What ties a message to its place in its group's waiting list. */
export interface Turn {
  readonly ticket: string;
  /** The record's attempts when it took its place. One more shows that a job's message arrived. */
  readonly attempts: number;
  /** Until when somebody is sending it. */
  readonly heldUntilMs?: number | undefined;
  /** A send has failed, so its wait for review has begun. */
  readonly failed?: true | undefined;
}

export interface Compensation {
  readonly done: readonly string[];
  /** The target whose compensation is claimed, until `wakeAtMs`. */
  readonly running?: string | undefined;
}

/** Work outside the steps whose request the provider accepted, to decide later. */
export interface PendingWork {
  readonly attempt: number;
  readonly reference?: string | undefined;
  /** Its verdict has come. The rest stays, to tell this request from others. */
  readonly decided?: true | undefined;
}

/** What `confirm` was told about one effect. It is remembered, so that a repeat changes nothing. */
export interface Confirmation {
  readonly step?: string | undefined;
  readonly verdict: VerdictName;
  readonly reference?: string | undefined;
  /** The latest attempt when it came, which tells requests apart where there is no reference. */
  readonly attempt?: number | undefined;
  /** Of the result of a `correct`, so that another result is noticed. */
  readonly resultDigest?: string | undefined;
  /** Only until it has been acted on, which must wait for the end of a running attempt. */
  readonly kept?: {
    readonly atMs: number;
    readonly resultJson?: string | undefined;
    readonly compensate?: boolean | undefined;
    /** The declared steps that had not finished by then. */
    readonly stepsLeft: readonly string[];
  };
}

/** What a person should know about a settled record, although its outcome stands. */
export type Concern =
  | 'contradicted'
  | 'not-compensated'
  | 'work-after-commit'
  | 'declined-after-effect'
  | 'other-content'
  | 'effect-differs';

/** Where an attempt came from. Its Lambda request's id is in the history. */
export interface Origin {
  readonly kind: 'http' | 'webhook' | 'message' | 'call';
  /** A route, the name of a queue, stream or other source of events, or the code that was called. */
  readonly source?: string | undefined;
  readonly messageId?: string | undefined;
}

/** Index partitions. Each lane has its own, so that a long review list cannot starve a pass. */
export type Lane = 'work' | 'outbox' | 'review';

/** All that is stored for one key. Only `advance` changes it. */
export interface OperationRecord {
  readonly id: string;
  readonly operation: string;
  readonly state: State;
  readonly revision: string;
  readonly scopeDigest: string;
  /** Absent once evicted: the key is then free for any payload. */
  readonly fingerprint?: string | undefined;
  /** The caller said that there is no payload, as opposed to leaving it out. */
  readonly noPayload?: true | undefined;
  /** What must match even beside a custom fingerprint, such as a request's method and path. */
  readonly targetDigest?: string | undefined;
  /** What is known of the caller beyond the scope: a token's tenant, or an event's Lambda function. */
  readonly callerDigest?: string | undefined;
  /** The credentials of the latest attempt's request. Only their holder gets its cookies. */
  readonly credentialsDigest?: string | undefined;
  readonly subject?: Json | undefined;
  readonly createdAtMs: number;
  readonly terms: Terms;
  /** Until when the work outside steps may run again without evidence. */
  readonly safeUntilMs: number;
  readonly attempts: number;
  /** The latest attempt's token. It outlives the lease, so that attempt can still report late. */
  readonly owner?: string | undefined;
  readonly leaseEndsAtMs?: number | undefined;
  /** The first attempt whose effects outside steps are unknown. */
  readonly doubtedAttempt?: number | undefined;
  /** When the current wait began. The verify delay and escalation count from here. */
  readonly idleSinceMs?: number | undefined;
  /** When the reconciler next verifies, sends or compensates. */
  readonly wakeAtMs?: number | undefined;
  /** Reruns that Semel authorised on an `absent` verdict. */
  readonly reruns?: number | undefined;
  /** When the reconciler first called `resume`. */
  readonly resumingSinceMs?: number | undefined;
  /** An attempt that had lost the record reported work that was not safe to repeat. */
  readonly possibleDuplicate?: true | undefined;
  /** Why a person should look at a record that is settled. */
  readonly concern?: Concern | undefined;
  readonly steps?: { readonly [name: string]: StepRecord } | undefined;
  /** The steps that may have run without a trace, because their start is not written. */
  readonly untracedSteps?: readonly string[] | undefined;
  /** Untraced steps that may have had their effect. A verdict does not clear them. */
  readonly doubtedSteps?: readonly string[] | undefined;
  /** The declared steps, kept under `withinSeconds` so that a step added by a deploy is noticed. */
  readonly declaredSteps?: readonly string[] | undefined;
  /** For operators, like the next two. All three go when the handler settles the record. */
  readonly origin?: Origin | undefined;
  /** How the latest attempt ended, after any earlier ones that are still in doubt. */
  readonly failures?: readonly string[] | undefined;
  /** The steps that had a `compensate` at the latest claim, and `*` if the operation did. */
  readonly compensable?: readonly string[] | undefined;
  readonly pending?: PendingWork | undefined;
  readonly confirmations?: readonly Confirmation[] | undefined;
  readonly delivery?: Delivery | undefined;
  readonly compensation?: Compensation | undefined;
  readonly outcome?: Outcome | undefined;
  /** It completed with a result that says that the work was not done, as a 4xx does. */
  readonly declined?: boolean | undefined;
  readonly history: readonly HistoryEntry[];
  /** A record has exactly one of `due` and `expiresAtMs`: it is indexed, or it may expire. */
  readonly due?: { readonly lane: Lane; readonly atMs: number } | undefined;
  readonly expiresAtMs?: number | undefined;
}

/** The operation name of outbox messages. Users' names cannot contain a colon. */
export const OUTBOX = 'semel:outbox';

/** Stands for the operation's own work among step names. No step can be called so. */
export const WHOLE_OPERATION = '*';

export function isSettled(state: State): state is SettledState {
  return (SETTLED_STATES as readonly State[]).includes(state);
}

/** An operator has freed the key for any payload. The record stays for its audit trail. */
export function isEvicted(record: OperationRecord): boolean {
  return record.fingerprint === undefined;
}

/** TTL deletion can lag by days, so code judges expiry. */
export function isExpired(record: OperationRecord, nowMs: number): boolean {
  return record.expiresAtMs !== undefined && nowMs >= record.expiresAtMs;
}

/** Own properties only, so that a step may be called `constructor`. */
export function stepOf(record: OperationRecord, name: string): StepRecord | undefined {
  return record.steps && Object.hasOwn(record.steps, name) ? record.steps[name] : undefined;
}

export function stepsIn(
  record: OperationRecord,
  state: StepRecord['state'],
): [string, StepRecord][] {
  return Object.entries(record.steps ?? {}).filter(([, step]) => step.state === state);
}

/** An open step has started, and nobody knows yet whether it had its effect. */
export function hasOpenStep(record: OperationRecord): boolean {
  return stepsIn(record, 'started').length > 0;
}

export function parseResult(resultJson: string | undefined): unknown {
  try {
    return resultJson === undefined ? undefined : JSON.parse(resultJson);
  } catch {
    throw new SemelError(
      'SEMEL_UNREADABLE_RECORD',
      sentence`The stored result is damaged: it is not JSON.`,
    );
  }
}
