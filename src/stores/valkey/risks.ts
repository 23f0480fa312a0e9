// A server that forgets a finished key lets its work run again, and nobody can tell afterwards.
import { invalidUse, type SemelError } from '../../core/errors.js';
import { loggable, sentence } from '../../core/sentence.js';

/** A way in which a server can forget a key. */
export type ValkeyRisk = 'eviction' | 'restart' | 'failover';

interface Requirement {
  /** A field of `INFO`, and the value that it must have. */
  readonly field: string;
  readonly wanted: string;
  readonly harm: string;
  readonly fix: string;
}

export const RISKS: Readonly<Record<ValkeyRisk, Requirement>> = {
  eviction: {
    field: 'maxmemory_policy',
    wanted: 'noeviction',
    harm: 'it drops keys when its memory is full',
    fix: 'set maxmemory-policy to noeviction',
  },
  restart: {
    field: 'aof_enabled',
    wanted: '1',
    harm: 'a restart loses recent keys',
    fix: 'set appendonly to yes',
  },
  failover: {
    field: 'connected_slaves',
    wanted: '0',
    harm: 'a replica that takes over may lack recent keys',
    fix: 'use a server without replicas',
  },
};

/** Otherwise the server answers before it has written, and even a crash of its process loses keys. */
export const APPEND_FSYNC: Requirement = {
  field: 'appendfsync',
  wanted: 'always',
  harm: 'a crash can lose the last seconds of keys',
  fix: 'set appendfsync to always, and allow CONFIG GET',
};

/** What the script compares with `INFO`. A replica is never accepted, since it reads stale keys. */
export function requirementsFor(accepted: readonly ValkeyRisk[]): string {
  const open = Object.entries(RISKS).filter(([risk]) => !accepted.includes(risk as ValkeyRisk));
  return ['role=master', ...open.map(([, { field, wanted }]) => `${field}=${wanted}`)].join(' ');
}

/** `unmet` holds a `field=value` for each requirement that the server does not meet. */
export function unfitServerError(unmet: readonly string[]): SemelError {
  const problems = unmet.map((setting) => {
    const all = [...Object.entries(RISKS), ['restart', APPEND_FSYNC] as const];
    const found = all.find(([, { field }]) => setting.startsWith(`${field}=`));
    if (!found) return `With ${setting}, it is no primary: connect to the primary.`;
    const [risk, { harm, fix }] = found;
    return `With ${setting}, ${harm}: ${fix}, or add '${risk}' to acceptRisks.`;
  });
  return invalidUse(
    sentence`valkeyStore: this server could forget finished work, which would then run again. ${loggable(problems.join(' '))}`,
  );
}
