import { invalidUse } from '../../core/errors.js';
import type { TransactionOptions, TransactionRecords } from '../../store/port.js';
import type { SqlDatabase } from './database.js';
import type { Dialect } from './dialect.js';
import { EarlyEndGuard } from './early-end.js';
import { cannotBePrepared, isRefusal } from './errors.js';
import { Loan } from './loan.js';
import { OpenTransaction } from './open-transaction.js';

/** The store's `transaction`. Every error leaves it as it came. */
export async function runTransaction<TTx, T>(
  database: SqlDatabase<TTx>,
  dialect: Dialect,
  work: (tx: TTx, records: TransactionRecords<never>) => Promise<T>,
  options: TransactionOptions,
): Promise<T> {
  let failure: { readonly error: unknown; readonly isFault: boolean } | undefined;
  try {
    return await database.transaction(async (tx, session) => {
      if (dialect.markStart) await session.execute(dialect.markStart).catch(explainPrepared);
      const loan = new Loan(new EarlyEndGuard(dialect.grammar, options));
      const records = new OpenTransaction(dialect, session, loan);
      try {
        const result = await work(database.lend(tx, loan), records);
        await loan.endWhole();
        return result;
      } catch (error) {
        await loan.end();
        failure = { error, isFault: await records.isFault(error) };
        throw error;
      }
    }, options);
  } catch (error) {
    // Without a failure of the work, it was BEGIN or COMMIT that failed.
    if (failure ? failure.isFault : !isRefusal(error)) options.onFault?.();
    // An ORM whose ROLLBACK fails too throws that error in place of the work's.
    throw failure ? failure.error : error;
  }
}

function explainPrepared(cause: unknown): never {
  if (!cannotBePrepared(cause)) throw cause;
  throw invalidUse(
    "attempt.transaction: MySQL cannot prepare a SAVEPOINT. Give Prisma's adapter the option useTextProtocol: true.",
    { cause },
  );
}
