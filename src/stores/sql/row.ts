import type { OperationRecord } from '../../core/record.js';
import {
  checkFormat,
  FORMAT,
  recordFromText,
  recordToText,
  unreadableRecord,
} from '../../store/codec.js';
import type { SqlValue } from './database.js';

/** Drivers give MySQL's binary columns as bytes. */
export type Text = string | Uint8Array;

/** The names are single words, which no plugin that changes the case of columns will touch. */
export interface Row {
  readonly id: Text;
  readonly revision: Text;
  readonly format: number;
  readonly body: Text;
}

export const READ_COLUMNS = 'id, revision, format, body';
export const WRITE_COLUMNS = [
  'id',
  'revision',
  'format',
  'body',
  'lane',
  'due_at_ms',
  'expires_at_ms',
] as const;
export const CHANGING_COLUMNS = WRITE_COLUMNS.slice(1);

/** A row to write. */
export interface Swap {
  readonly key: string;
  readonly revision: string;
  /** The revision that must be stored. Without one, the id must be free. */
  readonly previous: string | undefined;
  /** In the order of `WRITE_COLUMNS`. */
  readonly values: readonly SqlValue[];
  readonly bodyBytes: number;
}

/** The body is bytes: a JSON column would reorder keys, and a text column depends on its charset. */
export function swapOf(previous: OperationRecord | undefined, next: OperationRecord): Swap {
  const { id, revision, due, expiresAtMs = null } = next;
  const body = Buffer.from(recordToText(next));
  return {
    key: id,
    revision,
    previous: previous?.revision,
    values: [id, revision, FORMAT, body, due?.lane ?? null, due?.atMs ?? null, expiresAtMs],
    bodyBytes: body.length,
  };
}

export function recordOf(row: Row): OperationRecord {
  const id = textOf(row.id);
  checkFormat(id, Number(row.format));
  const record = recordFromText(id, textOf(row.body));
  if (record.revision !== textOf(row.revision))
    throw unreadableRecord(id, 'its body belongs to another revision');
  return record;
}

const decoder = new TextDecoder();

export function textOf(text: Text): string {
  return typeof text === 'string' ? text : decoder.decode(text);
}

export function byId<TRow extends { readonly id: Text }>(rows: readonly TRow[]): Map<string, TRow> {
  return new Map(rows.map((row) => [textOf(row.id), row]));
}
