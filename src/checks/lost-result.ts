import { types } from '../core/builtins.js';
import { resultLost } from '../core/errors.js';

const LOST = Symbol.for('semel.lost-result');

export function isLost(value: unknown): boolean {
  return (
    typeof value === 'object' &&
    types.isProxy(value) &&
    (value as Record<symbol, unknown>)[LOST] === true
  );
}

/** Stands for a result that could not be kept. Work that never reads it goes on unharmed. */
export function lostResult(message: string): unknown {
  const refuse = (): never => {
    throw resultLost(message);
  };
  // `await` looks for `then`, and Semel for the tag of a returned failure.
  const harmless: readonly PropertyKey[] = ['then', Symbol.toStringTag];
  const get = (_: object, name: PropertyKey): unknown =>
    name === LOST || (harmless.includes(name) ? undefined : refuse());
  return new Proxy({}, { get, has: refuse, ownKeys: refuse, getPrototypeOf: refuse });
}
