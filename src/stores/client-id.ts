import { randomUUID } from '../core/builtins.js';
import { processWide } from '../runtime/process-wide.js';

const ids = processWide('client-ids', () => new WeakMap<object, string>());

/** Nothing tells whether two pools or clients reach one server, so each counts as its own. */
export function clientId(client: object): string {
  const id = ids.get(client) ?? randomUUID();
  ids.set(client, id);
  return id;
}
