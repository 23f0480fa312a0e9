import { SemelError } from '../core/errors.js';
import type { OperationRecord } from '../core/record.js';
import { loggable, sentence } from '../core/sentence.js';
import {
  fromStoredReruns,
  fromStoredSteps,
  isWhole,
  toStoredReruns,
  toStoredSteps,
} from '../core/stored-record.js';

/** The version of the text below. A store keeps it beside each record. */
export const FORMAT = 1;

/**
 * A record as one line of JSON, followed by its result on a second line. The result is JSON
 * already; nesting it would escape every quote again and make each read parse it.
 *
 * @example
 * const row = { id: record.id, format: FORMAT, body: recordToText(record) };
 */
export function recordToText(record: OperationRecord): string {
  const { outcome } = record;
  const head = JSON.stringify({
    ...record,
    id: undefined,
    steps: toStoredSteps(record.steps),
    reruns: toStoredReruns(record),
    outcome: outcome && { error: outcome.error },
  });
  return outcome?.resultJson === undefined ? head : `${head}\n${outcome.resultJson}`;
}

/**
 * The reverse of `recordToText`. Damaged text throws `SEMEL_UNREADABLE_RECORD`.
 *
 * @example
 * return row && recordFromText(row.id, row.body);
 */
export function recordFromText(id: string, text: string): OperationRecord {
  const end = text.indexOf('\n');
  let head: OperationRecord;
  try {
    head = JSON.parse(end < 0 ? text : text.slice(0, end)) as OperationRecord;
  } catch {
    throw unreadableRecord(id, 'its body is not JSON');
  }
  if (!isWhole(head)) throw unreadableRecord(id, 'its body is not a record');
  const record = { ...head, id };
  if (head.steps) record.steps = fromStoredSteps(head.steps);
  if (head.reruns) record.reruns = fromStoredReruns(head.reruns);
  if (end >= 0) record.outcome = { ...head.outcome, resultJson: text.slice(end + 1) };
  return record;
}

/**
 * Throws `SEMEL_UNREADABLE_RECORD` unless this release reads a stored record's format.
 *
 * @example
 * checkFormat(row.id, row.format);
 */
export function checkFormat(id: string, format: number): void {
  if (format === FORMAT) return;
  throw unreadableRecord(
    id,
    format > FORMAT
      ? `it has format ${format}, and this release reads ${FORMAT}. Upgrade Semel`
      : 'it has no format version',
  );
}

/**
 * The error for a damaged record. Treating one as absent would run its work again.
 *
 * @example
 * if (row.body === null) throw unreadableRecord(row.id, 'its body is missing');
 */
export function unreadableRecord(id: string, problem: string): SemelError {
  return new SemelError(
    'SEMEL_UNREADABLE_RECORD',
    sentence`Record ${loggable(id)} cannot be read: ${loggable(problem)}. Nothing was changed.`,
  );
}
