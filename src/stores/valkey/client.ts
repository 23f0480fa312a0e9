import type { Rule } from '../../checks/options.js';

/** A client or a cluster client, of iovalkey, ioredis or node-redis. */
export interface ValkeyClient {
  eval(script: string, ...rest: never[]): Promise<unknown>;
  quit(): Promise<unknown>;
}

export const aValkeyClient: Rule = {
  expected: 'a client of iovalkey, ioredis or node-redis',
  accepts: (value) => typeof Object(value).eval === 'function',
  required: true,
};

/** The libraries differ in how `eval` takes its keys. Only node-redis spells `evalSha` so. */
export function evaluate(
  client: ValkeyClient,
  script: string,
  keys: string[],
  values: string[],
): Promise<unknown> {
  const rest =
    'evalSha' in client ? [{ keys, arguments: values }] : [keys.length, [...keys, ...values]];
  return client.eval(script, ...(rest as never[]));
}

/** Neither `INFO` nor a script shows this setting. A managed server may refuse to tell it. */
export async function readAppendFsync(client: ValkeyClient, key: string): Promise<string> {
  const words = ['CONFIG', 'GET', 'appendfsync'];
  const sender = Object(client);
  // Only node-redis's cluster client has `masters`, and it picks the server by the key.
  const route = 'masters' in client ? [key, false] : [];
  try {
    const reply = await ('evalSha' in client
      ? sender.sendCommand(...route, words)
      : sender.call(...words));
    // A name and its value, as a list or as a map.
    return String(Object.values(reply).at(-1) ?? 'unknown');
  } catch (error) {
    if (/^(ERR|NOPERM) /.test(Object(error).message)) return 'unknown';
    throw error;
  }
}
