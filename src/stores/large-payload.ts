// A job's record is written at each step. So in SQL and Valkey a large payload has a column or a
// field of its own, which a write leaves alone unless the payload changes.
import type { OperationRecord } from '../core/record.js';
import { unreadableRecord } from '../store/codec.js';

/**
 * A shorter payload costs little to rewrite, so its job is stored like any other record. This is part
 * of the stored format: a write tells by the length where the previous payload is kept.
 */
const MAX_INLINE_LENGTH = 16 * 1024;

/**
 * Stored in the record in place of its payload, and so also what a reader sees who leaves the
 * payload out. It is no JSON, so it cannot pass for one.
 */
const STAND_IN = '(stored apart)';

export interface SplitRecord {
  /** The record without a large payload. */
  readonly rest: OperationRecord;
  /** What to store beside it: `null` deletes what is there, and `undefined` leaves it alone. */
  readonly payloadJson: string | null | undefined;
}

/** `previous` is what the write replaces, if anything. */
export function splitPayload(
  previous: OperationRecord | undefined,
  next: OperationRecord,
): SplitRecord {
  const before = previous?.delivery?.payloadJson;
  const given = next.delivery?.payloadJson;
  const after = given === STAND_IN ? before : given;
  if (isApart(after))
    return { rest: withPayload(next, STAND_IN), payloadJson: after === before ? undefined : after };
  return {
    rest: after === given ? next : withPayload(next, after),
    payloadJson: isApart(before) ? null : undefined,
  };
}

/** The reverse of `splitPayload`. `stored` is `undefined` only if it was not read. */
export function joinPayload(
  rest: OperationRecord,
  stored: string | null | undefined,
): OperationRecord {
  if (stored === undefined || rest.delivery?.payloadJson !== STAND_IN) return rest;
  if (!stored) throw unreadableRecord(rest.id, 'its payload is missing');
  return withPayload(rest, stored);
}

function isApart(payloadJson: string | undefined): boolean {
  return payloadJson === STAND_IN || (payloadJson?.length ?? 0) > MAX_INLINE_LENGTH;
}

function withPayload(record: OperationRecord, payloadJson: string | undefined): OperationRecord {
  return { ...record, delivery: record.delivery && { ...record.delivery, payloadJson } };
}
