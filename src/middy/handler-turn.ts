import type { Trail } from '../runtime/trail.js';
import { observeRace, takeRaceResult } from './race.js';

/** How the handler's turn ended. */
export type HandlerEnd =
  | { readonly kind: 'returned'; readonly value: unknown }
  | { readonly kind: 'threw'; readonly error: unknown }
  /** A `before` hook answered or threw, and the handler was never called. */
  | { readonly kind: 'skipped' }
  /** Middy's timer answered, and the handler's `work` goes on. */
  | { readonly kind: 'overtaken'; readonly work: Promise<unknown> };

export interface TurnListener {
  /** Follows the handler, and not the hooks that come after it. */
  readonly trail?: Trail | undefined;
  /** The handler is no longer running, or never will. Called before any hook. */
  handlerStopped?(): void;
}

/**
 * Works out when the handler starts and how it ends, from what is done to Middy's request.
 *
 * A `before` hook that is registered after ours may also read the context or set the response, and
 * setting it skips the handler on Middy 5 only. So an end is open to correction until `isOver`.
 */
export class HandlerTurn {
  end: HandlerEnd | undefined;
  isOver = false;
  /** The end came out of Middy's race, which proves that Middy called the handler. */
  wasRaced = false;
  readonly #listener: TurnListener;
  #contextWasRead = false;
  #endedByLastWrite = false;

  constructor(listener: TurnListener) {
    this.#listener = listener;
  }

  get mayHaveRun(): boolean {
    return this.#contextWasRead && this.end?.kind !== 'skipped';
  }

  get isInDoubt(): boolean {
    return this.end?.kind === 'returned' && !this.isOver;
  }

  /** The chain has gone on past the handler, so what was taken for its result was its result. */
  confirm(): void {
    if (this.isInDoubt) this.isOver = true;
  }

  noteContextRead(): void {
    if (this.isOver) return;
    this.#contextWasRead = true;
    observeRace();
    if (!this.isInDoubt) this.#listener.trail?.enter();
  }

  /** Returns whether this write is taken for the end of the turn. */
  noteResponse(value: unknown, isEarlyExit: boolean): boolean {
    const end = this.isOver ? undefined : this.#endShownBy(value, isEarlyExit);
    this.#endedByLastWrite = end !== undefined;
    this.isOver ||= this.wasRaced || isEarlyExit;
    if (!end) return false;
    this.end = end;
    this.#listener.trail?.leave();
    if (end.kind === 'returned' || (end.kind === 'skipped' && this.isOver))
      this.#listener.handlerStopped?.();
    return true;
  }

  /** Middy clears the response before it sets an error. If that ended the turn, nothing had returned. */
  noteError(error: unknown): void {
    if (this.end?.kind === 'skipped' && !this.isOver) this.#listener.handlerStopped?.();
    if (this.end?.kind === 'returned' && this.#endedByLastWrite)
      this.end = { kind: 'threw', error };
    this.isOver = true;
  }

  #endShownBy(value: unknown, isEarlyExit: boolean): HandlerEnd | undefined {
    if (!this.#contextWasRead) return { kind: 'skipped' };
    const race = isEarlyExit ? undefined : takeRaceResult(value);
    if (race) {
      this.wasRaced = true;
      return race.overtaken
        ? { kind: 'overtaken', work: race.overtaken }
        : { kind: 'returned', value };
    }
    // Middy 7 runs no race when it has no timer, or when the handler is not async.
    if (this.isInDoubt) return undefined;
    return isEarlyExit ? { kind: 'skipped' } : { kind: 'returned', value };
  }
}
