import { wasResumed, wasSettledByHandler } from './history-queries.js';
import { awaitsProvider } from './pending.js';
import { nextTurnAtMs } from './question.js';
import {
  isSettled,
  type OperationRecord,
  type Outcome,
  type SettledState,
  type State,
} from './record.js';

export interface Settled {
  readonly kind: 'settled';
  readonly state: SettledState;
  readonly outcome: Outcome;
  /** It was settled by `verify` or a person, so the outcome is not what a handler gave. */
  readonly secondHand?: true | undefined;
  /** Its last attempt was a `resume`, so the outcome may not have the form that a handler gives. */
  readonly resumed?: true | undefined;
  readonly credentialsDigest?: string | undefined;
}

/** The caller must come back: the work is running (`busy`), or its outcome is unknown. */
export interface Held {
  readonly kind: 'busy' | 'unresolved';
  readonly state: State;
  /** When the record may next change by itself. Absent while it waits for a person. */
  readonly dueAtMs: number | undefined;
  /** With `unresolved`: nothing has failed, since the provider has yet to decide. */
  readonly isPending?: true | undefined;
}

/** What a caller gets when it does not run the work. */
export type Answer = Settled | Held | Mismatch;

/** The key was first used with another request. */
export interface Mismatch {
  readonly kind: 'mismatch';
  /** The request is the same, but it comes under other claims, or from another Lambda function. */
  readonly ofCaller?: true;
}

export function answerFrom(record: OperationRecord, nowMs: number): Settled | Held {
  const { state } = record;
  if (isSettled(state)) {
    const { outcome = {}, credentialsDigest } = record;
    const secondHand = !wasSettledByHandler(record) || undefined;
    const resumed = wasResumed(record) || undefined;
    return { kind: 'settled', state, outcome, secondHand, resumed, credentialsDigest };
  }
  if (state === 'manual_review') return { kind: 'unresolved', state, dueAtMs: undefined };
  if (awaitsProvider(record)) {
    // Its confirmation may come long before the reconciler next looks.
    const dueAtMs = Math.min(Number(record.wakeAtMs), nowMs + record.terms.verifyAfterMs);
    return { kind: 'unresolved', state, dueAtMs, isPending: true };
  }
  if (state === 'awaiting_confirmation') {
    // In an outage the reconciler is overdue, and a retry that comes before its turn learns nothing.
    const dueAtMs = Math.max(Number(record.wakeAtMs), nextTurnAtMs(record));
    return { kind: 'unresolved', state, dueAtMs };
  }
  return { kind: 'busy', state, dueAtMs: record.leaseEndsAtMs ?? nowMs };
}

/** Nothing says when a person will decide; this keeps clients from hammering meanwhile. */
const REVIEW_RETRY_SECONDS = 60;

export function secondsUntilDue({ dueAtMs }: Held, nowMs: number): number {
  return dueAtMs === undefined
    ? REVIEW_RETRY_SECONDS
    : Math.max(1, Math.ceil((dueAtMs - nowMs) / 1000));
}
