import type { SafeToRerun } from '../../core/safety.js';
import type { Store } from '../../store/port.js';
import type { EventHook } from '../../telemetry/events.js';
import type { Attempt } from './attempt.js';
import type { BackgroundResult, NoInfer } from './edge.js';
import type { CompensateInput, Verdict, VerifyInput } from './verify.js';

/** What an operation and a step both declare about their effect. */
export interface EffectOptions<TResult = unknown, TSubject = unknown> {
  /** After a timeout or a crash, may the work run again? */
  readonly safeToRerun: SafeToRerun;
  /** Asks the system where the effect would be. It must change nothing. */
  verify?(input: VerifyInput<TSubject>): Verdict<TResult> | Promise<Verdict<TResult>>;
  /** Undoes the effect, at most once. What it returns is kept as evidence. */
  compensate?(input: CompensateInput<TResult, TSubject>): unknown;
}

export interface StepOptions<TResult = unknown, TSubject = unknown>
  extends EffectOptions<TResult, TSubject> {
  /** What this step was called in earlier deploys. Work that they left unfinished then goes on. */
  readonly renamedFrom?: string | readonly string[];
}

/** `retryable`: it had no effect. `final`: it will never succeed. `unknown`: it may have had one. */
export type ErrorClass = 'retryable' | 'final' | 'unknown';

/** Steps of any names. */
export type StepsOptions<TSubject = unknown> = {
  readonly [name: string]: StepOptions<unknown, TSubject>;
};

export interface OperationOptions<
  TResult = unknown,
  TSubject = unknown,
  TSteps = StepsOptions<TSubject>,
  TStore = Store,
> extends EffectOptions<TResult, TSubject> {
  /** Part of every operation id. Changing it forgets all keys. */
  readonly name: string;
  readonly store: TStore;
  /** The effects that the handler runs with `attempt.step`, by name. */
  readonly steps?: TSteps;
  /**
   * Finishes work that has a finished step and that nobody retries. The reconciler calls it as an
   * ordinary attempt, so finished steps are skipped. Return what the handler would.
   *
   * @example
   * resume: (attempt) => placeOrder(attempt.subject, attempt)
   */
  resume?(
    attempt: Attempt<NoInfer<TResult>, TSubject, StepsOptions, NoInfer<TStore>>,
  ): BackgroundResult<NoInfer<TResult>>;
  /** The part of completed work, from 0 to 1, that `verify` is asked about later. Default: 0. */
  readonly spotCheckFraction?: number;
  /** For work whose only effect is `attempt.commit`: no claim is written first. */
  readonly commitOnly?: boolean;
  /** How long a settled operation is remembered. Default: 30 days. */
  readonly retentionSeconds?: number;
  /** How long a person's decision is kept, and a key that they closed. Default: 400 days. */
  readonly auditRetentionSeconds?: number;
  /** `false` for a result that holds a secret. Duplicates are then only told that it is done. */
  readonly storeResult?: boolean;
  /** The wait before `verify`. Too short, and a slow effect is judged absent. Default: 60. */
  readonly verifyAfterSeconds?: number;
  /** How long an operation may stay unfinished before review. Default: 3600, or 7200 while `verify` fails. */
  readonly escalateAfterSeconds?: number;
  /** Bounds the runs that Semel authorises or drives. Default: 5, or as many as fit in `escalateAfterSeconds`. */
  readonly maxAttempts?: number;
  /** The lease without a Lambda context. It is renewed while the work runs. Default: 60, or 900 inside Lambda. */
  readonly leaseSeconds?: number;
  /** Reads a client's own errors. `retryable` counts only inside a step, where the effect is one call. */
  readonly classifyError?: (error: unknown) => ErrorClass | undefined;
  /** Gets each event, in addition to the log line. `SEMEL_LOG` controls that. */
  readonly onEvent?: EventHook;
}

/**
 * `OperationOptions` in the form from which `defineOperation` infers. `TName` is there only to show
 * whether anything was inferred: it stays `unknown` when the caller writes type arguments.
 */
export interface DefineOptions<TResult, TSubject, TSteps, TStore, TName>
  extends OperationOptions<TResult, TSubject, TSteps & StepsOptions<TSubject>, TStore> {
  readonly name: TName extends string ? TName : string;
}

/**
 * TypeScript infers all of a call's type arguments or none. After `defineOperation<Result, Subject>`
 * the steps are therefore unknown to it, and any name compiles. A wrong one still throws.
 */
export type DeclaredSteps<TSteps, TName> = unknown extends TName
  ? keyof TSteps extends never
    ? Record<string, StepOptions>
    : TSteps
  : TSteps;
