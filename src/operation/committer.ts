import { concernAfterCommit } from '../core/commit.js';
import { raiseConcern } from '../core/concern.js';
import { invalidUse, isSemelError } from '../core/errors.js';
import { isSettled, type Outcome, parseResult } from '../core/record.js';
import { loggable, sentence } from '../core/sentence.js';
import type { AttemptOptions } from './attempt-parts.js';
import type { AttemptWriter } from './attempt-writer.js';
import { commit } from './commit.js';
import type { Steps } from './steps.js';
import { transaction } from './transaction.js';
import type { Commit } from './types.js';

/** What has come of an attempt's commits. */
export interface CommitEnd {
  readonly outcome?: Outcome;
  /** An outage, a deadlock or a misuse. Refused data is left out: the handler may act on that. */
  readonly failure?: unknown;
}

export interface CommitListener {
  committed(): void;
  failed(error: unknown): void;
}

/** Keeps `attempt.commit` or `attempt.transaction` an attempt's last act, and its only commit. */
export class Committer {
  readonly #writer: AttemptWriter;
  readonly #steps: Steps;
  readonly #options: AttemptOptions;
  /** The commit that succeeded, or else the last that was tried. */
  #commit: Promise<Outcome> | undefined;
  /** The errors of transactions from which no outcome may follow. */
  readonly #faults = new Set<unknown>();
  /** The errors with which a second transaction was turned away. */
  readonly #refusals = new Set<unknown>();
  /** Told as each commit ends, before the handler is. */
  readonly listeners: CommitListener[] = [];
  /** Set once a transaction's rows may stand. Every later one gets this error. */
  #heldError: Error | undefined;
  #method = 'attempt.commit';
  #isInTransaction = false;
  #isClosed = false;
  #askedAgain = false;

  constructor(writer: AttemptWriter, steps: Steps, options: AttemptOptions) {
    this.#writer = writer;
    this.#steps = steps;
    this.#options = options;
  }

  get isUsed(): boolean {
    return this.#commit !== undefined;
  }

  commit(input: Commit<unknown>): Promise<unknown> {
    return this.#asLastAct('attempt.commit', async () => {
      const checked = this.#check('attempt.commit', input);
      const whole = checked instanceof Promise ? await checked : checked;
      return commit(this.#writer, whole, this.#writer.toStored);
    });
  }

  transaction(work: (tx: never) => unknown): Promise<unknown> {
    if (this.#isInTransaction || (this.isUsed && isSettled(this.#writer.record.state)))
      return Promise.reject(this.#refuseSecond());
    return this.#asLastAct('attempt.transaction', () => {
      if (this.#heldError) return Promise.reject(this.#heldError);
      this.#isInTransaction = true;
      return transaction(this.#writer, work as (tx: unknown) => unknown, {
        check: (input) => this.#check('attempt.transaction', input),
        onFault: (error) => this.#faults.add(error),
        onHeld: (error) => {
          this.#heldError = error;
        },
      })
        .catch((error: unknown) => {
          // A handler that has already returned did not await this, and knows nothing of the error.
          if (this.#isClosed) this.#faults.add(error);
          throw error;
        })
        .finally(() => {
          this.#isInTransaction = false;
        });
    });
  }

  /** Whether the handler failed because its statements were dropped, which no success may hide. */
  isRefusal(error: unknown): boolean {
    return this.#refusals.has(error);
  }

  #refuseSecond(): Error {
    this.#askedAgain = true;
    const error = invalidUse(
      'attempt.transaction: an attempt has one transaction, and this second one was not run. Put all statements in one callback.',
    );
    this.#refusals.add(error);
    return error;
  }

  async #asLastAct(where: string, tryCommit: () => Promise<Outcome>): Promise<unknown> {
    if (this.#isClosed || isSettled(this.#writer.record.state)) {
      this.#askedAgain = true;
      throw invalidUse(
        sentence`${loggable(where)}: the attempt is over. Commit once, as its last act, and return the result.`,
      );
    }
    const earlier = this.#commit;
    const attempted = tryCommit();
    this.#method = where;
    for (const { committed, failed } of this.listeners) attempted.then(committed, failed);
    // Only one commit can succeed; whichever does is the attempt's outcome.
    this.#commit = earlier ? earlier.catch(() => attempted) : attempted;
    earlier?.then(
      () => {
        this.#askedAgain = true;
      },
      () => {},
    );
    this.#commit.catch(() => {});
    return parseResult((await attempted).resultJson);
  }

  /** Refuses any further commit. */
  close(): void {
    this.#isClosed = true;
  }

  /** Waits for a commit that is under way, since the handler may not have awaited it. */
  async ended(): Promise<CommitEnd> {
    try {
      return this.#commit ? { outcome: await this.#commit } : {};
    } catch (error) {
      const isUndecided =
        this.#faults.has(error) ||
        isSemelError(error, 'SEMEL_STORE_UNAVAILABLE') ||
        isSemelError(error, 'SEMEL_INVALID_USE');
      return isUndecided ? { failure: error } : {};
    }
  }

  /** After a commit: lists the record for a person if something around it is wrong. */
  async raiseAnyConcern({ resultJson }: Outcome): Promise<void> {
    const writer = this.#writer;
    const askedForMore = this.#askedAgain || this.#steps.startFailure !== undefined;
    const isDeclined = (): boolean => Boolean(this.#options.declines?.(parseResult(resultJson)));
    const concern = concernAfterCommit(writer.record, askedForMore, isDeclined);
    if (askedForMore)
      writer.hint(`${this.#method} must come last. A later step or commit was not run.`);
    if (concern)
      await writer.applyOrReport((record, stamp) => raiseConcern(record, concern, stamp));
  }

  #check(where: string, input: Commit<unknown>): Commit<unknown> | Promise<Commit<unknown>> {
    if (this.#steps.startFailure) throw this.#steps.startFailure;
    if (this.#options.needsResult && input?.result === undefined) {
      throw invalidUse(
        sentence`${loggable(where)}: result is missing. It is the response, for this request and its retries: pass result: { statusCode, body }.`,
      );
    }
    const stored = this.#options.committedResult?.(where, input.result);
    // A promise of the user's own is a missing await, and is refused later.
    if (!(stored instanceof Promise) || stored === input.result) return input;
    return stored.then((result) => ({ ...input, result }));
  }
}
