import { type Action, FAULT_KINDS, type Fault, type Moment } from '../plan.js';

const DELAY_MS = 300;
const at = (moment: Moment, ...actions: Action[]): Fault[] =>
  actions.map((action) => ({ moment, action, delayMs: DELAY_MS }));

/** Each leaves a charge unknown. Kills are few, since each costs the start of a process. */
export const LOST_CHARGES = [
  // The provider hears nothing.
  ...at('provider', 'kill-before', ...Array<Action>(5).fill('drop-request')),
  // It charges.
  ...at('provider', 'kill-after', ...Array<Action>(3).fill('drop-reply')),
];

/** For one pass each. All but the last leave a record unanswered, so that the next has work. */
export const RECHECK_FAULTS = [
  at('provider', 'kill-after'),
  at('report', 'kill-before'),
  [...at('provider', 'drop-reply'), ...at('report', 'drop-reply', 'drop-request', 'pause')],
  at('report', 'kill-after'),
];

/** For one run of the command each. */
export const OPERATOR_FAULTS = at(
  'write',
  'kill-after',
  'drop-reply',
  'kill-before',
  'drop-request',
);

/** For the orders that were sent back: every kind that the other runs have. */
export const WORKER_FAULTS = FAULT_KINDS.flatMap(({ moment, action }) => at(moment, action));
