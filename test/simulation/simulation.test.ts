import { beforeAll, describe, expect, it } from 'vitest';
import { bundle, inThread } from './bundle.js';
import { FAULTS } from './faults.js';
import { HOSTS } from './process.js';
import { CHANGES, PROGRAMS } from './programs.js';
import { EDGES } from './scenarios.js';

// In a thread of their own, because Semel's hooks on promises stay on once a sandbox has used them.
let url;
let totals;
beforeAll(async () => {
  url = await bundle();
  totals = await inThread(url, 'playAll', 1, 3000);
}, 180_000);

describe('the first 3,000 histories', () => {
  it('break no promise (see one with: npm run simulate -- --seed N)', () => {
    expect(totals.failures.slice(0, 10)).toEqual([]);
  });

  it('meet every fault', () => {
    expect(Object.keys(totals.faults).sort()).toEqual([...FAULTS].sort());
  });

  it('finish work in every kind of scenario, and reach every end', () => {
    const traits = [...Object.keys(PROGRAMS), ...Object.keys(CHANGES), ...EDGES, ...HOSTS];
    const ends = [
      ...traits.map((trait) => `${trait}: completed`),
      'one call: failed',
      'one call: manual_review',
      'steps: compensated',
      'jobWorker: not_applicable',
    ];
    expect(Object.keys(totals.ends)).toEqual(expect.arrayContaining(ends));
  });

  it('come to the limits that no library can remove, and to what guards them', () => {
    expect(Object.keys(totals.counts)).toEqual(
      expect.arrayContaining([
        'repeated effects: process paused',
        'repeated effects: request on the wire',
        'repeatable requests after their operation settled',
        'sandboxes that Semel ended',
        'evictions',
        'reviews: the provider gave no answer for an hour',
        'reviews: the provider gave no answer for two hours',
      ]),
    );
  });

  it('heal in every way that needs no person', () => {
    expect(Object.keys(totals.counts)).toEqual(
      expect.arrayContaining([
        'questions: by a retry',
        'questions: manual_review',
        'questions: completed',
        'resumed attempts',
        'records sent back to the reconciler',
        'confirmations: processing',
        'confirmations: awaiting_confirmation',
        'confirmations: manual_review',
        'concerns: contradicted',
      ]),
    );
  });
});

it('plays the same history for the same seed, whatever was played before', async () => {
  const seeds = Array.from({ length: 200 }, (_, index) => index + 1);
  const forwards = await inThread(url, 'traces', seeds);
  const backwards = await inThread(url, 'traces', seeds.toReversed());
  expect(backwards.toReversed()).toEqual(forwards);
});

it('plays only the seeds that have the wanted traits', async () => {
  const { histories, ends } = await inThread(url, 'playAll', 1, 200, ['sandbox', 'decided later']);
  const traits = Object.keys(ends).map((end) => end.split(':')[0]);

  expect(histories).toBeGreaterThan(0);
  expect(HOSTS.filter((host) => traits.includes(host))).toEqual(['sandbox']);
  expect(ends['decided later: completed']).toBe(ends['sandbox: completed']);
});

it('finds no violation in any order of two workers and a reconciler', async () => {
  const { orders, repeats, failure } = await inThread(url, 'enumerate', 'unsafe');

  expect(failure).toBeUndefined();
  expect(orders).toBeGreaterThan(1000);
  // The orders in which a paused worker wakes after `verify` must be among them.
  expect(repeats).toBeGreaterThan(0);
});
