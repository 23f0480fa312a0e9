import type { TransactionCanceledException } from '@aws-sdk/client-dynamodb';
import { isNamed } from './transport.js';

const MAX_TRIES = 8;
const FIRST_WAIT_MS = 10;
const TRANSIENT_CODES = ['TransactionConflict', 'ThrottlingError', 'ProvisionedThroughputExceeded'];

/** Repeats a write that met a transaction, or a throttled transaction. The SDK retries neither. */
export async function retryContention<T>(
  signal: AbortSignal | undefined,
  write: () => Promise<T>,
): Promise<T> {
  for (let tries = 1; ; tries++) {
    try {
      return await write();
    } catch (error) {
      if (tries === MAX_TRIES || !isContention(error)) throw error;
      const { setTimeout: sleep } = process.getBuiltinModule('node:timers/promises');
      await sleep(Math.random() * FIRST_WAIT_MS * 2 ** (tries - 1), undefined, { signal });
    }
  }
}

function isContention(error: unknown): boolean {
  if (isNamed(error, 'TransactionConflictException')) return true;
  const reasons =
    (error as Partial<TransactionCanceledException> | undefined)?.CancellationReasons ?? [];
  return reasons.some(({ Code = '' }) => TRANSIENT_CODES.includes(Code));
}
