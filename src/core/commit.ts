import { escalate, type Stamp } from './advance.js';
import { outboxRecord, type Reservation } from './delivery.js';
import {
  type Concern,
  hasOpenStep,
  type Message,
  type OperationRecord,
  type Outcome,
  stepOf,
  stepsIn,
} from './record.js';
import { owns, type Reporter } from './report.js';
import { settle } from './settle.js';

/** What the attempt sends out: its steps, and the messages to send once the commit is stored. */
export interface Outgoing {
  readonly messages: readonly Message[];
  /** For each message, its place in its FIFO group, if it has one. */
  readonly reservations: readonly (Reservation | undefined)[];
  /** The steps that the attempt has begun, and that may have had their effect. */
  readonly actingSteps: ReadonlySet<string>;
}

/**
 * The completed record and its outbox records, which must be stored together. There are none for
 * an attempt that has lost the record, or while the outcome of one of its steps is unknown.
 */
export function commitAttempt(
  record: OperationRecord,
  reporter: Reporter,
  outcome: Outcome,
  { messages, reservations, actingSteps }: Outgoing,
  stamp: Stamp,
): { readonly next: OperationRecord; readonly outbox: OperationRecord[] } | undefined {
  if (!owns(record, reporter) || hasOpenStep(record)) return undefined;
  // An untraced step that is still running will never get its entry.
  const doubtedSteps = [...actingSteps].filter((name) => !stepOf(record, name));
  const report = { kind: 'completed', outcome, reason: 'committed', doubtedSteps } as const;
  const next = settle(record, reporter, report, stamp);
  const outbox = messages.map((message, index) =>
    outboxRecord(next, index, message, stamp, reservations[index]),
  );
  return { next, outbox };
}

/**
 * For a transaction whose statements may have committed without the completion. `safeToRerun` counts
 * on a rollback, so the record goes to a person, unless somebody else is at work on it or has ended it.
 */
export function holdAfterEarlyCommit(
  record: OperationRecord,
  reporter: Reporter,
  stamp: Stamp,
): OperationRecord {
  if (!owns(record, reporter) && record.state !== 'retryable') return record;
  const reason = 'its SQL may have been committed without the completion, so rows may stand';
  return escalate(record, { reason }, stamp);
}

/**
 * A commit cannot be taken back, so what is wrong around it can only be shown to a person.
 * `isDeclined` tells whether the committed result says that the work was not done.
 */
export function concernAfterCommit(
  record: OperationRecord,
  askedForMore: boolean,
  isDeclined: () => boolean,
): Concern | undefined {
  if (askedForMore) return 'work-after-commit';
  return stepsIn(record, 'done').length > 0 && isDeclined() ? 'declined-after-effect' : undefined;
}
