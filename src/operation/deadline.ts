import { SemelError } from '../core/errors.js';
import { type Sentence, sentence } from '../core/sentence.js';
import type { Environment } from '../runtime/environment.js';

export function deadlineError(message: Sentence): SemelError {
  return new SemelError('SEMEL_DEADLINE', message);
}

const DEADLINE = Symbol('deadline');

const SIGNAL: PropertyDescriptor = {
  enumerable: true,
  configurable: true,
  get(this: { readonly [DEADLINE]: Deadline }) {
    return this[DEADLINE].signal;
  },
};

/**
 * Gives an object the deadline's `signal`, which is made when it is first read. All objects share
 * one getter. V8 keeps a getter in an object literal, and with it the whole attempt, until its next
 * full collection.
 */
export function withSignal<T extends object>(
  deadline: Deadline,
  members: T,
): T & { readonly signal: AbortSignal } {
  Object.defineProperty(members, DEADLINE, { value: deadline });
  return Object.defineProperty(members, 'signal', SIGNAL) as T & { signal: AbortSignal };
}

/** An attempt's deadline. The timer starts only if somebody asks for the signal. */
export class Deadline {
  readonly #env: Environment;
  readonly #limitMs: number;
  #atMs: number;
  #controller: AbortController | undefined;
  #cancel: (() => void) | undefined;
  #ended = false;

  /** No extension goes past `limitMs`. */
  constructor(env: Environment, atMs: number, limitMs: number) {
    this.#env = env;
    this.#limitMs = limitMs;
    this.#atMs = Math.min(atMs, limitMs);
  }

  get remainingMs(): number {
    return this.#atMs - this.#env.now();
  }

  /** True once no new step may start. */
  get passed(): boolean {
    return this.#ended || this.remainingMs <= 0;
  }

  get signal(): AbortSignal {
    if (!this.#controller) {
      this.#controller = new AbortController();
      if (!this.#ended) this.#cancel = this.#env.timer(() => this.abort(), this.remainingMs);
    }
    // A frozen process runs no timers, so the clock is asked too.
    if (this.remainingMs <= 0) this.abort();
    return this.#controller.signal;
  }

  /** Moves a deadline that has not passed. */
  extendTo(atMs: number): void {
    if (this.#ended) return;
    this.#atMs = Math.min(atMs, this.#limitMs);
    this.#cancel?.();
    if (this.#controller) this.#cancel = this.#env.timer(() => this.abort(), this.remainingMs);
  }

  abort(): void {
    this.end();
    this.#controller ??= new AbortController();
    this.#controller.abort(deadlineError(sentence`The attempt has run out of time.`));
  }

  end(): void {
    this.#ended = true;
    this.#cancel?.();
  }
}
