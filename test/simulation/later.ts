// A provider that accepts a request and decides later. Its callbacks may be early, late, doubled or lost.
import { isSemelError, type Operation, PendingError } from 'semel';
import type { Account, Call, Lookup } from './checker/account.js';
import { serviceOf } from './service.js';
import { HOUR, MINUTE } from './simulator.js';
import { responseTo } from './work.js';
import type { World } from './world.js';

export class LaterDecisions {
  /** The provider's own names for the requests that it has yet to decide, by the caller's id. */
  readonly #undecided = new Map<string, string>();
  readonly #accounts = new Map<string, Account>();
  readonly #world: World;
  #requests = 0;

  constructor(world: World) {
    this.#world = world;
  }

  isUndecided(id: string): boolean {
    return this.#undecided.has(id);
  }

  referenceOf(id: string): string | undefined {
    return this.#undecided.get(id);
  }

  /** The answer to a request that it knows from this life of the key, while that is undecided. */
  repeat({ reference: id, run }: Call): void {
    if (this.isUndecided(id) && this.#accounts.get(id) === run.account)
      throw new PendingError({ reference: this.#undecided.get(id) });
  }

  /** The outcome is drawn now and told later, so the checker's books need no third state. */
  accept(call: Call, land: () => void): never {
    const { simulator } = this.#world;
    const { random } = simulator;
    const reference = `request-${++this.#requests}`;
    const isApproved = random.chance(0.7);
    if (isApproved) land();
    else call.refused = true;
    this.#undecided.set(call.reference, reference);
    this.#accounts.set(call.reference, call.run.account);
    simulator.after(random.pick([0, random.spread(10 * MINUTE), random.spread(3 * HOUR)]), () => {
      if (this.#undecided.get(call.reference) === reference) this.#undecided.delete(call.reference);
      // A refusal says that the provider has no effect under this id.
      if (!isApproved) this.#world.checker.lookUp(call.run.account.intent, call.reference);
      for (let copies = random.pick([0, 1, 1, 1, 2, 3]); copies > 0; copies--)
        simulator.after(random.spread(random.pick([20, HOUR])), () =>
          this.#callBack(call, reference, isApproved),
        );
    });
    throw new PendingError({ reference });
  }

  #callBack({ run: { account }, act }: Call, reference: string, isApproved: boolean): void {
    const { fleet, scenario, checker } = this.#world;
    const verdict = isApproved ? 'correct' : 'absent';
    void fleet.invoke('callback', async (context, { process }) => {
      const operation = serviceOf(scenario, process.release).operations[0] as Operation;
      const target = { operationId: account.record.id, step: act.step, reference, context };
      const confirmation: Lookup = { act, verdict };
      account.confirmations.push(confirmation);
      checker.count(`confirmations: ${account.record.state}`);
      await operation
        .confirm(target, { verdict, result: responseTo(account.intent, 201, 'callback') } as never)
        .catch((error) => {
          // Until work outside the steps is recorded as pending, its callback looks like a step's.
          if (act.step === undefined && /say which step/.test(error.message)) return;
          if (!(isSemelError(error, 'SEMEL_INVALID_INPUT') && account.isEvicted)) throw error;
        });
      confirmation.endedInTime = !account.isEvicted;
    });
  }
}
