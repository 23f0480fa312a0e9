// An order of two unsafe steps, each with a `verify`, and a `resume`. All other options are default.
import { type Attempt, defineOperation, type VerifyInput } from 'semel';
import { httpHandler } from 'semel/http';
import { httpApiEvent, memoryStore, testHarness } from 'semel/testing';

export type StepName = 'charge' | 'ship';

/** What is broken. `order` counts from 0, and `act` has the effect. */
export interface Faults {
  call(step: StepName, order: number, act: () => Promise<void>): Promise<void>;
  lookUp?(): void;
}

type Subject = { order: number };

export function openShop(faults: Faults) {
  const step = (name: StepName) => ({
    safeToRerun: false,
    verify({ subject }: VerifyInput<Subject>) {
      faults.lookUp?.();
      return { verdict: countOf(name, subject.order) > 0 ? 'correct' : 'absent' } as const;
    },
  });
  async function work(attempt: Attempt<unknown, Subject>) {
    const { order } = attempt.subject;
    for (const name of ['charge', 'ship'] as const) {
      const act = () => harness.effect(`${name}:${order}`);
      await attempt.step(name, () => faults.call(name, order, act));
    }
    return { statusCode: 201 };
  }
  const operation = defineOperation({
    name: 'order',
    store: memoryStore(),
    safeToRerun: true,
    steps: { charge: step('charge'), ship: step('ship') },
    resume: work,
  });
  const handler = httpHandler(
    operation,
    { scope: () => 'shop', subject: ({ body }) => JSON.parse(String(body)) as Subject },
    (_event, { attempt }) => work(attempt),
  );
  const harness = testHarness({ operations: [operation] });
  const countOf = (name: StepName, order: number): number =>
    harness.effects.get(`${name}:${order}`) ?? 0;

  return {
    harness,
    countOf,
    recordOf: (order: number) =>
      harness.record(operation.idFor({ scope: 'shop', key: `order-${order}` })),
    /** A handler that throws, or is killed, gives its client a 500. */
    post: (order: number, crashAt?: string) =>
      harness
        .invoke(handler, httpApiEvent({ key: `order-${order}`, body: { order } }), { crashAt })
        .catch(() => ({ statusCode: 500 })) as Promise<{
        statusCode: number;
        headers?: Record<string, string>;
      }>,
  };
}
