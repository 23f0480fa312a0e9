import { advance, escalate, type Stamp, settledAs } from './advance.js';
import { answerFrom } from './answer.js';
import { type ClaimResult, holdsKey, newRecord } from './claim.js';
import type { HistoryEvent } from './history.js';
import { reviewCauseOf } from './history-queries.js';
import { derivedId } from './identity.js';
import { lapse } from './lapse.js';
import type { Policy } from './policy.js';
import {
  type Delivery,
  type Message,
  type OperationRecord,
  OUTBOX,
  type Terms,
  type Turn,
} from './record.js';
import { type Identity, isSameRequest, mismatchOf } from './same-request.js';
import { backedOffMs, escalatesAtMs } from './schedule.js';

/** The writer sends a message itself; the reconciler leaves it this long to do so. */
export const SEND_GRACE_MS = 5000;
/** A sent message's record only shows an operator that it went out. */
const SENT_RETENTION_MS = 86_400_000;
const JOB_PROGRESS: readonly HistoryEvent[] = ['accepted', 'enqueued', 'claimed'];

/** The member of an event's `detail`, and of a message's baggage, that names its operation. */
export const PARENT_ID_FIELD = 'semelParentId';

/** A place that the writer has taken in the waiting list of the message's FIFO group. */
export interface Reservation {
  readonly ticket: string;
  /** Nothing was ahead of it, so its writer may send it at once. */
  readonly isFirst: boolean;
}

export interface Job extends Pick<Delivery, 'message' | 'payloadJson'> {
  readonly reservation?: Reservation | undefined;
}

/** Records a job and its message in one item, so neither exists without the other. */
export function recordJob(
  current: OperationRecord | undefined,
  policy: Policy,
  identity: Identity,
  job: Job,
  stamp: Stamp,
): ClaimResult {
  if (holdsKey(current, stamp.nowMs)) {
    if (!isSameRequest(current, identity)) return { answer: mismatchOf(current, identity) };
    const record = lapse(current, stamp);
    // A key left retryable by a direct call has no message yet, so it is accepted below.
    if (record.delivery || record.state !== 'retryable')
      return { answer: answerFrom(record, stamp.nowMs) };
    return { next: pendingJob(record, job, stamp) };
  }
  return { next: pendingJob(newRecord(current, policy, identity, stamp), job, stamp) };
}

function pendingJob(
  record: OperationRecord,
  { reservation, ...job }: Job,
  stamp: Stamp,
): OperationRecord {
  const turn = reservation && turnOf(reservation, record.attempts, stamp);
  const changes = {
    state: 'pending',
    // Counting the send now saves a write, but later jobs of a FIFO group must know that it went out.
    delivery: { ...job, sends: turn ? 0 : 1, turn },
    idleSinceMs: stamp.nowMs,
    wakeAtMs: stamp.nowMs + (turn ? SEND_GRACE_MS : resendAfterMs(record.terms, 1)),
  } as const;
  return advance(record, changes, { event: 'accepted' }, stamp);
}

function turnOf({ ticket, isFirst }: Reservation, attempts: number, { nowMs }: Stamp): Turn {
  return { ticket, attempts, heldUntilMs: isFirst ? nowMs + SEND_GRACE_MS : undefined };
}

/**
 * Whether a job waits for its first run, with no proof that a message went out. To save a write, a
 * job is stored with `sends: 1` before its message is sent, and nothing is written if that goes
 * well. So the record looks the same whether the send happened or its process died first.
 */
export function mayBeUnsent(
  record: OperationRecord | undefined,
): record is OperationRecord & { readonly delivery: Delivery } {
  if (!record?.delivery) return false;
  const latest = record.history.findLast(({ event }) => JOB_PROGRESS.includes(event));
  const waits = record.state === 'pending' || reviewCauseOf(record) === 'abandoned';
  // Failed sends may have pushed `accepted` out of the history.
  return waits && (record.delivery.sends === 0 || latest?.event === 'accepted');
}

/** The gaps double, and `maxAttempts` of them add up to about `escalateAfterMs`. */
function resendAfterMs({ escalateAfterMs, maxAttempts }: Terms, sends: number): number {
  const shareMs = Math.ceil(escalateAfterMs * 2 ** (sends - 1 - maxAttempts));
  return Math.min(escalateAfterMs, Math.max(shareMs, 30_000));
}

/** The owner token tells this commit from one under the same key after expiry or eviction. */
export function messageId(parentId: string, owner: string | undefined, index: number): string {
  return derivedId(parentId, 'message', `${owner}/${index}`);
}

export function outboxRecord(
  parent: OperationRecord,
  index: number,
  message: Message,
  stamp: Stamp,
  reservation?: Reservation,
): OperationRecord {
  const { watched: _, dropsResults: __, ...terms } = parent.terms;
  const policy = {
    name: OUTBOX,
    safeToRerun: true,
    terms: { ...terms, retentionMs: SENT_RETENTION_MS },
  };
  const identity = {
    id: messageId(parent.id, parent.owner, index),
    // It may outlive its parent, and an erasure must still know whose it is.
    scopeDigest: parent.scopeDigest,
    fingerprint: '',
    subject: {
      operation: parent.operation,
      operationId: parent.id,
      destination: 'queueUrl' in message ? message.queueUrl : message.eventBusName,
    },
  };
  const changes = {
    state: 'pending',
    delivery: {
      message: namingParent(message, parent.id),
      sends: 0,
      turn: reservation && turnOf(reservation, 0, stamp),
    },
    idleSinceMs: stamp.nowMs,
    wakeAtMs: stamp.nowMs + SEND_GRACE_MS,
  } as const;
  return advance(
    newRecord(undefined, policy, identity, stamp),
    changes,
    { event: 'committed' },
    stamp,
  );
}

/**
 * An event's `detail` counts in its consumer's fingerprint. So the id is stored in it, and not added
 * by the sender: copies are then alike whichever release sends them.
 */
function namingParent(message: Message, parentId: string): Message {
  if ('queueUrl' in message) return message;
  return { ...message, detail: { ...message.detail, [PARENT_ID_FIELD]: parentId } };
}

export function markSent(
  record: OperationRecord,
  delivery: Delivery,
  stamp: Stamp,
): OperationRecord {
  if (record.operation === OUTBOX)
    return advance(record, settledAs('completed', {}), { event: 'sent' }, stamp);
  const sends = delivery.sends + 1;
  const changes = {
    state: 'pending',
    delivery: { ...delivery, sends },
    idleSinceMs: stamp.nowMs,
    wakeAtMs: stamp.nowMs + resendAfterMs(record.terms, sends),
  } as const;
  return advance(record, changes, { event: 'enqueued' }, stamp);
}

export function markUnsent(record: OperationRecord, reason: string, stamp: Stamp): OperationRecord {
  if (stamp.nowMs >= escalatesAtMs(record)) {
    // An earlier message of a job may still reach its worker.
    const cause = record.operation === OUTBOX ? undefined : 'abandoned';
    return escalate(record, { reason: `the message could not be sent: ${reason}`, cause }, stamp);
  }
  // A job's first send was counted in advance; one that failed must not use up an attempt.
  const latest = record.history.at(-1);
  const presumed = latest?.event === 'accepted' && latest.by === stamp.by;
  const delivery = presumed && record.delivery ? { ...record.delivery, sends: 0 } : record.delivery;
  const changes = { delivery, wakeAtMs: backedOffMs(record, stamp.nowMs) };
  return advance(record, changes, { event: 'send-failed', reason }, stamp);
}
