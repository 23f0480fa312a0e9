import { HOUR, MINUTE, type Simulator, START_MS } from './simulator.js';

/** How likely each fault is at each chance for it, before a history's own intensity. */
const RATES = {
  crash: 0.05,
  pause: 0.04,
  thaw: 0.8,
  'slow work': 0.2,
  'lost reply': 0.08,
  'late write': 0.05,
  resend: 0.05,
  throttle: 0.08,
  'provider timeout': 0.3,
  'request stuck on the wire': 0.15,
  'provider refusal': 0.15,
  'failed send': 0.3,
  outage: 0.15,
  'clock skew': 0.5,
  'index lag': 0.3,
  'late TTL deletion': 0.5,
  'duplicate delivery': 0.25,
  reordering: 0.5,
  'lost job message': 0.25,
  'overlapping reconciler': 0.4,
  'version change': 0.4,
};

export type Fault = keyof typeof RATES;
export const FAULTS = Object.keys(RATES) as Fault[];
export type FaultCounts = Partial<Record<Fault, number>>;

/** Each history turns on its own subset of faults: with all at once, few get far enough to matter. */
export class Faults {
  readonly counts: FaultCounts = {};
  readonly #simulator: Simulator;
  readonly #rates: FaultCounts = {};
  #endAtMs: number;

  constructor(simulator: Simulator, enabled = true) {
    const { random } = simulator;
    this.#simulator = simulator;
    this.#endAtMs = START_MS + random.pick([MINUTE, 10 * MINUTE, 2 * HOUR]);
    for (const fault of enabled ? FAULTS : [])
      this.#rates[fault] = RATES[fault] * random.pick([0, 0, 1, 1, 2.5]);
  }

  strikes(fault: Fault): boolean {
    const { nowMs, random, current, trace } = this.#simulator;
    const rate = this.#rates[fault];
    if (!rate || nowMs >= this.#endAtMs || !random.chance(rate)) return false;
    this.counts[fault] = (this.counts[fault] ?? 0) + 1;
    trace?.(`${current?.name ?? 'world'}: FAULT ${fault}`);
    return true;
  }

  stop(): void {
    this.#endAtMs = 0;
  }

  /** Says whether a service is down. If it goes down at all, it is for up to four hours. */
  outage(lengthsMs = [MINUTE, 10 * MINUTE, 4 * HOUR]): () => boolean {
    const { random } = this.#simulator;
    if (!this.strikes('outage')) return () => false;
    const fromMs = START_MS + random.spread(2 * MINUTE);
    const untilMs = fromMs + random.pick(lengthsMs);
    this.#endAtMs = Math.max(this.#endAtMs, untilMs);
    return () => {
      const { nowMs } = this.#simulator;
      return nowMs >= fromMs && nowMs < Math.min(untilMs, this.#endAtMs);
    };
  }
}
