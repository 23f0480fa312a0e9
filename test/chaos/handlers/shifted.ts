// The consumer and the reconciler of the other runs, on a clock that the run sets.
import { onShiftedClock } from './clock.js';
import { handler as reconcile } from './reconciler.js';
import { handler as consume } from './semel.js';

export const handler = onShiftedClock((event, context) =>
  (event.Records ? consume : reconcile)(event, context),
);
