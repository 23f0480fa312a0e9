import type { OperationRecord } from '../../core/record.js';
import {
  checkFormat,
  FORMAT,
  recordFromText,
  recordToText,
  unreadableRecord,
} from '../../store/codec.js';
import { joinPayload, splitPayload } from '../large-payload.js';
import type { SqlValue } from './database.js';

/** Drivers give MySQL's binary columns as bytes. */
export type Text = string | Uint8Array;

/** The names are single words, which no plugin that changes the case of columns will touch. */
export interface Row {
  readonly id: Text;
  readonly revision: Text;
  readonly format: number;
  readonly body: Text;
  /** Absent if the column was not read. */
  readonly payload?: Text | null;
}

export const READ_COLUMNS_BUT_PAYLOAD = 'id, revision, format, body';
export const READ_COLUMNS = `${READ_COLUMNS_BUT_PAYLOAD}, payload`;
export const ALL_COLUMNS = [
  'id',
  'revision',
  'format',
  'body',
  'lane',
  'due_at_ms',
  'expires_at_ms',
  'payload',
] as const;
const COLUMNS_BUT_PAYLOAD = ALL_COLUMNS.slice(0, -1);

export type Column = (typeof ALL_COLUMNS)[number];

/** A row to write. */
export interface Swap {
  readonly key: string;
  readonly revision: string;
  /** The revision that must be stored. Without one, the id must be free. */
  readonly previous: string | undefined;
  /** Otherwise it has no value for that column, and leaves it alone. */
  readonly setsPayload: boolean;
  /** In the order of `ALL_COLUMNS`. */
  readonly values: readonly SqlValue[];
  readonly bytes: number;
}

/** The columns of one statement, the id first. Either all its swaps set the payload, or none. */
export function columnsOf(swaps: readonly Swap[]): readonly Column[] {
  return swaps[0]?.setsPayload ? ALL_COLUMNS : COLUMNS_BUT_PAYLOAD;
}

/** The body is bytes: a JSON column would reorder keys, and a text column depends on its charset. */
export function swapOf(previous: OperationRecord | undefined, next: OperationRecord): Swap {
  const { id, revision, due, expiresAtMs = null } = next;
  const { rest, payloadJson } = splitPayload(previous, next);
  const body = Buffer.from(recordToText(rest));
  const payload = payloadJson ? Buffer.from(payloadJson) : null;
  const setsPayload = payloadJson !== undefined;
  const values = [id, revision, FORMAT, body, due?.lane ?? null, due?.atMs ?? null, expiresAtMs];
  return {
    key: id,
    revision,
    previous: previous?.revision,
    setsPayload,
    values: setsPayload ? [...values, payload] : values,
    bytes: body.length + (payload?.length ?? 0),
  };
}

export function recordOf(row: Row): OperationRecord {
  const id = textOf(row.id);
  checkFormat(id, Number(row.format));
  const record = recordFromText(id, textOf(row.body));
  if (record.revision !== textOf(row.revision))
    throw unreadableRecord(id, 'its body belongs to another revision');
  return joinPayload(record, row.payload && textOf(row.payload));
}

const decoder = new TextDecoder();

export function textOf(text: Text): string {
  return typeof text === 'string' ? text : decoder.decode(text);
}

export function byId<TRow extends { readonly id: Text }>(rows: readonly TRow[]): Map<string, TRow> {
  return new Map(rows.map((row) => [textOf(row.id), row]));
}
