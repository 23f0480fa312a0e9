// The `--steps` run: a charge and a parcel, each unsafe, with `resume`, `confirm` and spot checks.
import { type Attempt, defineOperation, PendingError, RetryableError, type Store } from 'semel';
import { provider } from '../../../infra/service/provider-client.js';
import type { Order } from '../plan.js';
import { settings } from '../settings.js';

/** The provider decides on this order's charge later, and says so in a callback. */
export const isDecidedLater = ({ amountCents }: Pick<Order, 'amountCents'>) =>
  amountCents % 5 === 0;
/** The consumer fails after this order's charge every time, so only `resume` can ship it. */
export const needsResume = ({ amountCents }: Pick<Order, 'amountCents'>) => amountCents % 5 === 1;

export async function chargeAndShip(attempt: Attempt, isConsumer: boolean): Promise<void> {
  const order = attempt.subject as Order;
  const { orderId, amountCents } = order;
  await attempt.step('charge', async ({ signal }) => {
    await provider.charge({ reference: orderId, amountCents }, signal);
    if (isDecidedLater(order)) throw new PendingError();
  });
  if (isConsumer && needsResume(order)) throw new RetryableError('A bug in the consumer');
  // The provider keeps every write of a customer, so these stand for parcels.
  await attempt.step('ship', async ({ signal }) => {
    await provider.putCustomer({ customerId: orderId, version: 1, plan: 'shipped' }, signal);
  });
}

export const twoStepOrder = (store: Store) =>
  defineOperation({
    name: 'two-step-order',
    store,
    safeToRerun: true,
    verifyAfterSeconds: settings.verifyAfterSeconds,
    spotCheckFraction: 0.25,
    steps: {
      charge: {
        safeToRerun: false,
        async verify({ subject, signal }) {
          const order = subject as Order;
          const [charge] = await provider.find(order.orderId, signal);
          if (!charge) return { verdict: 'absent' };
          // Until it ships, only the callback tells the outcome, so that the run cannot pass without `confirm`.
          const isOpen =
            isDecidedLater(order) && !(await provider.getCustomer(order.orderId, signal));
          return { verdict: isOpen ? 'pending' : 'correct' };
        },
      },
      ship: {
        safeToRerun: false,
        async verify({ subject, signal }) {
          const parcel = await provider.getCustomer((subject as Order).orderId, signal);
          return { verdict: parcel ? 'correct' : 'absent' };
        },
      },
    },
    resume: (attempt) => chargeAndShip(attempt, false),
  });
