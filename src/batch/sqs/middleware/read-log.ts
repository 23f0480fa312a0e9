import { inspect } from '../../../core/builtins.js';
import { invalidUse } from '../../../core/errors.js';

const DERIVING_METHODS = ['map', 'flatMap', 'filter', 'slice'] as const;
const REORDERING_METHODS = ['sort', 'toSorted', 'reverse', 'toReversed'] as const;

/**
 * Gives the handler copies of its records, and notes when it reads a field of one. That shows two
 * things: a record that was never read was not worked on, and a list of results can be matched to
 * the records only if they were taken in a known order.
 */
export class ReadLog<TRecord extends object> {
  /** For the handler, which may reorder them. */
  readonly copies: TRecord[];
  readonly #originals = new Map<TRecord, TRecord>();
  /** In the order in which the handler took them. */
  readonly #read = new Set<TRecord>();
  #hasWaited = false;
  #readBeforeWaiting = 0;
  #reorderedAnotherList = false;
  #closed = false;

  constructor(records: readonly TRecord[]) {
    this.copies = this.#watchForReordering(records.map((record) => this.#copyOf(record)));
  }

  /** The handler read one record before its first `await`, as a loop does and `Promise.all` does not. */
  get beganWithOne(): boolean {
    return this.#readBeforeWaiting === 1;
  }

  noteRead(record: TRecord): void {
    if (this.#closed) {
      if (this.#read.size === 0 || this.#read.has(record)) return;
      throw invalidUse('The batch has ended, and this record has gone back to its queue.');
    }
    if (this.#hasWaited) {
      this.#read.add(record);
      return;
    }
    if (this.#read.size === 0) {
      queueMicrotask(() => {
        this.#hasWaited = true;
      });
    }
    // A log line or a sort reads the records before the work does, so here the last read counts.
    this.#read.delete(record);
    this.#read.add(record);
    this.#readBeforeWaiting = this.#read.size;
  }

  /** Gives the records that may have been worked on. From now on, reading any other throws. */
  close(): ReadonlySet<TRecord> {
    this.#closed = true;
    // A handler that reads no record at all may have worked for any of them.
    return this.#read.size === 0 ? new Set(this.#originals.values()) : this.#read;
  }

  /** The order in which the handler took the records, or `undefined` if that is in doubt. */
  order(): TRecord[] | undefined {
    if (this.#reorderedAnotherList) return undefined;
    const given = [...this.#originals.values()];
    const current = this.copies.flatMap((copy) => this.#originals.get(copy) ?? []);
    const wasSortedInPlace = current.length === given.length && !isSameOrder(current, given);
    if (wasSortedInPlace) return current;
    // A list that was made by a spread is not watched, but sorting it shows in the reads.
    const readInTurn = given.filter((record) => this.#read.has(record));
    return isSameOrder([...this.#read], readInTurn) ? given : undefined;
  }

  /** Also watches each list that is made from this one, as in `Records.map(parse).sort(byTime)`. */
  #watchForReordering<TItem>(list: TItem[]): TItem[] {
    for (const name of [...DERIVING_METHODS, ...REORDERING_METHODS]) {
      const reorders = (REORDERING_METHODS as readonly string[]).includes(name);
      const method = (...args: unknown[]): unknown[] => {
        const result: unknown[] = Reflect.apply(Array.prototype[name], list, args);
        if (reorders && result !== this.copies) this.#reorderedAnotherList = true;
        return result === list ? list : this.#watchForReordering(result);
      };
      Object.defineProperty(list, name, { value: method, configurable: true });
    }
    return list;
  }

  #copyOf(record: TRecord): TRecord {
    const fields = { ...record } as Record<string, unknown>;
    // `console.log` then shows the values, and does not count as a read.
    const copy = Object.defineProperty({}, inspect.custom, { value: () => fields }) as TRecord;
    for (const name of Object.keys(fields)) {
      Object.defineProperty(copy, name, {
        enumerable: true,
        configurable: true,
        get: () => {
          this.noteRead(record);
          return fields[name];
        },
        set(value: unknown) {
          fields[name] = value;
        },
      });
    }
    this.#originals.set(copy, record);
    return copy;
  }
}

function isSameOrder<T>(some: readonly T[], others: readonly T[]): boolean {
  return some.every((item, index) => item === others[index]);
}
