import { outcomeOf } from '../checks/outcome.js';
import { returnedFailure } from '../checks/returned.js';
import type { Conclusion } from '../core/conclusion.js';
import { resultLost } from '../core/errors.js';
import type { HistoryEvent } from '../core/history.js';
import { rerunAllowedBy } from '../core/history-queries.js';
import type { Json, OperationRecord } from '../core/record.js';
import type { Report } from '../core/report.js';
import { amendResult } from '../core/settle.js';
import type { Trail } from '../runtime/trail.js';
import { AttemptFinisher } from './attempt-finisher.js';
import type { AttemptParts } from './attempt-parts.js';
import { pendingErrorsIn } from './classify.js';
import type { CommitListener } from './committer.js';
import { type Deadline, withSignal } from './deadline.js';
import { reportOfError, reportOfPending } from './error-report.js';
import type { Attempt, ErrorClass } from './types.js';

const MAX_REASON_LENGTH = 1024;

export interface RunOptions {
  /** The error for which a returned value stands, if any. Default: `returnedFailure`. */
  readonly failureIn?: (result: unknown) => unknown;
  /** Awaited once the work has ended, before its report is written. */
  readonly beforeReport?: () => unknown;
}

/** What an edge knows about an error that its handler threw. */
interface ErrorReading {
  readonly fallback?: ErrorClass;
  readonly fields?: Record<string, Json>;
  readonly event?: 'batch-failed' | undefined;
}

/** One attempt, from its claim to its report, as an edge sees it. */
export class RunningAttempt {
  readonly kind = 'claimed';
  /** What the user's handler is given. */
  readonly attempt: Attempt;
  readonly deadline: Deadline;
  /** For a rerun, the history event that allowed it. */
  readonly retryCause: HistoryEvent | undefined;
  readonly #parts: AttemptParts;
  readonly #finisher: AttemptFinisher;
  #trail: Trail | undefined;
  #notApplicableReason: string | undefined;

  constructor(parts: AttemptParts) {
    const { writer, deadline, steps, committer } = parts;
    const { claim } = writer;
    this.deadline = deadline;
    this.retryCause = rerunAllowedBy(claim);
    this.#parts = parts;
    this.#finisher = new AttemptFinisher(parts);
    this.attempt = withSignal(deadline, {
      operationId: claim.id,
      number: claim.attempts,
      subject: claim.subject && structuredClone(claim.subject),
      step: (name, work) => steps.run(name, work) as Promise<never>,
      commit: (input) => committer.commit(input) as Promise<never>,
      transaction: (work) => committer.transaction(work) as Promise<never>,
      notApplicable: (reason) => {
        this.#notApplicableReason = String(reason).slice(0, MAX_REASON_LENGTH);
      },
    } satisfies Omit<Attempt, 'signal'>);
  }

  /** The claim, or a later state of the record. */
  get record(): OperationRecord {
    return this.#parts.writer.record;
  }

  /** True when the work, if frozen now and thawed beside its own rerun, could repeat an effect. */
  get mustNotResume(): boolean {
    return this.#parts.lease.mustNotResume;
  }

  /** The handler has called `attempt.commit`, which may have stored the answer already. */
  get hasCommitted(): boolean {
    return this.#parts.committer.isUsed;
  }

  watchCommits(listener: CommitListener): void {
    this.#parts.committer.listeners.push(listener);
  }

  /** The attempt has ended, and the record holds the result that its handler gave. */
  get storedOwnResult(): boolean {
    return this.#finisher.storedOwnResult;
  }

  /** Calls the work and reports how it ended. */
  async run(
    work: (attempt: Attempt) => unknown,
    { failureIn = returnedFailure, beforeReport }: RunOptions = {},
  ): Promise<Conclusion> {
    let result: unknown;
    let failure: { readonly thrown: unknown } | undefined;
    try {
      result = await this.call(() => work(this.attempt));
      const thrown = failureIn(result);
      if (thrown) failure = { thrown };
    } catch (thrown) {
      failure = { thrown };
    }
    if (beforeReport) await beforeReport();
    return failure ? { ...(await this.threw(failure.thrown)), ...failure } : this.returned(result);
  }

  /** Only calls the handler, and marks what it starts, in case it leaves that running. */
  call<T>(handler: () => T): T {
    this.#trail ??= this.#parts.invocation.strayWork?.newTrail();
    return this.#trail ? this.#trail.follow(handler) : handler();
  }

  /** In place of `call`, for a middleware: it enters this trail just before the handler starts. */
  get middlewareTrail(): Trail | undefined {
    return this.#parts.invocation.strayWork?.middlewareTrail;
  }

  /** Reports the handler's result. */
  returned(result: unknown): Promise<Conclusion> {
    const outcome = outcomeOf(result);
    const declined = outcome.error ? undefined : this.#parts.options.declines?.(result);
    const reason = this.#notApplicableReason;
    return this.finish(
      reason === undefined
        ? { kind: 'completed', outcome, ...(declined && { declined: true, reason: declined }) }
        : { kind: 'not_applicable', outcome, reason },
      outcome.error && resultLost(outcome.error.message),
    );
  }

  /** Reports the handler's error, for as much as it proves. */
  threw(error: unknown, { fallback, fields, event }: ErrorReading = {}): Promise<Conclusion> {
    const { classifier } = this.#parts;
    const pendingErrors = pendingErrorsIn(error);
    const own = pendingErrors.find((each) => !classifier.isFromStep(each));
    const pending = own ?? pendingErrors[0];
    // A wrapper may carry other failures too, so it is logged.
    if (pending)
      return this.finish(reportOfPending(pending, !own), pending === error ? undefined : error);
    const report = reportOfError(error, classifier.ofHandler(error, fallback), fields);
    return this.finish('outcome' in report ? report : { ...report, event }, error);
  }

  /** Reports that the handler was never called for this attempt, so that the next try may run. */
  notStarted(reason: string, error?: unknown): Promise<Conclusion> {
    return this.finish({ kind: 'retryable', event: 'not-started', reason }, error);
  }

  /** Reports that the work may or may not have had its effect. */
  unknown(reason: string, error?: unknown): Promise<Conclusion> {
    return this.finish({ kind: 'unknown', reason }, error);
  }

  /** Makes any report. `error` is for the log. */
  finish(report: Report, error?: unknown): Promise<Conclusion> {
    return this.#finisher.finish({ report, error, trail: this.#trail });
  }

  /** An answer is about to be sent in the handler's place, while it runs on. */
  giveUp(): void {
    this.#parts.lease.preventThaw();
    this.deadline.abort();
  }

  /** Somebody has answered in the handler's place. The claim stays for as long as `work` runs. */
  async abandon(work: Promise<unknown>, error: unknown): Promise<void> {
    const { invocation, lease } = this.#parts;
    this.#finisher.emitExecuted('unknown', 'processing', error);
    this.giveUp();
    const reported = Promise.allSettled([work])
      .then(() => this.unknown('it was still running when Middy answered', error))
      .catch(() => {});
    if (invocation.env.now() >= invocation.deadlineMs) await lease.holdAnswerFor(reported);
  }

  /** The handler is over, although its report may be long in coming, or never come. */
  handlerStopped(): void {
    const { steps, lease } = this.#parts;
    if (steps.isUsed) void steps.close().then(() => lease.release());
    else lease.release();
  }

  /** Stores the response that the caller really got, where that changed after it was stored. */
  amend(result: unknown): Promise<void> {
    const { writer } = this.#parts;
    const outcome = writer.toStored(outcomeOf(result));
    return writer.applyOrReport((record, stamp) =>
      amendResult(record, writer.reporter, outcome, stamp),
    );
  }
}
