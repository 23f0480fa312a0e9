import { between, checkOptions, required, wholeBetween } from '../../checks/options.js';
import { isExpired, isSettled, type OperationRecord } from '../../core/record.js';
import { environment } from '../../runtime/environment.js';
import { recordFromText, recordToText } from '../../store/codec.js';
import type { WriteOptions, WriteResult } from '../../store/port.js';
import type { Write } from './write.js';

export interface ReplayCacheOptions {
  /** How long this process may go on replaying a result that has since been evicted or erased. */
  readonly seconds: number;
  /** The most that is kept, as UTF-8. Default: 8 MB. */
  readonly maxBytes?: number | undefined;
}

export type SwapRecord = (
  previous: OperationRecord | undefined,
  next: OperationRecord,
  options?: WriteOptions<Write>,
) => Promise<WriteResult>;

interface Entry {
  readonly bytes: Buffer;
  readonly untilMs: number;
}

const RULES = { seconds: required(between(1, 3600)), maxBytes: wholeBetween(1, 2 ** 31) };
const DEFAULT_MAX_BYTES = 8 * 1024 * 1024;

/**
 * Refuses a claim from memory if its key was lately seen settled. An entry that is out of date can
 * only withhold a run: every write still goes to the table, on the condition of its revision.
 */
export function withReplayCache(swap: SwapRecord, options: ReplayCacheOptions): SwapRecord {
  checkOptions('replayCache', options, RULES);
  const { seconds, maxBytes = DEFAULT_MAX_BYTES } = options;
  /** Oldest first. A hit does not renew an entry, so `seconds` holds however often it is used. */
  const entries = new Map<string, Entry>();
  let totalBytes = 0;

  function forget(id: string): void {
    totalBytes -= entries.get(id)?.bytes.length ?? 0;
    entries.delete(id);
  }

  function dropOldest(nowMs: number): void {
    for (const [id, { untilMs }] of entries) {
      if (totalBytes <= maxBytes && nowMs < untilMs) return;
      forget(id);
    }
  }

  function keep(record: OperationRecord | undefined, askedAtMs: number): void {
    // Semel's own records, such as a FIFO group's list, go on changing once they are settled.
    if (!record || !isSettled(record.state) || record.operation.includes(':')) return;
    const text = recordToText(record);
    const length = Buffer.byteLength(text);
    if (length > maxBytes) return;
    // `Buffer.from` would give a slice of a shared buffer, and the entry would keep all of that alive.
    const bytes = Buffer.alloc(length, text);
    forget(record.id);
    entries.set(record.id, { bytes, untilMs: askedAtMs + seconds * 1000 });
    totalBytes += bytes.length;
    dropOldest(askedAtMs);
  }

  return async (previous, next, writeOptions) => {
    const nowMs = environment().now();
    dropOldest(nowMs);
    const entry = previous ? undefined : entries.get(next.id);
    const current =
      entry && nowMs < entry.untilMs && recordFromText(next.id, entry.bytes.toString());
    if (current && !isExpired(current, nowMs)) return { kind: 'conflict', current };

    forget(next.id);
    const result = await swap(previous, next, writeOptions);
    if (result.kind !== 'rejected') keep(result.kind === 'written' ? next : result.current, nowMs);
    return result;
  };
}
