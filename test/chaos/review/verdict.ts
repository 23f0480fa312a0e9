import { line } from '../report.js';
import { describeHarms } from '../verdict.js';
import type { ReviewOutcome } from './trial.js';

/** Why the command must fail. */
export function reviewFailuresOf(outcome: ReviewOutcome): string[] {
  const { hits, parcels } = outcome;
  const needed = {
    'no recheck took a record out of review': outcome.confirmed,
    'no record heard absent in review': outcome.absent,
    'no order was charged after it was sent back': outcome.sentBack,
    'no order that was charged by hand was sent back': outcome.doneByHand,
    ...Object.fromEntries(
      Object.entries(hits).flatMap(([who, { kills, storeDrops, providerDrops }]) => [
        [`no SIGKILL hit the ${who}`, kills],
        [`no call of the ${who} was dropped`, storeDrops + providerDrops],
      ]),
    ),
  };
  return [
    ...Object.entries(needed)
      .filter(([, count]) => count === 0)
      .map(([what]) => `${what}, so the run proves too little`),
    ...describeHarms({
      'charged before they were sent back': outcome.chargedInReview,
      'left in review although verify finds their charge': outcome.leftInReview,
      'charged more than once': outcome.duplicated,
      'never charged': outcome.lost,
      'charged wrongly': outcome.wrong,
      'shipped more than once': parcels.duplicated,
      'never shipped': parcels.lost,
    }),
  ].map((failure) => `review: ${failure}`);
}

export function describeReview(outcome: ReviewOutcome): string {
  const { hits, parcels } = outcome;
  const rows = {
    'Taken out of review by a recheck': outcome.confirmed,
    'Heard absent in review': outcome.absent,
    '  charged before they were sent back': outcome.chargedInReview.length,
    '  sent back, and then charged': outcome.sentBack,
    '  charged by hand, and then sent back': outcome.doneByHand,
    'Orders charged more than once': outcome.duplicated.length,
    'Orders never charged': outcome.lost.length,
    'Orders shipped more than once': parcels.duplicated.length,
    'Orders never shipped': parcels.lost.length,
    'Faults that hit a worker': hits.workers.faults,
    'Faults that hit a pass of rechecks': hits.reconciler.faults,
    'Faults that hit resolve --as verify': hits.operator.faults,
    Seconds: outcome.seconds,
  };
  return [
    `Review: ${outcome.orders} more orders lose their charge or its reply, and lookups are down for a day.`,
    '  Every process reads one clock, which jumps by hours while they are all idle.\n',
    ...Object.entries(rows).map(([label, count]) => line(label, [count])),
  ].join('\n');
}
