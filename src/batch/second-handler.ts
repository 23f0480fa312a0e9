import { invalidUse, type SemelError } from '../core/errors.js';
import type { Invocation } from '../operation/run-attempt.js';
import { processWide } from '../runtime/process-wide.js';

export type Work = (...args: never[]) => unknown;

interface Handling {
  readonly context: object;
  readonly workByOperationId: Map<string, Work>;
}

/** By the event or record, so that nothing outlives it. */
const handlings = processWide('event-handlings', () => new WeakMap<object, Handling>());

/**
 * Notes whose work an event or record is. Returns an error if this invocation has already given it
 * to other code under the same operation id, since `work` would then be skipped as a duplicate.
 * Between invocations, other code may just be the next version: see function-owner.ts.
 */
export function secondHandlerError(
  event: unknown,
  { context, host }: Invocation,
  operationId: string,
  work: Work,
): SemelError | undefined {
  if (!context || typeof event !== 'object' || event === null) return undefined;
  let handling = handlings.get(event);
  if (handling?.context !== context) {
    handling = { context, workByOperationId: new Map() };
    handlings.set(event, handling);
  }
  const first = handling.workByOperationId.get(operationId) ?? work;
  handling.workByOperationId.set(operationId, first);
  if (first === work) return undefined;
  // A test may build one handler twice and reuse its context. Lambda reuses none, so there two
  // functions with one source are two handlers from one factory.
  if (host.kind === 'other' && String(first) === String(work)) return undefined;
  return invalidUse(
    'Two handlers got one event with the same operation and key, so the second would be skipped as a duplicate. Give each its own operation.',
  );
}
