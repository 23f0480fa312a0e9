import pMap from 'p-map';
import type { Conclusion, Invocation, RunningAttempt } from '../operation/run-attempt.js';
import { Duplicates } from './duplicates.js';
import { otherFunctionError } from './function-owner.js';
import { DEFAULT_CONCURRENCY } from './options.js';
import { secondHandlerError } from './second-handler.js';
import type { BatchResponse, Consumer, Identified, Source, Unfinished } from './source.js';
import {
  DONE,
  NOT_REACHED,
  RETRYABLE,
  type RecordStatus,
  statusOf,
  statusOfRefusal,
} from './status.js';
import { TimeBudget } from './time-budget.js';

/** Takes a record whose turn has come. It gives no status if the record's work is still to come. */
type Start<TRecord> = (
  record: TRecord,
  identified: Identified,
) => Promise<RecordStatus | undefined>;

/** One invocation's records: whose turn it is, and where each one stands. */
export class Batch<TRecord> {
  readonly records: readonly TRecord[];
  readonly invocation: Invocation;
  readonly time: TimeBudget;
  readonly #consumer: Consumer<TRecord>;
  readonly #concurrency: number;
  /** A record that has no group is a group of one here. */
  readonly #groups: readonly TRecord[][];
  readonly #duplicates = new Duplicates<TRecord, RecordStatus | undefined>();
  readonly #statuses = new Map<TRecord, RecordStatus>();
  #secondHandlerError: Error | undefined;

  constructor(consumer: Consumer<TRecord>, records: readonly TRecord[], invocation: Invocation) {
    this.records = records;
    this.invocation = invocation;
    this.time = new TimeBudget(invocation, consumer.options.minRemainingSeconds);
    this.#consumer = consumer;
    this.#concurrency = consumer.options.concurrency ?? DEFAULT_CONCURRENCY;
    this.#groups = groupsOf(records, consumer.source);
  }

  /** True when some group has more than one record. */
  get isOrdered(): boolean {
    return this.#groups.length < this.records.length;
  }

  /** True when no record has to wait for another to finish. */
  get startsAllAtOnce(): boolean {
    return !this.isOrdered && this.records.length <= this.#concurrency;
  }

  /** Gives each record its turn. Groups go side by side, each in order up to its first failure. */
  async startEach(start: Start<TRecord>): Promise<void> {
    const concurrency = this.#concurrency;
    await pMap(this.#groups, (group) => this.#runGroup(group, start), { concurrency });
  }

  /** Gives a status instead of an attempt where the work must not run. */
  async claim(
    record: TRecord,
    { identity, known }: Identified,
  ): Promise<RunningAttempt | RecordStatus> {
    if (this.time.isSpent) return NOT_REACHED;
    // Lambda gives the records of every queue and stream this member. A stream's goes on after its name.
    const source = Object(record).eventSourceARN?.split(':')[5]?.split('/', 2).join('/');
    const messageId = this.#consumer.source.idOf(record);
    try {
      const claimed = await this.invocation.forRecord().claim(identity, {
        startsJobs: true,
        known,
        origin: { kind: 'message', source, messageId },
      });
      return claimed.kind === 'claimed' ? claimed : statusOf(claimed, this.invocation);
    } catch {
      return RETRYABLE;
    }
  }

  /** Waits for the report of a record's attempt, and notes where that leaves the record. */
  async conclude(record: TRecord, conclusion: Promise<Conclusion>): Promise<RecordStatus> {
    let status: RecordStatus;
    try {
      status = statusOf(await conclusion, this.invocation);
    } catch {
      status = RETRYABLE;
    }
    this.#statuses.set(record, status);
    return status;
  }

  /** As things stand now, so a record that is still running is among them. */
  unfinished(): Unfinished<TRecord>[] {
    const unfinished: Unfinished<TRecord>[] = [];
    const stoppedGroups = new Map<string | undefined, TRecord>();
    for (const record of this.records) {
      const group = this.#consumer.source.groupOf(record);
      const cause = stoppedGroups.get(group) ?? this.#duplicates.originalOf(record);
      const status = this.#statuses.get(cause) ?? NOT_REACHED;
      if (status.kind === 'done') continue;
      if (group !== undefined) stoppedGroups.set(group, cause);
      unfinished.push({ record, cause, status });
    }
    return unfinished;
  }

  /** Await this before `respond`, unless no time is left. */
  async end(): Promise<void> {
    await this.invocation.end();
    const unfinished = this.unfinished();
    if (unfinished.length > 0)
      await this.#consumer.source.scheduleRetries?.(unfinished, this.invocation);
  }

  /** What to return to Lambda. Throws where the whole batch must fail. */
  respond(): BatchResponse {
    // Whoever calls two handlers returns only one's partial response.
    if (this.#secondHandlerError) throw this.#secondHandlerError;
    return this.#consumer.source.respond(this.unfinished(), this.records);
  }

  async #runGroup(group: readonly TRecord[], start: Start<TRecord>): Promise<void> {
    for (const record of group) {
      const status = await this.#runRecord(record, start);
      if (!status) continue;
      this.#statuses.set(record, status);
      if (status.kind === 'done') continue;
      if (status.kind === 'failed' && status.isOfOtherFunction) {
        // Every record would go the same way, so parking would empty the source.
        return this.#reportRefusal(record, otherFunctionError(this.invocation.definition.name));
      }
      if (!(await this.#consumer.park?.(record, status, this.invocation))) return;
      this.#statuses.set(record, DONE);
    }
  }

  async #runRecord(record: TRecord, start: Start<TRecord>): Promise<RecordStatus | undefined> {
    let identified: Identified | undefined;
    try {
      identified = await this.#consumer.identify(record, this.invocation);
      if (identified) this.#checkOnlyHandler(record, identified);
    } catch (error) {
      this.#reportRefusal(record, error);
      return statusOfRefusal(error);
    }
    if (!identified) return DONE;
    return this.#duplicates.runOnce(record, identified.identity, () => start(record, identified));
  }

  #checkOnlyHandler(record: TRecord, { identity }: Identified): void {
    const { handler } = this.#consumer;
    if (!handler) return;
    this.#secondHandlerError ??= secondHandlerError(record, this.invocation, identity.id, handler);
    if (this.#secondHandlerError) throw this.#secondHandlerError;
  }

  #reportRefusal(record: TRecord, error: unknown): void {
    this.invocation.reportRefusal(error, this.#consumer.source.idOf(record));
  }
}

function groupsOf<TRecord>(records: readonly TRecord[], source: Source<TRecord>): TRecord[][] {
  const groups = new Map<string | TRecord, TRecord[]>();
  for (const record of records) {
    const name = source.groupOf(record) ?? record;
    const group = groups.get(name);
    if (group) group.push(record);
    else groups.set(name, [record]);
  }
  return [...groups.values()];
}
