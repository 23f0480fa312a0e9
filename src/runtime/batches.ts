export interface BatchLimits<T> {
  readonly maxCount: number;
  /** An item that would take a batch over `maxBytes` starts the next one. */
  readonly size?: { readonly maxBytes: number; bytesOf(item: T): number };
}

/** Splits items into batches, in order. An item that is over the size by itself goes alone. */
export function inBatches<T>(items: readonly T[], { maxCount, size }: BatchLimits<T>): T[][] {
  const batches: T[][] = [];
  let lastBatchBytes = 0;
  for (const item of items) {
    const last = batches.at(-1);
    const bytes = size?.bytesOf(item) ?? 0;
    lastBatchBytes += bytes;
    if (last && last.length < maxCount && lastBatchBytes <= (size?.maxBytes ?? 0)) last.push(item);
    else {
      batches.push([item]);
      lastBatchBytes = bytes;
    }
  }
  return batches;
}
