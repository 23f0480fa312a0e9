import { randomUUID, setMaxListeners } from '../core/builtins.js';
import type { EventHook } from '../telemetry/events.js';
import { logEvent } from '../telemetry/log.js';
import { currentHost, type Host } from './host.js';
import { processWide } from './process-wide.js';

/** All that can differ between two runs, such as the clock. The test harness swaps it whole. */
export interface Environment {
  now(): number;
  /** From 0 up to, but not including, 1. */
  random(): number;
  /** A fresh value, from which `StoreClient` makes its tokens. */
  token(): string;
  /** Returns a function that cancels the timer. One in the background keeps no process alive. */
  timer(callback: () => void, delayMs: number, background?: boolean): () => void;
  host(): Host;
  /** The store to use for a declared one. Its type is in a higher layer: call `storeIn`. */
  store(declared: object): object;
  /** Gets every event, before the user's hook does. */
  readonly onEvent: EventHook;
  /** Gives each step's end a write of its own, so that it is a crash point whatever the timing. */
  readonly writesEachStepEnd?: true;
  /** Stands in for SQS when a consumer hides messages. */
  readonly hide?: (messages: readonly { messageId: string; seconds: number }[]) => Promise<void>;
}

/** Node fires a longer timer at once. */
const MAX_TIMER_MS = 2 ** 31 - 1;

export const realEnvironment: Environment = {
  now: () => Date.now(),
  random: () => Math.random(),
  token: () => `${randomUUID()}${process.hrtime.bigint()}`,
  timer(callback, delayMs, background) {
    const timer = setTimeout(callback, Math.min(Math.max(delayMs, 0), MAX_TIMER_MS));
    if (background) timer.unref();
    return () => clearTimeout(timer);
  },
  host: currentHost,
  store: (declared) => declared,
  onEvent: logEvent,
};

type Provider = () => Environment | undefined;

const shared = processWide('environment', (): { provider?: Provider | undefined } => ({}));

export function environment(): Environment {
  return shared.provider?.() ?? realEnvironment;
}

export function provideEnvironment(next: Provider | undefined): void {
  shared.provider = next;
}

export function sleep(env: Environment, delayMs: number): Promise<void> {
  return new Promise((resolve) => env.timer(resolve, delayMs));
}

/** Stops waiting after `limitMs`, even for work that ignores its signal. */
export function within<T>(
  env: Environment,
  limitMs: number,
  work: (signal: AbortSignal) => T | Promise<T>,
): Promise<T> {
  return new Promise((resolve, reject) => {
    const controller = new AbortController();
    // One call may fan out to many requests, each of which listens.
    setMaxListeners(0, controller.signal);
    const cancel = env.timer(() => {
      const timeout = new DOMException(
        `No answer within ${Math.round(limitMs)} ms`,
        'TimeoutError',
      );
      reject(timeout);
      controller.abort(timeout);
    }, limitMs);
    (async () => work(controller.signal))().then(resolve, reject).then(cancel);
  });
}
