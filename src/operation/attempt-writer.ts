import type { Stamp } from '../core/advance.js';
import type { Answer } from '../core/answer.js';
import type { ClaimResult } from '../core/claim.js';
import { answerWhenStopped } from '../core/conclusion.js';
import type { SemelError } from '../core/errors.js';
import { justRaisedDuplicate } from '../core/history-queries.js';
import { isSettled, type OperationRecord, type Outcome } from '../core/record.js';
import { owns, type Reporter, reporterOf } from '../core/report.js';
import { endStep, type StepEnd } from '../core/step-end.js';
import type { Applied, Change, StoreClient } from '../store/client.js';
import { errorFor } from './answer-errors.js';
import { HeldWrite, mayHold } from './held-write.js';
import type { Invocation } from './run-attempt.js';

/** Without Lambda's context, nothing says how much time there is. */
const UNTIMED_RETRY_MS = 60_000;
/** A record that was seen this recently is not read again. */
const FRESH_MS = 1000;

/** The transition that claims the key for one attempt. */
export type TryClaim = (current: OperationRecord | undefined, stamp: Stamp) => ClaimResult;

export interface Claim {
  readonly record: OperationRecord;
  /** False for a `commitOnly` attempt, whose claim is made as a part of its first write. */
  readonly isStored: boolean;
  readonly tryClaim: TryClaim;
}

export interface WriterOptions {
  /** When the caller stops waiting for an answer, if that is before the invocation ends. */
  readonly callerLeavesAtMs?: number;
  /** Takes out of an outcome what only this attempt's caller may see. */
  readonly toStored?: ((outcome: Outcome) => Outcome) | undefined;
}

/** A duplicate got there first. Only an attempt whose claim is not stored can meet this. */
interface Beaten {
  readonly beaten: Answer;
  readonly next?: undefined;
}

/** One attempt's writes to its record, one at a time, so that parallel steps never race. */
export class AttemptWriter {
  readonly storeClient: StoreClient;
  /** The record as this attempt claimed it. */
  readonly claim: OperationRecord;
  readonly reporter: Reporter;
  readonly toStored: (outcome: Outcome) => Outcome;
  /** The steps that this attempt has begun, except those known to have had no effect. */
  readonly actingSteps = new Set<string>();
  /** The latest record seen. For a `commitOnly` attempt it starts as the unwritten claim. */
  record: OperationRecord;
  /** The end of the latest lease that the store is known to hold for this attempt. */
  leaseEndsAtMs: number;
  readonly #invocation: Invocation;
  readonly #callerLeavesAtMs: number;
  readonly #tryClaim: TryClaim;
  readonly #held: HeldWrite;
  #stored: OperationRecord | undefined;
  #seenAtMs = 0;
  #claimed: boolean;
  #queue: Promise<unknown> = Promise.resolve();
  /** Step outcomes that no write has carried yet. The next one does. */
  #unsaved: StepEnd[] = [];

  constructor(
    invocation: Invocation,
    { record, isStored, tryClaim }: Claim,
    { callerLeavesAtMs = 0, toStored = (outcome) => outcome }: WriterOptions,
  ) {
    this.storeClient = invocation.storeClient;
    this.claim = record;
    this.reporter = reporterOf(record);
    this.toStored = toStored;
    this.record = record;
    this.leaseEndsAtMs = invocation.leaseEndsAtMs;
    this.#invocation = invocation;
    this.#callerLeavesAtMs = callerLeavesAtMs;
    this.#tryClaim = tryClaim;
    this.#held = new HeldWrite(this.storeClient, () => void this.applyOrReport((same) => same));
    this.#stored = isStored ? record : undefined;
    this.#claimed = isStored;
  }

  /** False while a `commitOnly` attempt has stored nothing. */
  get claimed(): boolean {
    return this.#claimed;
  }

  /** While the claim is not stored: what a duplicate has left, if that would refuse the claim. */
  async answerOfDuplicate(): Promise<Answer | undefined> {
    // A settled record that a lost race has just returned needs no read.
    const seen = this.#stored;
    const latest = seen && isSettled(seen.state) ? seen : await this.storeClient.get(this.claim.id);
    return this.#tryClaim(latest, this.storeClient.stamp()).answer;
  }

  noteStepEnd(end: StepEnd): void {
    this.#unsaved.push(end);
    if (end.kind === 'absent') this.actingSteps.delete(end.name);
  }

  /** Leaves a noted end to the next write, if that is safe, and says whether it did. */
  holdStepEnd(end: StepEnd): boolean {
    if (!mayHold(end, this.record, this.reporter, this.storeClient)) return false;
    this.record = this.expected(this.storeClient.stamp());
    this.#held.hold();
    return true;
  }

  /** The record as it would be if every write so far had succeeded. */
  expected(stamp: Stamp): OperationRecord {
    return this.#withEnds(this.record, this.#unsaved, stamp);
  }

  /** The error for a step or a commit that the record does not allow. */
  stoppedError(): SemelError {
    const nowMs = this.storeClient.env.now();
    return errorFor(this.claim.id, answerWhenStopped(this.record, this.reporter, nowMs), nowMs);
  }

  hint(message: string): void {
    this.storeClient.emit({ type: 'hint', operation: this.claim.operation, message });
  }

  reportFailure(error: unknown): void {
    const { operation, id: operationId } = this.record;
    this.storeClient.emit({ type: 'store-failed', operation, operationId, error });
  }

  /** Applies a transition to the latest record, after the writes that are already queued. */
  apply<T extends Change>(
    transition: (record: OperationRecord, stamp: Stamp) => T,
  ): Promise<Applied<T | Beaten>> {
    const applied = this.#queue.then(() => this.#applyNow(transition));
    this.#queue = applied.catch(() => {});
    return applied;
  }

  /** For a write that the attempt can go on without. A failure is reported, and not thrown. */
  async applyOrReport(
    transition: (record: OperationRecord, stamp: Stamp) => OperationRecord,
  ): Promise<void> {
    await this.apply((record, stamp) => ({ next: transition(record, stamp) })).catch((error) =>
      this.reportFailure(error),
    );
  }

  /**
   * Writes in the user's transaction, so it counts only once `adopt` is called. It skips the queue,
   * where a renewal may be waiting for the connection that the transaction holds.
   */
  applyInside<T extends Change>(
    inside: StoreClient,
    transition: (record: OperationRecord, stamp: Stamp) => T,
  ): Promise<Applied<T | Beaten>> {
    return inside.update(this.#stored, this.#decider([...this.#unsaved], transition));
  }

  /** Takes note of the record as a transaction, which has now ended, left or found it. */
  async adopt(record: OperationRecord): Promise<void> {
    await this.#queue;
    this.#stored = record;
    this.record = record;
    this.#claimed = true;
  }

  #decider<T extends Change>(
    ends: readonly StepEnd[],
    transition: (record: OperationRecord, stamp: Stamp) => T,
  ): (current: OperationRecord | undefined, stamp: Stamp) => T | Beaten {
    return (current, stamp) => {
      const claimed =
        current && this.#claimed
          ? { next: current, answer: undefined }
          : this.#tryClaim(current, stamp);
      if (claimed.answer) return { beaten: claimed.answer };
      return transition(this.#withEnds(claimed.next, ends, stamp), stamp);
    };
  }

  async #applyNow<T extends Change>(
    transition: (record: OperationRecord, stamp: Stamp) => T,
  ): Promise<Applied<T | Beaten>> {
    const wasHeld = this.#held.drop();
    const ends = [...this.#unsaved];
    const decide = this.#decider(ends, transition);
    const guess = this.#mustRead ? await this.storeClient.get(this.record.id) : this.#stored;
    const applied = await this.storeClient.update(guess, decide, this.#retryUntilMs());
    const { change, record, rejected } = applied;
    if (change.next && !rejected) {
      this.#unsaved = this.#unsaved.slice(ends.length);
      this.#claimed = true;
    } else if (wasHeld) this.#held.hold();
    if (applied.written && change.next && justRaisedDuplicate(change.next)) {
      this.storeClient.emit({
        type: 'possible-duplicate',
        operation: this.record.operation,
        operationId: this.record.id,
      });
    }
    this.#stored = record;
    this.#seenAtMs = this.storeClient.env.now();
    if (this.#claimed && record) this.record = record;
    // A step whose end this write did not carry has ended all the same.
    if (this.#unsaved.some((end) => mayHold(end, this.record, this.reporter, this.storeClient)))
      this.record = this.expected(this.storeClient.stamp());
    if (record && owns(record, this.reporter))
      this.leaseEndsAtMs = record.leaseEndsAtMs ?? this.leaseEndsAtMs;
    return applied;
  }

  /**
   * An owner learns of a change from its write's conflict. A late report that looks harmless makes
   * no write, so an attempt that has lost the record must read it.
   */
  get #mustRead(): boolean {
    const isLost = this.#claimed && this.#stored?.owner !== this.reporter.owner;
    return isLost && this.storeClient.env.now() - this.#seenAtMs > FRESH_MS;
  }

  /** A write that is given up leaves finished work unknown, so it gets all the time there is. */
  #retryUntilMs(): number | undefined {
    if (!this.#claimed) return undefined;
    const { killedAtTimeout, timed, deadlineMs } = this.#invocation;
    const nowMs = this.storeClient.env.now();
    const lastMs = killedAtTimeout
      ? deadlineMs
      : Math.max(timed ? deadlineMs : 0, Math.min(this.leaseEndsAtMs, nowMs + UNTIMED_RETRY_MS));
    // A caller who is still waiting is better served by the result, even one that is not stored.
    return nowMs < this.#callerLeavesAtMs ? Math.min(lastMs, this.#callerLeavesAtMs) : lastMs;
  }

  #withEnds(record: OperationRecord, ends: readonly StepEnd[], stamp: Stamp): OperationRecord {
    return ends.reduce((latest, end) => endStep(latest, this.reporter, end, stamp), record);
  }
}
