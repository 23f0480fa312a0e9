import { invalidUse } from '../../core/errors.js';
import type { OperationRecord } from '../../core/record.js';
import { inBatches } from '../../runtime/batches.js';
import type { TransactionRecords, WriteOptions, WriteResult } from '../../store/port.js';
import type { SqlSession } from './database.js';
import type { Dialect, Swapped } from './dialect.js';
import { hasEnded, isAborted, isServerFault } from './errors.js';
import type { Loan } from './loan.js';
import { recordOf, type Swap, swapOf } from './row.js';
import { Rows } from './rows.js';
import { refuseWrites, resultOf, STATEMENT_LIMITS } from './writes.js';

/**
 * The records, inside a transaction in which the user's statements have run. Those may have ended
 * it, as a deadlock does in InnoDB. A write would then commit without them, so it checks first.
 */
export class OpenTransaction implements TransactionRecords<never> {
  readonly #dialect: Dialect;
  readonly #session: SqlSession;
  readonly #rows: Rows;
  readonly #loan: Loan | undefined;
  /** A read takes no lock until a write has shown that the snapshot is out of date. */
  #readEnding = '';
  #checked: Promise<unknown> | undefined;

  /** The first use of the records ends `loan`. A transaction of Semel's alone has none. */
  constructor(dialect: Dialect, session: SqlSession, loan?: Loan) {
    this.#dialect = dialect;
    this.#session = session;
    this.#rows = new Rows(dialect, session);
    this.#loan = loan;
    if (!loan) this.#checked = Promise.resolve();
  }

  create(record: OperationRecord, options?: WriteOptions<never>): Promise<WriteResult> {
    return this.write(swapOf(undefined, record), options);
  }

  replace(
    previous: OperationRecord,
    next: OperationRecord,
    options?: WriteOptions<never>,
  ): Promise<WriteResult> {
    return this.write(swapOf(previous, next), options);
  }

  async get(id: string): Promise<OperationRecord | undefined> {
    await this.#loan?.endWhole();
    const [row] = await this.#rows.read([id], this.#readEnding).catch(explainBroken);
    return row && recordOf(row);
  }

  async write(swap: Swap, { attachments }: WriteOptions<never> = {}): Promise<WriteResult> {
    refuseWrites(attachments?.writes);
    await this.#loan?.endWhole();
    const swapped = await this.#swap(swap).catch(explainBroken);
    if (swapped !== 'written') this.#readEnding = this.#dialect.latest;
    const attached = swapped === 'written' ? (attachments?.records ?? []) : [];
    const swaps = attached.map((record) => swapOf(undefined, record));
    for (const batch of inBatches(swaps, STATEMENT_LIMITS)) await this.#rows.put(batch);
    return resultOf(swapped);
  }

  /** Whether the work failed because of the database, and not because of the data or its own code. */
  async isFault(error: unknown): Promise<boolean> {
    // A lost connection has no code, and an early commit no error, so the connection is asked.
    const isBroken = await this.#checkOpen().then(
      () => false,
      (answer) => !isAborted(answer),
    );
    return isBroken || isServerFault(error) || this.#loan?.guard.refusal !== undefined;
  }

  async #swap(swap: Swap): Promise<Swapped> {
    const quick = this.#checked ? undefined : await this.#dialect.swapIfOpen?.(this.#session, swap);
    if (quick) return quick;
    await this.#checkOpen();
    const [swapped] = await this.#rows.swap([swap], this.#dialect.latest);
    return swapped;
  }

  #checkOpen(): Promise<unknown> {
    this.#checked ??= this.#session.execute(this.#dialect.checkOpen).then(
      () => this.#loan?.guard.foundOpen(),
      (error: unknown) => {
        this.#loan?.guard.checkFailed(error);
        throw error;
      },
    );
    return this.#checked;
  }
}

function explainBroken(cause: unknown): never {
  if (!isAborted(cause) && !hasEnded(cause)) throw cause;
  throw invalidUse(
    'attempt.transaction: the transaction was over when the callback returned, so the operation is not complete. Let SQL errors leave the callback, and leave COMMIT and ROLLBACK to Semel.',
    { cause },
  );
}
