import { describe, expect, it } from 'vitest';
import { audit } from './audit.js';
import { FAULT_KINDS, planOf } from './plan.js';
import { reviewFailuresOf } from './review/verdict.js';
import { failuresOf } from './verdict.js';

const orders = ['a', 'b'].map((orderId) => ({ orderId, amountCents: 100 }));
const hits = { kills: 1, pauses: 1, freezes: 0, storeDrops: 1, providerDrops: 1 };
const charge = (reference, amountCents = 100) => ({ reference, amountCents });
const clean = [charge('a'), charge('b')];
const judge = (library, ledger, changes = {}) =>
  failuresOf(library, { ...audit(orders, ledger), hits, drained: true, ...changes });

describe('the chaos verdict', () => {
  it('passes a ledger that has each order once', () => {
    expect(judge('semel', clean)).toEqual([]);
  });

  it.each([
    ['a duplicate', [...clean, charge('a')], ['1 charged more than once, such as a']],
    ['a loss', [charge('a')], ['1 never charged, such as b']],
    ['a wrong amount', [charge('a'), charge('b', 1)], ['1 charged wrongly, such as b']],
    ['a charge for no order', [...clean, charge('c')], ['1 charged wrongly, such as c']],
    [
      'a duplicate and a loss that cancel out',
      [charge('a'), charge('a')],
      ['1 charged more than once, such as a', '1 never charged, such as b'],
    ],
  ])('fails Semel, but not Powertools, on %s', (_, ledger, failures) => {
    expect(judge('semel', ledger)).toEqual(failures.map((failure) => `semel: ${failure}`));
    expect(judge('powertools', ledger)).toEqual([]);
  });

  it.each([
    ['no SIGKILL', { hits: { ...hits, kills: 0 } }],
    ['no SIGSTOP', { hits: { ...hits, pauses: 0 } }],
    ['no dropped DynamoDB call', { hits: { ...hits, storeDrops: 0 } }],
    ['no dropped provider call', { hits: { ...hits, providerDrops: 0 } }],
    ['the reconciler was never killed', { reconciler: { hits: { kills: 0 } } }],
    ['shipped more than once', { parcels: { duplicated: ['a'], lost: [] } }],
    ['no spot check was answered', { spotChecks: { answered: 0, flagged: [] } }],
    ['flagged by a spot check', { spotChecks: { answered: 1, flagged: ['a'] } }],
    ['never shipped', { parcels: { duplicated: [], lost: ['a'] } }],
    ['the queue was not empty', { drained: false }],
  ])('fails a clean ledger for the reason "%s"', (reason, changes) => {
    expect(judge('semel', clean, changes)).toEqual([expect.stringContaining(reason)]);
  });
});

describe('the verdict on reviews', () => {
  const allHit = { workers: hits, reconciler: hits, operator: hits };
  const judgeReview = (changes) =>
    reviewFailuresOf({
      ...audit(orders, clean),
      ...{ confirmed: 1, absent: 1, sentBack: 1, doneByHand: 1, hits: allHit },
      ...{ chargedInReview: [], leftInReview: [], parcels: { duplicated: [], lost: [] } },
      ...changes,
    });
  const undropped = { ...hits, storeDrops: 0, providerDrops: 0 };

  it('passes a run that took every path and harmed no order', () => {
    expect(judgeReview({})).toEqual([]);
  });

  it.each([
    ['no recheck took a record out', { confirmed: 0 }],
    ['no record heard absent', { absent: 0 }],
    ['no order was charged after it was sent back', { sentBack: 0 }],
    ['no order that was charged by hand', { doneByHand: 0 }],
    ['no SIGKILL hit the operator', { hits: { ...allHit, operator: { ...hits, kills: 0 } } }],
    ['no call of the reconciler', { hits: { ...allHit, reconciler: undropped } }],
    ['1 charged before they were sent back', { chargedInReview: ['a'] }],
    ['1 left in review', { leftInReview: ['a'] }],
    ['1 charged more than once', audit(orders, [...clean, charge('a')])],
    ['1 never charged', audit(orders, [charge('a')])],
    ['1 charged wrongly', audit(orders, [...clean, charge('c')])],
    ['1 shipped more than once', { parcels: { duplicated: ['a'], lost: [] } }],
    ['1 never shipped', { parcels: { duplicated: [], lost: ['a'] } }],
  ])('fails for the reason "%s"', (reason, changes) => {
    expect(judgeReview(changes)).toEqual([expect.stringContaining(reason)]);
  });
});

describe('the chaos plan', () => {
  it('follows from the seed alone', () => {
    expect(planOf(500, 7)).toEqual(planOf(500, 7));
    expect(planOf(500, 7).faults).not.toEqual(planOf(500, 8).faults);
  });

  it('sends each order three times', () => {
    const { orders, messages } = planOf(200, 1);
    const idsOf = (list) => list.map(({ orderId }) => orderId).sort();
    expect(idsOf(messages)).toEqual(idsOf([...orders, ...orders, ...orders]));
  });

  it('has every kind of fault in the short form', () => {
    const kinds = [...planOf(500, 1).faults.values()].map(({ moment, action }) => ({
      moment,
      action,
    }));
    expect(kinds).toEqual(expect.arrayContaining(FAULT_KINDS));
  });
});
