import type { Lane, OperationRecord } from '../core/record.js';
import type { Sender } from '../messaging/port.js';

/**
 * A compare-and-swap over records. It knows no state rules. A write that throws may have landed.
 *
 * `TWrite` is the type of one of the `writes` of `attempt.commit`, and `TTx` that of a
 * transaction's handle. A store says `never` for what it lacks. Plain `Store` is any store.
 */
export interface Store<TWrite = object, TTx = unknown> {
  /** Names the store in logs and metrics. */
  readonly name: string;
  /** Equal for two stores that reach the same records, and for no others. Default: the name. */
  readonly address?: string | undefined;
  /** Without one, outbox messages and jobs are refused. */
  readonly sender?: Sender | undefined;

  /** Writes the record if its id is free. */
  create(record: OperationRecord, options?: WriteOptions<TWrite>): Promise<WriteResult>;
  /** Writes `next` if the stored revision is still that of `previous`. */
  replace(
    previous: OperationRecord,
    next: OperationRecord,
    options?: WriteOptions<TWrite>,
  ): Promise<WriteResult>;
  /** Reads the latest write. A record that cannot be read is an error, never `undefined`. */
  get(id: string, options?: ReadOptions): Promise<OperationRecord | undefined>;
  /** Pages through one lane's ids by due time. It may lag behind the writes. */
  due(query: DueQuery, options?: CallOptions): Promise<DuePage>;

  /** Throws if a commit could never be written. It does no I/O, and is called before any write. */
  checkCommit?(commit: { readonly writes: readonly TWrite[]; readonly messageCount: number }): void;
  /**
   * Runs `work` once, in a database transaction that its writes to `records` join. It commits if
   * `work` resolves. Otherwise it rolls back, and rejects with the same error.
   */
  transaction?<T>(
    work: (tx: TTx, records: TransactionRecords<TWrite>) => Promise<T>,
    options?: TransactionOptions,
  ): Promise<T>;
  /**
   * Deletes, and counts, what is no longer needed and does not expire by itself. Each reconciler
   * pass calls it.
   */
  purge?(query: { readonly nowMs: number }, options?: CallOptions): Promise<number>;
  /**
   * Pages through every record, in any order, for `semel erase` and `semel audit`. It must not lag:
   * a record that is there from the first page to the last is listed, even if it is replaced
   * meanwhile. Expired records that are still stored are listed too.
   */
  scan?(query: ScanQuery, options?: CallOptions): Promise<ScanPage>;
  /** Checks the store's set-up for `semel doctor`. It rejects if the store cannot be reached. */
  diagnose?(options?: CallOptions): Promise<Diagnosis[]>;
  /** Releases the store's connections. The CLI calls it when a command is done. */
  close?(): Promise<void>;
}

/** What `attempt.commit` takes as one of its `writes` on this store. */
export type WriteOf<TStore> = TStore extends Store<infer TWrite> ? TWrite : never;

/** What this store's `transaction` hands to its callback, or `never` if it has none. */
export type TxOf<TStore> = TStore extends Store<never, infer TTx> ? TTx : never;

export interface CallOptions {
  readonly signal?: AbortSignal | undefined;
}

export interface ReadOptions extends CallOptions {
  /**
   * The reader will not run the job. A store may then give a stand-in for its payload, if its
   * `replace` keeps the real one when it is handed that stand-in.
   */
  readonly withoutPayload?: boolean | undefined;
}

/** A write here must fail if the user's statements have ended or aborted the transaction. */
export type TransactionRecords<TWrite = object> = Pick<Store<TWrite>, 'create' | 'replace' | 'get'>;

export interface TransactionOptions extends CallOptions {
  /**
   * Call it before rejecting for a fault of the database, such as a deadlock or a lost connection,
   * and not for refused data. A handler that catches such an error cannot complete the operation.
   */
  readonly onFault?: (() => void) | undefined;
  /**
   * Call it with `true` as soon as the user's statements may have committed by themselves, and with
   * `false` once it is proven that they have not. A transaction that fails in doubt holds its key.
   */
  readonly onDoubt?: ((mayHaveCommitted: boolean) => void) | undefined;
  /** No claim keeps duplicates out, so refuse any statement that could commit by itself. */
  readonly isUnclaimed?: boolean | undefined;
}

export interface WriteOptions<TWrite = object> extends CallOptions {
  readonly attachments?: Attachments<TWrite> | undefined;
}

/** What must be written together with a record, or not at all. */
export interface Attachments<TWrite = object> {
  /** The user's own writes. */
  readonly writes: readonly TWrite[];
  /** Further records, such as outbox messages. They are written without a condition. */
  readonly records: readonly OperationRecord[];
}

export type WriteResult =
  | { readonly kind: 'written' }
  | { readonly kind: 'conflict'; readonly current: OperationRecord | undefined }
  | RejectedWrite;

/** The record's condition held, but that of `attachments.writes[index]` did not. */
export interface RejectedWrite {
  readonly kind: 'rejected';
  readonly index: number;
  /** Names the write in the error's message. That is logged, so it must quote no values. */
  readonly description?: string | undefined;
  /** The stored data on which the condition failed. */
  readonly item?: Record<string, unknown> | undefined;
}

export interface DueQuery {
  readonly lane: Lane;
  readonly untilMs: number;
  /** A hint for the size of a page. */
  readonly limit: number;
  readonly cursor?: string | undefined;
}

export interface DuePage {
  /** Earliest first within a page. A row may be stale: its record may have changed since. */
  readonly rows: readonly { readonly id: string; readonly atMs: number }[];
  /** Absent on the last page. A page with a cursor may be empty. */
  readonly cursor?: string | undefined;
}

export interface ScanQuery {
  /** A hint for the size of a page. */
  readonly limit: number;
  readonly cursor?: string | undefined;
}

export interface ScanPage {
  /** A record may be listed twice. */
  readonly records: readonly OperationRecord[];
  /** The records that `get` would refuse as unreadable. They do not stop a scan. */
  readonly unreadableIds: readonly string[];
  /**
   * For a store that keeps large values apart from their records, where a writer that is killed
   * can leave one behind. `discard` deletes the part, unless its record still uses it.
   */
  readonly parts?: readonly {
    readonly id: string;
    discard(options?: CallOptions): Promise<void>;
  }[];
  /** Absent on the last page. A page with a cursor may be empty. */
  readonly cursor?: string | undefined;
}

/** One line of `semel doctor`. */
export interface Diagnosis {
  /** A word or two for what was checked. */
  readonly check: string;
  readonly status: 'ok' | 'warn' | 'fail' | 'skip';
  readonly text: string;
  readonly fix?: string;
}
