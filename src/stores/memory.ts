import { randomUUID } from '../core/builtins.js';
import type { OperationRecord } from '../core/record.js';
import type { Envelope, Sender } from '../messaging/port.js';
import { recordFromText, recordToText } from '../store/codec.js';
import type { DuePage, DueQuery, Store, WriteOptions, WriteResult } from '../store/port.js';
import { scanPage } from '../store/scan-page.js';

export interface MemoryStoreOptions<TWrite> {
  /** Default: one that only collects the messages in `sent`. */
  readonly sender?: Sender;
  /** Called inside each commit. Return the index of a write to fail its condition. */
  readonly onCommit?: (writes: readonly TWrite[]) => number | undefined;
}

export interface MemoryStore<TWrite> extends Store<TWrite, never> {
  readonly sender: Sender;
  /**
   * Every committed write, in order. They are not applied, and their conditions are not evaluated.
   */
  readonly writes: readonly TWrite[];
  readonly sent: readonly Envelope[];
  records(): OperationRecord[];
  /** Removes a record, as its expiry would. */
  delete(id: string): void;
}

/** The smallest whole store. Records pass through the same codec as in any other. */
export function memoryStore<TWrite = object>(
  options: MemoryStoreOptions<TWrite> = {},
): MemoryStore<TWrite> {
  const { sender, onCommit } = options;
  const items = new Map<string, Item>();
  const writes: TWrite[] = [];
  const sent: Envelope[] = [];

  function read(id: string): OperationRecord | undefined {
    const item = items.get(id);
    return item && recordFromText(id, item.text);
  }

  function swap(
    revision: string | undefined,
    next: OperationRecord,
    { attachments }: WriteOptions<TWrite> = {},
  ): WriteResult {
    if (items.get(next.id)?.revision !== revision)
      return { kind: 'conflict', current: read(next.id) };
    const index = attachments && onCommit?.(attachments.writes);
    if (typeof index === 'number') return { kind: 'rejected', index };
    writes.push(...(attachments?.writes ?? []));
    for (const record of [next, ...(attachments?.records ?? [])]) {
      items.set(record.id, {
        revision: record.revision,
        due: record.due,
        text: recordToText(record),
      });
    }
    return { kind: 'written' };
  }

  return {
    name: 'memory',
    address: randomUUID(),
    sender: sender ?? {
      async send(envelopes) {
        sent.push(...envelopes);
        return envelopes.map(() => undefined);
      },
    },
    writes,
    sent,
    records: () => [...items].map(([id, { text }]) => recordFromText(id, text)),
    delete: (id) => void items.delete(id),
    create: async (record, options) => swap(undefined, record, options),
    replace: async (previous, next, options) => swap(previous.revision, next, options),
    get: async (id) => read(id),
    due: async (query) => duePage(items, query),
    scan({ limit, cursor = '' }) {
      const left = [...items.keys()].filter((id) => id > cursor).sort();
      const ids = left.slice(0, limit);
      const rows = ids.map((id) => ({ id }));
      return scanPage(rows, ({ id }) => read(id), left.length > limit ? ids.at(-1) : undefined);
    },
  };
}

type Item = Pick<OperationRecord, 'revision' | 'due'> & { readonly text: string };
type Row = DuePage['rows'][number];

function duePage(
  items: ReadonlyMap<string, Item>,
  { lane, untilMs, limit, cursor }: DueQuery,
): DuePage {
  const after = cursor === undefined ? undefined : (JSON.parse(cursor) as Row);
  const all = [...items]
    .flatMap(([id, { due }]) =>
      due?.lane === lane && due.atMs <= untilMs ? [{ id, atMs: due.atMs }] : [],
    )
    .filter((row) => !after || byDueTime(row, after) > 0)
    .sort(byDueTime);
  const rows = all.slice(0, limit);
  return { rows, cursor: all.length > limit ? JSON.stringify(rows.at(-1)) : undefined };
}

function byDueTime(a: Row, b: Row): number {
  return a.atMs - b.atMs || Number(a.id > b.id) - Number(a.id < b.id);
}
