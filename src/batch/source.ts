// What a trigger supplies so that its batches can be run. The rest of this folder does the running:
// order, duplicates, time and concurrency. A new trigger writes a `Source`, says how a record is
// identified, and passes both to `batchHandler`, as sqs/handler.ts does.
import type { OperationRecord } from '../core/record.js';
import type { Identity } from '../core/same-request.js';
import type { Definition, Invocation } from '../operation/run-attempt.js';
import type { BatchOptions } from './options.js';
import type { Work } from './second-handler.js';
import type { RecordStatus } from './status.js';

/** A queue or stream that Lambda reads in batches. */
export interface Source<TRecord> {
  /** Throws if the event is not one of this source's batches. */
  recordsOf(event: unknown): readonly TRecord[];
  /** Names the record in the log. */
  idOf(record: TRecord): string;
  /** Records of one group run in order, and stop at the first that is not done. Others run freely. */
  groupOf(record: TRecord): string | undefined;
  /** Says when unfinished records should come back, where the source allows that. Never rejects. */
  scheduleRetries?(
    unfinished: readonly Unfinished<TRecord>[],
    invocation: Invocation,
  ): Promise<void>;
  /** What the handler returns. Throws to fail the whole batch. */
  respond(unfinished: readonly Unfinished<TRecord>[], records: readonly TRecord[]): BatchResponse;
}

/** A record that the source must deliver again. Lists of these are in the batch's order. */
export interface Unfinished<TRecord> {
  readonly record: TRecord;
  /** The record itself, or an earlier one that it duplicates or waits for in its group. */
  readonly cause: TRecord;
  /** The status of `cause`, and never `done`. */
  readonly status: RecordStatus;
}

/** Lambda's partial batch response. */
export interface BatchResponse {
  batchItemFailures: { itemIdentifier: string }[];
}

/** An operation that is fed from a source. */
export interface Consumer<TRecord> {
  readonly definition: Definition;
  readonly source: Source<TRecord>;
  readonly options: BatchOptions;
  /** The user's function for one record, by which a second handler of that record is noticed. */
  readonly handler?: Work;
  /** Gives `undefined` for a record that asks for no work. If it throws, only that record fails. */
  identify(record: TRecord, invocation: Invocation): Promise<Identified | undefined>;
  /** May hand an unfinished record to somebody else, after which it counts as done. Never rejects. */
  park?(record: TRecord, status: RecordStatus, invocation: Invocation): Promise<boolean>;
}

export interface Identified {
  readonly identity: Identity;
  /** For a job: what the store held when the job was looked up. */
  readonly known?: OperationRecord;
}
