import type { Stamp } from '../core/advance.js';
import { hash } from '../core/builtins.js';
import { isSemelError, SemelError } from '../core/errors.js';
import { hasLanded } from '../core/fence.js';
import type { OperationRecord } from '../core/record.js';
import { loggable, sentence } from '../core/sentence.js';
import { type Environment, environment, sleep, within } from '../runtime/environment.js';
import type { EventBody, EventHook } from '../telemetry/events.js';
import type {
  Attachments,
  ReadOptions,
  RejectedWrite,
  Store,
  TransactionRecords,
  WriteResult,
} from './port.js';

/** A healthy call takes milliseconds. The first try gives up on a dead connection early. */
const FIRST_TRY_MS = 2500;
const LATER_TRY_MS = 8000;
/** How long a call is retried when nothing is lost by giving up. */
const BRIEF_RETRY_MS = 1000;
const FIRST_BACKOFF_MS = 25;
const MAX_BACKOFF_MS = 2000;
/** 80 bits, in hex. */
const TOKEN_LENGTH = 20;
/** Below this a call could not succeed, so it is better to overrun than to abort. */
const MIN_TRY_MS = 100;
/** A lost race means that another writer succeeded, so only a broken store should reach this. */
const MAX_RACES = 20;

/** What a transition makes of a record. Nothing is written if `next` is absent or unchanged. */
export interface Change {
  readonly next?: OperationRecord | undefined;
  readonly attachments?: Attachments | undefined;
}

/** What came of `StoreClient.update`. */
export interface Applied<T> {
  readonly change: T;
  /** The latest record seen, which may already be past `change.next`. */
  readonly record: OperationRecord | undefined;
  readonly written?: true;
  readonly rejected?: RejectedWrite;
}

export interface StoreClientOptions {
  readonly store: Store;
  /** Who the record's history names as the author of each change. */
  readonly by: string;
  readonly onEvent?: EventHook | undefined;
  /** Store calls fit inside this time. */
  readonly remainingMs: number;
}

/** The store that the environment puts in a declared one's place. Outside tests it is the same. */
export function storeIn(env: Environment, declared: Store): Store {
  return env.store(declared) as Store;
}

/** One actor's use of a store: its deadline, its name in the history, and its event hook. */
export class StoreClient {
  readonly env: Environment = environment();
  readonly store: Store;
  readonly endsAtMs: number;
  readonly #by: string;
  readonly #hooks: readonly EventHook[];
  #undrawn = '';

  constructor({ store, by, onEvent, remainingMs }: StoreClientOptions) {
    this.store = storeIn(this.env, store);
    this.endsAtMs = this.env.now() + remainingMs;
    this.#by = by;
    // The log gets every event even beside a user's hook, because the alarms read it.
    this.#hooks = onEvent ? [this.env.onEvent, onEvent] : [this.env.onEvent];
  }

  /**
   * A value that nobody else will draw. The request id goes into it, because environments that
   * SnapStart restores from one snapshot hold the same pooled random bytes.
   */
  token(): string {
    // One hash is long enough for the three tokens of a plain call.
    if (this.#undrawn.length < TOKEN_LENGTH)
      this.#undrawn = hash('sha256', this.env.token() + this.#by);
    const token = this.#undrawn.slice(0, TOKEN_LENGTH);
    this.#undrawn = this.#undrawn.slice(TOKEN_LENGTH);
    return token;
  }

  stamp(): Stamp {
    return { nowMs: this.env.now(), revision: this.token(), by: this.#by };
  }

  emit(body: EventBody): void {
    const event = { ...body, table: this.store.name, atMs: this.env.now(), by: this.#by };
    for (const hook of this.#hooks) {
      try {
        const result = hook(event);
        if (result instanceof Promise) result.catch(() => {});
      } catch {
        // A hook that fails must not fail the operation.
      }
    }
  }

  /** How long one remote call may take, leaving time for what follows it. */
  budgetMs(limitMs: number): number {
    const remainingMs = this.endsAtMs - this.env.now();
    // Past the deadline the process is evidently still alive, so its write gets the usual time.
    return remainingMs <= 0 ? limitMs : Math.max(MIN_TRY_MS, Math.min(limitMs, remainingMs * 0.6));
  }

  /**
   * Every store call is safe to repeat. It gets two tries, and more with backoff until `untilMs`.
   */
  async call<T>(work: (signal: AbortSignal) => Promise<T>, untilMs?: number): Promise<T> {
    const { env } = this;
    const giveUpAtMs =
      untilMs ?? Math.min(env.now() + BRIEF_RETRY_MS, this.endsAtMs - BRIEF_RETRY_MS);
    let cause: unknown;
    for (let tries = 1; ; tries++) {
      try {
        return await within(env, this.budgetMs(tries === 1 ? FIRST_TRY_MS : LATER_TRY_MS), work);
      } catch (error) {
        if (isSemelError(error)) throw error;
        cause = error;
      }
      if (tries === 1) continue;
      const ceilingMs = Math.min(FIRST_BACKOFF_MS * 2 ** (tries - 2), MAX_BACKOFF_MS);
      const waitMs = (ceilingMs * (1 + env.random())) / 2;
      if (env.now() + waitMs >= giveUpAtMs) break;
      await sleep(env, waitMs);
    }
    const detail = cause instanceof Error ? `${cause.name}: ${cause.message}` : 'no reason given';
    throw new SemelError(
      'SEMEL_STORE_UNAVAILABLE',
      sentence`The idempotency store failed (${loggable(detail)})`,
      { cause },
    );
  }

  /** The same actor inside a transaction, where a call that has failed cannot be repeated. */
  inside(records: TransactionRecords, signal: AbortSignal): StoreClient {
    const { store, env, endsAtMs } = this;
    const joined: Partial<Store> = {
      name: store.name,
      sender: store.sender,
      create: (...args) => records.create(...args),
      replace: (...args) => records.replace(...args),
      get: (...args) => records.get(...args),
    };
    const call: StoreClient['call'] = async (work) => {
      signal.throwIfAborted();
      return work(signal);
    };
    const copy = new StoreClient({ store, by: this.#by, onEvent: this.#hooks[1], remainingMs: 0 });
    return Object.assign(copy, { store: joined, env, endsAtMs, call });
  }

  get(id: string, options?: Omit<ReadOptions, 'signal'>): Promise<OperationRecord | undefined> {
    return this.call((signal) => this.store.get(id, { ...options, signal }));
  }

  /** One compare-and-swap. A conflict with this very write, whose reply was lost, is a success. */
  async swap(
    current: OperationRecord | undefined,
    next: OperationRecord,
    attachments?: Attachments,
    untilMs?: number,
  ): Promise<WriteResult & { readonly latest?: OperationRecord }> {
    const result = await this.call(
      (signal) =>
        current
          ? this.store.replace(current, next, { signal, attachments })
          : this.store.create(next, { signal, attachments }),
      untilMs,
    );
    const latest = result.kind === 'conflict' ? result.current : undefined;
    return latest && hasLanded(latest, next.revision) ? { kind: 'written', latest } : result;
  }

  /** Applies a transition to the latest record, starting from a guess at what is stored. */
  async update<T extends Change>(
    guess: OperationRecord | undefined,
    transition: (current: OperationRecord | undefined, stamp: Stamp) => T,
    untilMs?: number,
  ): Promise<Applied<T>> {
    let current = guess;
    for (let races = 0; races < MAX_RACES; races++) {
      const change = transition(current, this.stamp());
      if (!change.next || change.next === current) return { change, record: current };
      const result = await this.swap(current, change.next, change.attachments, untilMs);
      if (result.kind === 'written')
        return { change, record: result.latest ?? change.next, written: true };
      if (result.kind === 'rejected') return { change, record: current, rejected: result };
      current = result.current;
    }
    throw new SemelError(
      'SEMEL_STORE_UNAVAILABLE',
      sentence`The record changed ${MAX_RACES} times during one update`,
    );
  }
}
