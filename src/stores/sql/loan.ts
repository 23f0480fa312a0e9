import { invalidUse } from '../../core/errors.js';
import type { EarlyEndGuard } from './early-end.js';

/**
 * The user's use of a transaction's handle. Drivers let a handle outlive its transaction, and a late
 * statement would then commit by itself, or join the next transaction on that connection.
 */
export class Loan {
  readonly guard: EarlyEndGuard;
  readonly #running = new Set<Promise<unknown>>();
  #hasEnded = false;
  #wasCutShort = false;

  constructor(guard: EarlyEndGuard) {
    this.guard = guard;
  }

  /** Throws once the callback has ended. */
  check(): void {
    if (!this.#hasEnded) return;
    this.#wasCutShort = true;
    throw invalidUse(
      'attempt.transaction: tx was used after its callback had ended, and the statement was not run. Await every statement inside the callback.',
    );
  }

  /** Starts a statement, or rejects if it is too late or `text` would end the transaction. */
  run(start: () => unknown, text?: string): unknown {
    try {
      this.check();
      if (text) this.guard.screen(text);
    } catch (error) {
      return Promise.reject(error);
    }
    const started = start();
    if (typeof Object(started).then !== 'function') return started;
    const forget = (): void => void this.#running.delete(ended);
    const statement = Promise.resolve(started);
    const ended: Promise<unknown> = statement.then(forget, (error) => {
      this.guard.statementFailed(error);
      forget();
    });
    this.#running.add(ended);
    // A promise of its own, so that a failure which the user ignores is still reported by Node.
    return statement.then();
  }

  /** Refuses further statements, and waits for those under way, which must not follow a ROLLBACK. */
  async end(): Promise<void> {
    this.#hasEnded = true;
    this.#wasCutShort ||= this.#running.size > 0;
    await Promise.all(this.#running);
  }

  /** Ends it, and rejects if the callback has left work behind: only a part would be committed. */
  async endWhole(): Promise<void> {
    await this.end();
    if (this.guard.refusal) throw this.guard.refusal;
    if (!this.#wasCutShort) return;
    throw invalidUse(
      'attempt.transaction: the callback returned before its statements had ended, so nothing was committed. Await each one: forEach does not wait for an async function.',
    );
  }
}
