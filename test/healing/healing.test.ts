import { expect, it } from 'vitest';
import { INCIDENTS } from './incidents.js';
import { measure } from './measure.js';

const [lostReply, killedWorker, badDeploy, outage, longOutage] = INCIDENTS;

it('a lost reply is answered at the first retry', async () => {
  expect(await measure(lostReply, 1, true)).toMatchObject([{ retries: 1, seconds: 1 }]);
});

it('after an outage, an order that was charged is answered at the first retry', async () => {
  const [, charged] = await measure(outage, 2, true);
  expect(charged).toMatchObject({ retries: 1, isCharged: true });
});

it.each([killedWorker, badDeploy, outage])(
  '$name needs no person, even with no client',
  async (incident) => {
    const outcomes = await measure(incident, 7, false);
    expect(outcomes.filter(({ needsPerson }) => needsPerson)).toEqual([]);
    expect(outcomes.some(({ isCharged }) => isCharged)).toBe(true);
  },
);

it('after a long outage, only an order that was never charged needs a person', async () => {
  expect(await measure(longOutage, 4, false)).toMatchObject([
    { needsPerson: true, isCharged: false },
    { needsPerson: false, isCharged: true },
    { needsPerson: true, isCharged: false },
    { needsPerson: false, isCharged: true },
  ]);
});
