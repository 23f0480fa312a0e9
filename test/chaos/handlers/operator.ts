// semel resolve [ID... | --state manual_review] --as verify --reason ... --yes
import { resolve } from '../../../src/cli/resolve.js';
import { onShiftedClock } from './clock.js';

// The run judges by the ledger, and not by what the command prints.
for (const stream of [process.stdout, process.stderr]) stream.write = () => true;

export const handler = onShiftedClock(({ ids }) =>
  resolve(ids, {
    table: process.env.SEMEL_TABLE,
    state: ids.length > 0 ? undefined : ['manual_review'],
    as: 'verify',
    reason: 'The provider is back',
    yes: true,
  }),
);
