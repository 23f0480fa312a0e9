import type { Library, Outcome } from './trial.js';

const IDS_SHOWN = 5;

/** Why the command must fail. What Powertools does to the ledger is reported, but fails nothing. */
export function failuresOf(library: Library, outcome: Outcome): string[] {
  const { hits, reconciler, drained, duplicated, lost, wrong, parcels, spotChecks } = outcome;
  const needed = {
    'no SIGKILL': hits.kills,
    'no SIGSTOP': hits.pauses + hits.freezes,
    'no dropped DynamoDB call': hits.storeDrops,
    'no dropped provider call': hits.providerDrops,
  };
  const failures = Object.entries(needed)
    .filter(([, count]) => count === 0)
    .map(([what]) => `${what} hit work in flight, so the run proves too little`);
  if (!drained) failures.push('the queue was not empty at the time limit');
  if (reconciler?.hits.kills === 0) failures.push('the reconciler was never killed at work');
  if (spotChecks?.answered === 0) failures.push('no spot check was answered');
  const harms = {
    'charged more than once': duplicated,
    'never charged': lost,
    'charged wrongly': wrong,
    'shipped more than once': parcels?.duplicated ?? [],
    'never shipped': parcels?.lost ?? [],
    'flagged by a spot check': spotChecks?.flagged ?? [],
  };
  if (library === 'semel') failures.push(...describeHarms(harms));
  return failures.map((failure) => `${library}: ${failure}`);
}

/** A line for each harm that has met an order. */
export function describeHarms(harms: Record<string, readonly string[]>): string[] {
  return Object.entries(harms)
    .filter(([, ids]) => ids.length > 0)
    .map(([harm, ids]) => `${ids.length} ${harm}, such as ${ids.slice(0, IDS_SHOWN).join(', ')}`);
}
