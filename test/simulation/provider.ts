import { FinalError, RetryableError } from 'semel';
import type { Call, Intent, Order } from './checker/account.js';
import { USUAL_LATENESS_MS } from './checker/lateness.js';
import { LaterDecisions } from './later.js';
import { ARRIVES, ProviderError, type Trip } from './network.js';
import type { Act } from './programs.js';
import { HOUR, MINUTE, SECOND } from './simulator.js';
import type { World } from './world.js';

const TIMED_OUT = new ProviderError('The provider timed out');

/** A handler's own work before one call, such as its client's backoff, takes at most this. */
const SLOW_MS = 5 * MINUTE;
/** The provider remembers an id this much longer than `withinSeconds`: more than a rerun can take. */
const MEMORY_MARGIN_MS = 45 * MINUTE;

/** A system that acts on every request it receives, and tells the truth when asked. */
export class Provider {
  /** The one customer's version, which jobs and outsiders raise. */
  version = 0;
  /** The effect that it always declines. */
  declines: string | undefined;
  /** The effect that it accepts, and decides later. */
  decidesLater: string | undefined;
  readonly #later: LaterDecisions;
  readonly #world: World;
  readonly #isDown: () => boolean;

  constructor(world: World) {
    this.#world = world;
    this.decidesLater = world.scenario.decidedLater;
    this.#later = new LaterDecisions(world);
    this.#isDown = world.faults.outage();
  }

  /** Resolves to false for a version that is already out of date. */
  async perform(order: Order, signal?: AbortSignal): Promise<boolean> {
    const { checker, faults } = this.#world;
    const call = checker.calling(order);
    // A final refusal covers every call so far, even one that lands after `declines` is lifted.
    const isDeclined = call.act.effect === this.declines;
    try {
      if (faults.strikes('slow work')) await this.#dawdle(signal);
      return await this.#send(call, isDeclined, signal);
    } finally {
      checker.callEnded(call);
    }
  }

  async undo(act: Act, intent: Intent, reference: string, signal: AbortSignal): Promise<void> {
    const { checker } = this.#world;
    const call = checker.undoing(act, intent, reference);
    await this.#send(call, false, signal).finally(() => checker.callEnded(call));
    call.succeeded = true;
  }

  find(intent: Intent, act: Act, reference: string, signal: AbortSignal) {
    const { checker, network } = this.#world;
    const trip = this.#isDown() ? { dropped: true, error: TIMED_OUT } : this.#trip();
    const look = () => {
      const { version } = this;
      if (!this.#later.isUndecided(reference))
        return { found: checker.lookUp(intent, reference), version };
      // A lookup that shows only finished work does no harm once Semel has heard of the request.
      const { steps, pending, attempts } = checker.accountOf(intent).record;
      const isHeard = act.step
        ? steps?.[act.step]?.pending
        : pending?.attempt === attempts && pending.reference === this.#later.referenceOf(reference);
      return {
        found: false,
        version,
        undecided: isHeard ? ('absent' as const) : ('pending' as const),
      };
    };
    return network.request(trip, look, signal);
  }

  /** A request that changes nothing. */
  read(): Promise<void> {
    const { faults, network } = this.#world;
    const fails = faults.strikes('provider timeout');
    return network.request(fails ? { error: TIMED_OUT } : ARRIVES, () => {});
  }

  #dawdle(signal: AbortSignal | undefined): Promise<void> {
    const { simulator, scenario } = this.#world;
    const { random } = simulator;
    let delayMs = random.pick([random.spread(SLOW_MS), random.between(25 * SECOND, SLOW_MS)]);
    // Past the last renewal of a lease, where no window could be outlived.
    const hasWindow = scenario.releases.some(({ acts }) =>
      acts.some(({ safeToRerun }) => typeof safeToRerun === 'object'),
    );
    if (!hasWindow && random.chance(0.03)) delayMs += HOUR;
    if (mayLeaveCallsUnseen(this.#world)) delayMs %= USUAL_LATENESS_MS / 2;
    simulator.trace?.(`${simulator.current?.name}: works for ${delayMs} ms before its request`);
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      const cancel = this.#world.timer(resolve, delayMs);
      signal?.addEventListener('abort', () => {
        cancel();
        reject(signal.reason);
      });
    });
  }

  #send(call: Call, isDeclined: boolean, signal?: AbortSignal): Promise<boolean> {
    const { checker, network, faults } = this.#world;
    const refuses = this.#isDown() || faults.strikes('provider refusal');
    const trip = this.#trip(call.left() || call.run.endedAtMs !== undefined);
    const arrive = (sentAtMs: number): boolean => {
      if (isDeclined) throw new FinalError('Declined');
      if (refuses) throw new RetryableError();
      const isKnown = this.#remembers(call);
      const { version } = call.run.account.intent;
      if (!isKnown && !call.undoes && version !== undefined) {
        if (version < this.version) return false;
        this.version = version;
      }
      const land = () => checker.landed(call, sentAtMs, isKnown);
      if (!call.undoes && call.act.safeToRerun) this.#later.repeat(call);
      if (!call.undoes && !isKnown && call.act.effect === this.decidesLater)
        this.#later.accept(call, land);
      land();
      return true;
    };
    return network.request(trip, arrive, signal).catch((error) => {
      call.refused ||= error instanceof FinalError || error instanceof RetryableError;
      throw error;
    });
  }

  /** Work is safe to rerun because, and for as long as, the provider deduplicates on its id. */
  #remembers({ run, act, reference }: Call): boolean {
    const memoryMs = ({ safeToRerun }: Act): number => {
      if (typeof safeToRerun === 'object')
        return safeToRerun.withinSeconds * SECOND + MEMORY_MARGIN_MS;
      return safeToRerun ? Number.POSITIVE_INFINITY : 0;
    };
    return run.account.effects.some(
      ({ call, atMs }) =>
        call.reference === reference &&
        this.#world.simulator.nowMs - atMs < Math.min(memoryMs(call.act), memoryMs(act)),
    );
  }

  /** A call that the handler has left has had half of the verify delay to go out. */
  #trip(isLeft = false): Trip {
    const { faults, simulator } = this.#world;
    const { random } = simulator;
    if (!faults.strikes('provider timeout')) return ARRIVES;
    const delayMs = faults.strikes('request stuck on the wire')
      ? random.between(MINUTE, 10 * MINUTE)
      : random.between(0, isLeft ? USUAL_LATENESS_MS / 2 - 3 * SECOND : USUAL_LATENESS_MS);
    // The caller's client gives up after seconds, or after minutes, or is still there for the reply.
    if (random.chance(0.1)) return { delayMs };
    const errorAfterMs = random.chance(0.2) ? SLOW_MS : random.spread(5 * SECOND);
    return { delayMs, dropped: random.chance(0.4), error: TIMED_OUT, errorAfterMs };
  }
}

/** Outside a sandbox, nothing shows or stops a call that a failed handler has left running. */
function mayLeaveCallsUnseen({ scenario }: World): boolean {
  const { host, edge, habits, releases } = scenario;
  if (host === 'sandbox') return false;
  return (
    habits.calls !== 'awaited' ||
    (edge === 'idempotentSqs' && habits.batch === 'all') ||
    releases.some(({ flow, acts }) => flow === 'in parallel' && acts.some(({ step }) => !step))
  );
}
