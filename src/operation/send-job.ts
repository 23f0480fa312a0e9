// A job counts as accepted only once a message was sent, or while a reconciler runs to send one.
import { mayBeUnsent } from '../core/delivery.js';
import { SemelError } from '../core/errors.js';
import { HEARTBEAT_ID, isReconcilerAlive } from '../core/heartbeat.js';
import type { OperationRecord } from '../core/record.js';
import { loggable, sentence } from '../core/sentence.js';
import { isUnsent } from '../core/turn.js';
import { deliver } from '../messaging/deliver.js';
import { sleep } from '../runtime/environment.js';
import type { StoreClient } from '../store/client.js';

/** The waits for another request that is sending the job's FIFO group, unless it has died. */
const WAITS_MS = [0, 50, 100, 200, 400, 800];

/** Sends the job's message, or throws `SEMEL_NOT_QUEUED` if only a retry ever would. */
export async function sendJob(storeClient: StoreClient, record: OperationRecord): Promise<void> {
  const sent = new Set<string>();
  const cause = await deliver(storeClient, [record], (id) => sent.add(id));
  if (sent.has(record.id) || (await hasReconciler(storeClient))) return;
  if (!cause && (await isSentByAnother(storeClient, record.id))) return;
  throw new SemelError(
    'SEMEL_NOT_QUEUED',
    sentence`Job ${loggable(record.id)} is recorded, but could not be sent, and no reconciler has run lately. Retry with the same key.`,
    { cause },
  );
}

/** The first request may have died before its send. A second message does no harm. */
export async function sendForDuplicate(
  storeClient: StoreClient,
  record: OperationRecord | undefined,
): Promise<void> {
  if (!mayBeUnsent(record)) return;
  // The send that was counted in advance is this one, and is noted so that no other duplicate sends.
  const uncounted = { ...record, delivery: { ...record.delivery, sends: 0 } };
  if (isUnsent(record, storeClient.env.now()) || !(await hasReconciler(storeClient)))
    await sendJob(storeClient, uncounted);
}

async function hasReconciler(storeClient: StoreClient): Promise<boolean> {
  const heartbeat = await storeClient.get(HEARTBEAT_ID).catch(() => undefined);
  return isReconcilerAlive(heartbeat, storeClient.env.now());
}

async function isSentByAnother(storeClient: StoreClient, id: string): Promise<boolean> {
  for (const waitMs of WAITS_MS) {
    if (storeClient.budgetMs(waitMs) < waitMs) break;
    await sleep(storeClient.env, waitMs);
    const record = await storeClient.get(id, { withoutPayload: true }).catch(() => undefined);
    if (record && !mayBeUnsent(record)) return true;
  }
  return false;
}
