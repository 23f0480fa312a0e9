import { anObject, checkOptions, type Rule } from '../../checks/options.js';
import { invalidUse, isSemelError } from '../../core/errors.js';
import type { Lane, OperationRecord } from '../../core/record.js';
import { awsSender } from '../../messaging/aws/sender.js';
import type { Sender } from '../../messaging/port.js';
import { checkFormat, FORMAT, recordFromText, recordToText } from '../../store/codec.js';
import type {
  Diagnosis,
  DuePage,
  DueQuery,
  ReadOptions,
  ScanPage,
  ScanQuery,
  Store,
  WriteOptions,
  WriteResult,
} from '../../store/port.js';
import { clientId } from '../client-id.js';
import { joinPayload, splitPayload } from '../large-payload.js';
import { aValkeyClient, evaluate, readAppendFsync, type ValkeyClient } from './client.js';
import {
  APPEND_FSYNC,
  RISKS,
  requirementsFor,
  unfitServerError,
  type ValkeyRisk,
} from './risks.js';
import { SCRIPT } from './script.js';

export interface ValkeyStoreOptions {
  readonly client: ValkeyClient;
  /** Starts every key, and names the store in logs and metrics. Default: `semel`. */
  readonly name?: string | undefined;
  /** The ways of forgetting a key that you can live with. Default: none. */
  readonly acceptRisks?: readonly ValkeyRisk[] | undefined;
  /** Sends outbox messages and jobs. Default: `awsSender()`. */
  readonly sender?: Sender | undefined;
}

/** It takes no writes of the user's, and has no transactions. */
export type ValkeyStore = Store<never, never>;

const RULES: Record<keyof ValkeyStoreOptions, Rule> = {
  client: aValkeyClient,
  name: {
    expected: 'up to 100 letters, digits and the characters _ . : -',
    accepts: (value) => typeof value === 'string' && /^[\w.:-]{1,100}$/.test(value),
  },
  acceptRisks: {
    expected: `an array of any of ${Object.keys(RISKS).join(', ')}`,
    accepts: (value) => Array.isArray(value) && value.every((risk) => Object.hasOwn(RISKS, risk)),
  },
  sender: anObject,
};

/** Settings change, and another server may take over, so the check is repeated this often. */
const RECHECK_MS = 60_000;

type Reply = readonly [kind: string, ...values: string[]];

/**
 * Keeps records in Valkey or Redis. It refuses a server that could forget them.
 *
 * @example
 * const store = valkeyStore({ client: new Valkey(process.env.VALKEY_URL) });
 */
export function valkeyStore(options: ValkeyStoreOptions): ValkeyStore {
  checkOptions('valkeyStore', options, RULES);
  const { client, name = 'semel', acceptRisks = [], sender = awsSender() } = options;
  const requirements = requirementsFor(acceptRisks);
  // The braces put every key in one slot of a cluster, so that one script may change several.
  const prefix = `{${name}}:`;
  let checkedUntilMs = 0;

  async function call(
    action: string,
    ids: string[],
    values: string[],
    mayRefuse = true,
  ): Promise<Reply> {
    const nowMs = Date.now();
    const checks = mayRefuse && nowMs >= checkedUntilMs;
    const keys = ['due', ...ids].map((id) => prefix + id);
    if (checks && !acceptRisks.includes('restart')) await checkAppendFsync();
    const given = [action, checks ? requirements : '', ...values];
    const reply = (await evaluate(client, SCRIPT, keys, given)) as Reply;
    if (reply[0] === 'unfit') throw unfitServerError(reply.slice(1));
    if (checks) checkedUntilMs = nowMs + RECHECK_MS;
    return reply;
  }

  async function checkAppendFsync(): Promise<void> {
    const key = `${prefix}due`;
    const found = await readAppendFsync(client, key);
    if (found === APPEND_FSYNC.wanted) return;
    // One error names all that is wrong.
    const [, ...unmet] = (await evaluate(client, SCRIPT, [key], ['check', requirements])) as Reply;
    throw unfitServerError([...unmet, `${APPEND_FSYNC.field}=${found}`]);
  }

  async function write(
    previous: OperationRecord | undefined,
    next: OperationRecord,
    { attachments }: WriteOptions<never> = {},
  ): Promise<WriteResult> {
    if (attachments) checkCommit(attachments);
    const attached = attachments?.records ?? [];
    const ids = [next, ...attached].map(({ id }) => id);
    const fields = [...fieldsOf(next, previous), ...attached.flatMap((record) => fieldsOf(record))];
    // Work starts after a create or a read. To refuse a later write would only lose its result.
    const mayRefuse = previous === undefined;
    const reply = await call('write', ids, [previous?.revision ?? '', ...fields], mayRefuse);
    return reply[0] === 'written'
      ? { kind: 'written' }
      : { kind: 'conflict', current: recordIn(next.id, reply) };
  }

  async function due({ lane, untilMs, limit, cursor }: DueQuery): Promise<DuePage> {
    // In the index's order, `;` comes right after the `:` that ends each part.
    const range = [`(${cursor ?? `${lane}:`}`, `(${dueKey(lane, Math.floor(untilMs))};`];
    const [, entries] = (await call('due', [], [...range, String(limit)])) as unknown as string[][];
    const rows = (entries ?? []).map((entry) => {
      const [, atMs, ...id] = entry.split(':');
      return { id: id.join(':'), atMs: Number(atMs) };
    });
    return { rows, cursor: rows.length === limit ? entries?.at(-1) : undefined };
  }

  async function get(
    id: string,
    { withoutPayload }: ReadOptions = {},
  ): Promise<OperationRecord | undefined> {
    return recordIn(id, await call('get', [id], withoutPayload ? ['without payload'] : []));
  }

  async function scan({ limit, cursor = '0' }: ScanQuery): Promise<ScanPage> {
    const [, next, ...ids] = await call('scan', [], [cursor, String(limit)]);
    const unreadableIds: string[] = [];
    const reads = ids.map((id) =>
      get(id).catch((error: unknown) => {
        if (!isSemelError(error, 'SEMEL_UNREADABLE_RECORD')) throw error;
        unreadableIds.push(id);
      }),
    );
    const records = (await Promise.all(reads)).filter((record) => record !== undefined);
    return { records, unreadableIds, cursor: next === '0' ? undefined : next };
  }

  async function diagnose(): Promise<Diagnosis[]> {
    checkedUntilMs = 0;
    try {
      await call('check', [], []);
    } catch (error) {
      if (!isSemelError(error)) throw error;
      return [{ check: 'Server', status: 'fail', text: error.message }];
    }
    return acceptRisks.length === 0
      ? [
          {
            check: 'Server',
            status: 'ok',
            text: 'It neither evicts keys nor loses them on restart.',
          },
        ]
      : [{ check: 'Server', status: 'warn', text: `Accepted risks: ${acceptRisks.join(', ')}.` }];
  }

  return {
    name,
    address: `${clientId(client)}/${name}`,
    sender,
    create: (record, writeOptions) => write(undefined, record, writeOptions),
    replace: write,
    get,
    due,
    scan,
    checkCommit,
    diagnose,
    close: async () => void (await client.quit()),
  };
}

function checkCommit({ writes }: { readonly writes: readonly unknown[] }): void {
  if (writes.length === 0) return;
  throw invalidUse(
    'attempt.commit: valkeyStore cannot make your writes together with the record. Make them in a step, or use a DynamoDB or SQL store.',
  );
}

/** In the order in which the script reads them. */
function fieldsOf(record: OperationRecord, previous?: OperationRecord): string[] {
  const { id, revision, due, expiresAtMs } = record;
  const { rest, payloadJson } = splitPayload(previous, record);
  return [
    revision,
    String(FORMAT),
    recordToText(rest),
    due ? `${dueKey(due.lane, Math.ceil(due.atMs))}:${id}` : '',
    expiresAtMs === undefined ? '' : String(Math.ceil(expiresAtMs)),
    // An attached record has no `previous`, and must not inherit the payload of one that it overwrites.
    previous && payloadJson === undefined ? 'keep' : (payloadJson ?? ''),
  ];
}

/** The index is sorted as text, so that a page can resume among records that share one time. */
function dueKey(lane: Lane, atMs: number): string {
  return `${lane}:${String(Math.min(atMs, Number.MAX_SAFE_INTEGER)).padStart(16, '0')}`;
}

function recordIn(
  id: string,
  [kind, format, body = '', payload]: Reply,
): OperationRecord | undefined {
  if (kind === 'absent') return undefined;
  checkFormat(id, Number(format));
  return joinPayload(recordFromText(id, body), payload);
}
