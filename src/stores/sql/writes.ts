import { invalidUse } from '../../core/errors.js';
import type { WriteResult } from '../../store/port.js';
import type { Swapped } from './dialect.js';
import { recordOf, type Swap } from './row.js';

/** What one statement may carry. A single row above the size goes alone. */
export const STATEMENT_LIMITS = {
  maxCount: 100,
  size: { maxBytes: 1024 * 1024, bytesOf: (swap: Swap): number => swap.bytes },
};

export function resultOf(swapped: Swapped): WriteResult {
  if (swapped === 'written') return { kind: 'written' };
  return { kind: 'conflict', current: swapped && recordOf(swapped) };
}

export function refuseWrites(writes: readonly unknown[] = []): void {
  if (writes.length === 0) return;
  throw invalidUse(
    'attempt.commit: a SQL store takes no writes. Run your statements in attempt.transaction. Nothing was written.',
  );
}
