import { invalidUse } from '../../core/errors.js';
import { loggable, sentence } from '../../core/sentence.js';
import type { TransactionOptions } from '../../store/port.js';
import { hasEnded, isRolledBack } from './errors.js';
import { type Grammar, statementsIn } from './grammar.js';

/** Keeps the user's statements from ending the transaction, and tells when one may have done so. */
export class EarlyEndGuard {
  /** The first refusal. Swallowing it must not commit what the user meant to roll back. */
  refusal: Error | undefined;
  readonly #grammar: Grammar;
  readonly #options: TransactionOptions;
  #wasRolledBack = false;

  constructor(grammar: Grammar, options: TransactionOptions) {
    this.#options = options;
    this.#grammar = grammar;
  }

  /** Throws if the text must not be sent. */
  screen(text: string): void {
    const statements = statementsIn(text, this.#grammar);
    const words = statements.map((each) => this.#grammar.ends.exec(each)?.[0]).find(Boolean);
    if (words) {
      const keyword = loggable(words.toUpperCase().replace(/\s+/g, ' '));
      this.refusal ??= invalidUse(
        sentence`attempt.transaction: this ${keyword} was not sent, since it would begin or end a transaction. Remove it: Semel begins and commits, and rolls back if the callback throws.`,
      );
      throw this.refusal;
    }
    if (!statements.some((each) => this.#grammar.mayCommit?.test(each))) return;
    if (this.#options.isUnclaimed) {
      this.refusal ??= invalidUse(
        'attempt.transaction: a statement that could commit by itself, such as CALL, was not sent, since duplicates would run it too. Remove commitOnly from the operation.',
      );
      throw this.refusal;
    }
    // The doubt starts now, since a lost connection would leave nobody to ask.
    this.#options.onDoubt?.(true);
  }

  statementFailed(error: unknown): void {
    this.#wasRolledBack ||= isRolledBack(error);
  }

  foundOpen(): void {
    this.#options.onDoubt?.(false);
  }

  /** An end that the server has not explained may have been a commit. */
  checkFailed(error: unknown): void {
    if (hasEnded(error) && !this.#wasRolledBack) this.#options.onDoubt?.(true);
  }
}
