// `RetryableError` and `FinalError` promise that nothing happened, but only in the work that threw
// them. Once one has passed out of a step or a nested `run`, the work around may have had effects.
import { AsyncLocalStorage } from '../core/builtins.js';
import { isSemelError, type PendingError } from '../core/errors.js';
import { processWide } from '../runtime/process-wide.js';
import type { Definition } from './definition.js';
import { carries, errorsIn } from './step-error.js';
import type { ErrorClass } from './types.js';

/** The depth of a handler that Lambda calls. Every `run` is inside it. */
const OUTERMOST = 0;

const nesting = processWide('nesting', () => ({
  depth: new AsyncLocalStorage<number>(),
  /** For each error that has left a `run`: when it last did so, by the depth of that `run`. */
  exits: new WeakMap<object, Map<number, number>>(),
  exitCount: 0,
}));

/** Runs a call of `operation.run`, which may be nested in another operation's work. */
export async function asNestedCall<T>(call: (depth: number) => Promise<T>): Promise<T> {
  const depth = (nesting.depth.getStore() ?? OUTERMOST) + 1;
  try {
    return await nesting.depth.run(depth, call, depth);
  } catch (error) {
    if (typeof error === 'object' && error !== null) {
      const exits = nesting.exits.get(error) ?? new Map<number, number>();
      nesting.exits.set(error, exits.set(depth, ++nesting.exitCount));
    }
    throw error;
  }
}

/**
 * Each `PendingError` that `thrown` is or wraps: the provider has the request, whatever the wrapper
 * says. One that Semel threw is about another call, and says nothing of this work.
 */
export function pendingErrorsIn(thrown: unknown): PendingError[] {
  return errorsIn(thrown).filter(
    (error): error is PendingError =>
      isSemelError(error, 'SEMEL_PENDING') && !('operationId' in error),
  );
}

/** Reads the errors of one attempt or one compensation. Make it when that starts. */
export class Classifier {
  readonly #definition: Definition;
  readonly #depth: number;
  readonly #exitCountAtStart = nesting.exitCount;
  readonly #fromSteps = new Set<unknown>();
  readonly #onIgnored: (() => void) | undefined;

  /** `onIgnored` is called when `classifyError` is overruled. */
  constructor(definition: Definition, depth = OUTERMOST, onIgnored?: () => void) {
    this.#definition = definition;
    this.#depth = depth;
    this.#onIgnored = onIgnored;
  }

  /** For work that is one effect: a step or a compensation. */
  ofEffect(error: unknown): ErrorClass {
    this.#fromSteps.add(error);
    return this.#read(error, 'unknown');
  }

  /** For a whole handler. `fallback` is an edge's own reading of the error. */
  ofHandler(error: unknown, fallback: ErrorClass = 'unknown'): ErrorClass {
    const errorClass = this.#read(error, fallback);
    if (errorClass !== 'retryable' || this.#definition.safeToRerun === true) return errorClass;
    // That a step did nothing does not make the unsafe work around it safe to repeat.
    if (this.#fromSteps.has(error)) return 'unknown';
    if (isSemelError(error, 'SEMEL_RETRYABLE')) return errorClass;
    // A classifier sees one failed call, and not the calls that succeeded before it.
    this.#onIgnored?.();
    return 'unknown';
  }

  /** Whether the error has come out of one of this attempt's steps. */
  isFromStep(error: unknown): boolean {
    return [...this.#fromSteps].some((thrown) => carries(thrown, error));
  }

  #read(error: unknown, fallback: ErrorClass): ErrorClass {
    if (this.#leftInnerCall(error) || pendingErrorsIn(error).length > 0) return 'unknown';
    if (isSemelError(error, 'SEMEL_RETRYABLE')) return 'retryable';
    if (isSemelError(error, 'SEMEL_FINAL')) return 'final';
    if (isSemelError(error, 'SEMEL_PENDING')) return 'unknown';
    try {
      const chosen = this.#definition.options.classifyError?.(error) ?? fallback;
      return chosen === 'retryable' || chosen === 'final' ? chosen : 'unknown';
    } catch {
      return 'unknown';
    }
  }

  /** Whether it came out of a `run` inside this work. One beside it may throw the same object. */
  #leftInnerCall(error: unknown): boolean {
    const exits = nesting.exits.get(error as object) ?? [];
    return [...exits].some(([depth, at]) => depth > this.#depth && at > this.#exitCountAtStart);
  }
}
