import type { StepName } from './shop.js';

export interface Incident {
  readonly name: string;
  /** Orders arrive evenly during this time. With 0, only each order's first request is hit. */
  readonly minutes: number;
  call(step: StepName, order: number, act: () => Promise<void>): Promise<void>;
  readonly lookUpsFail?: true;
  /** Where an order's first request is killed. */
  crashAt?(order: number): string;
}

const timeout = () => Promise.reject(new Error('No answer'));

const crashPoints = (order: number) =>
  [
    'after:claimed',
    ...['charge', 'ship'].flatMap((step) => [
      `after:step-started:${step}`,
      `after:effect:${step}:${order}`,
      `after:step-done:${step}`,
    ]),
  ] as const;

const outage: Incident = {
  name: 'Outage, 95 min',
  minutes: 95,
  // Every call times out, and every other charge lands all the same.
  call: (_step, order, act) => (order % 2 ? act().then(timeout) : timeout()),
  lookUpsFail: true,
};

export const INCIDENTS: readonly Incident[] = [
  {
    name: 'Lost reply',
    minutes: 0,
    call: (step, _order, act) => (step === 'charge' ? act().then(timeout) : act()),
  },
  {
    name: 'Killed worker',
    minutes: 0,
    call: (_step, _order, act) => act(),
    crashAt: (order) => crashPoints(order)[order % crashPoints(order).length] as string,
  },
  {
    name: 'Bad deploy, 30 min',
    minutes: 30,
    // One of the steps throws before its call, in the handler and in `resume` alike.
    call: (step, order, act) =>
      step === (order % 2 ? 'charge' : 'ship') ? Promise.reject(new TypeError('A bug')) : act(),
  },
  outage,
  { ...outage, name: 'Outage, 12 h', minutes: 720 },
];
