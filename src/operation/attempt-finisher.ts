import type { Conclusion } from '../core/conclusion.js';
import { rerunAllowedBy } from '../core/history-queries.js';
import { hasOpenStep, isSettled, type State } from '../core/record.js';
import { correctedReport, type Report } from '../core/report.js';
import { strayWorkHarmsFromMs } from '../core/safety.js';
import { within } from '../runtime/environment.js';
import type { Trail } from '../runtime/trail.js';
import type { AttemptParts } from './attempt-parts.js';
import type { CommitEnd } from './committer.js';
import { requestSpotCheck } from './spot-check.js';
import { storeReport } from './store-report.js';

/** How the handler ended. */
export interface HandlerEnding {
  readonly report: Report;
  readonly error: unknown;
  /** Marks the promises and timers that the handler started. */
  readonly trail: Trail | undefined;
}

/** Ends an attempt: waits for what it has under way, stores its report, and emits `executed`. */
export class AttemptFinisher {
  storedOwnResult = false;
  readonly #parts: AttemptParts;
  readonly #startedAtMs: number;

  constructor(parts: AttemptParts) {
    this.#parts = parts;
    this.#startedAtMs = parts.writer.storeClient.env.now();
  }

  async finish(ending: HandlerEnding): Promise<Conclusion> {
    const { writer, deadline, lease, steps, committer } = this.#parts;
    committer.close();
    const stepsEnded = steps.close();
    if (!steps.isUsed) return this.#report(ending);
    // `Promise.all` rejects while its other steps still run; their outcomes belong in the record.
    const { env } = writer.storeClient;
    do {
      const inTime = await within(env, deadline.remainingMs, () => stepsEnded).catch(() => false);
      if (inTime) return this.#report(ending);
    } while (!deadline.passed);
    if (!lease.mustNotResume) return this.#report(ending);

    // An unsafe step is still running, so the claim must stay.
    const reported = stepsEnded.then(() => this.#report(ending));
    reported.catch(() => {});
    const dueAtMs = writer.leaseEndsAtMs;
    return (await lease.holdAnswerFor(reported)) ?? { kind: 'busy', state: 'processing', dueAtMs };
  }

  emitExecuted(report: Report['kind'], state: State, error: unknown): void {
    const { storeClient, claim } = this.#parts.writer;
    storeClient.emit({
      type: 'executed',
      operation: claim.operation,
      operationId: claim.id,
      attempt: claim.attempts,
      report,
      state,
      retryCause: rerunAllowedBy(claim),
      durationMs: storeClient.env.now() - this.#startedAtMs,
      error,
    });
  }

  async #report({ report: said, error, trail }: HandlerEnding): Promise<Conclusion> {
    const { writer, deadline, lease, steps, committer } = this.#parts;
    deadline.end();
    const { outcome: committed, failure }: CommitEnd = committer.isUsed
      ? await committer.ended()
      : {};
    lease.release();
    const unmet = said.kind === 'completed' && !said.declined ? steps.unmetFailure : undefined;
    // An error that the handler's outcome hides: one of Semel's that it caught, or one it never met.
    const swallowed = 'outcome' in said ? (failure ?? steps.startFailure ?? unmet) : undefined;
    const report = correctedReport(writer.record, said, {
      ...steps.observations(error),
      ...(unmet !== undefined && { notCarriedOut: 'unawaited' }),
      askedToCommit: committer.isUsed,
      ...(failure !== undefined && { notCarriedOut: 'commit' }),
    });

    // The watch starts before the write, during which Middy may answer and the process be frozen.
    const endedAtMs = writer.storeClient.env.now();
    if (!('outcome' in report) || hasOpenStep(writer.record))
      this.#watchStrayWork(
        trail,
        report.kind === 'unknown' || report.kind === 'pending',
        endedAtMs,
      );
    const conclusion: Conclusion = committed
      ? { kind: 'settled', state: 'completed', outcome: committed, replayed: false }
      : await storeReport(writer, report);
    const { state } = 'state' in conclusion && !conclusion.unsaved ? conclusion : writer.record;
    this.emitExecuted(committed ? 'completed' : report.kind, state, swallowed ?? error);
    // An outcome that did not settle the record leaves the way open for a rerun too.
    if ('outcome' in report && !isSettled(writer.record.state))
      this.#watchStrayWork(trail, true, endedAtMs);

    if (committed) await committer.raiseAnyConcern(committed);
    if (this.#parts.invocation.definition.options.spotCheckFraction)
      await requestSpotCheck(this.#parts, report);
    this.storedOwnResult =
      conclusion.kind === 'settled' && !conclusion.replayed && !conclusion.outcome.error;
    if (swallowed && conclusion.kind === 'released') throw swallowed;
    if (committed && committer.isRefusal(error)) throw error;
    return conclusion;
  }

  #watchStrayWork(trail: Trail | undefined, isOutcomeUnknown: boolean, endedAtMs: number): void {
    const { writer, invocation } = this.#parts;
    const fromMs = strayWorkHarmsFromMs(writer.record, isOutcomeUnknown, endedAtMs);
    if (fromMs !== undefined) invocation.strayWork?.watch(fromMs, trail);
  }
}
