// While the provider does not answer, a person has no more evidence than Semel, and in review
// `absent` no longer frees the work. So by default a failing `verify` gets more than the usual hour.
import { hasPending } from './pending.js';
import type { Policy } from './policy.js';
import type { OperationRecord } from './record.js';
import { escalatesAtMs } from './schedule.js';

export const DEFAULT_ESCALATE_AFTER_MS = 3_600_000;
/**
 * The age at which the alarm calls a person, who may then do the work by hand. By that time the
 * record is in review, where `absent` cannot run it again, unless it was tried within the last hour.
 */
export const ALARM_AGE_MS = 2 * DEFAULT_ESCALATE_AFTER_MS;

export type OutagePolicy = Pick<Policy, 'ridesOutOutages'>;

/** When a record whose `verify` keeps failing goes to review. */
export function givesUpAskingAtMs(record: OperationRecord, policy: OutagePolicy): number {
  // A record keeps the value that it was claimed with, although a deploy has since removed it.
  const isDefault =
    policy.ridesOutOutages && record.terms.escalateAfterMs === DEFAULT_ESCALATE_AFTER_MS;
  return isDefault && !hasPending(record)
    ? Math.max(escalatesAtMs(record), record.createdAtMs + ALARM_AGE_MS)
    : escalatesAtMs(record);
}

/** Whether only an outage keeps the record from review. */
export function isInLongOutage(
  record: OperationRecord,
  policy: OutagePolicy,
  nowMs: number,
): boolean {
  const isOverdue = record.state === 'awaiting_confirmation' && nowMs >= escalatesAtMs(record);
  return isOverdue && givesUpAskingAtMs(record, policy) > escalatesAtMs(record);
}

/** The record as the next answer of `verify`, or its next failure, should find it. */
export function afterLongOutage(record: OperationRecord, nowMs: number): OperationRecord {
  // These failures would push the rest out of the history, so only the latest of them is kept.
  const history = record.history.filter(
    ({ event, atMs }) => event !== 'verified-error' || atMs < escalatesAtMs(record),
  );
  // `resume` could not be tried meanwhile, so its own hour starts afresh.
  return { ...record, history, resumingSinceMs: record.resumingSinceMs && nowMs };
}
