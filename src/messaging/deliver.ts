import { markSent, markUnsent } from '../core/delivery.js';
import type { OperationRecord } from '../core/record.js';
import { isWaiting, listOf, type Waiting } from '../core/turn.js';
import type { StoreClient } from '../store/client.js';
import { errorLabel } from '../telemetry/log.js';
import { GroupSender } from './fifo/group-sender.js';
import { type Deliverable, SEND_LIMIT_MS, send } from './send.js';

type OnSent = (id: string) => void;

/** The record with a send noted: as sent, or with `error` as due again. */
export function afterSend(
  storeClient: StoreClient,
  record: Deliverable,
  error: unknown,
): OperationRecord {
  return error
    ? markUnsent(record, errorLabel(error), storeClient.stamp())
    : markSent(record, record.delivery, storeClient.stamp());
}

/**
 * Sends the messages that were just stored. It never throws: the reconciler sends whatever is left.
 * Resolves to the first error, if anything failed. Without one, a message may still be waiting for
 * its turn in a FIFO group, so `onSent` is told the id of each that went out.
 */
export async function deliver(
  storeClient: StoreClient,
  written: readonly OperationRecord[],
  onSent?: OnSent,
): Promise<unknown> {
  const unordered: Deliverable[] = [];
  const groups = new Map<string, [Waiting, ...Waiting[]]>();
  for (const record of written) {
    if (isWaiting(record))
      groups.set(listOf(record), [...(groups.get(listOf(record)) ?? []), record]);
    else if (record.delivery) unordered.push(record as Deliverable);
  }
  const errors = await Promise.all([
    deliverUnordered(storeClient, unordered, onSent),
    ...[...groups.values()].map((group) => deliverGroup(storeClient, group, onSent)),
  ]);
  return errors.find(Boolean);
}

async function deliverUnordered(
  storeClient: StoreClient,
  records: readonly Deliverable[],
  onSent: OnSent | undefined,
): Promise<unknown> {
  if (records.length === 0) return undefined;
  const errors = await send(storeClient, records);
  const marks = records.map(async (record, index) => {
    const error = errors[index];
    if (error) report(storeClient, 'send-failed', record, error);
    else onSent?.(record.id);
    // A job's first send was counted when it was stored, so only a failure needs a write.
    if (!error && record.delivery.sends > 0) return;
    await storeClient
      .swap(record, afterSend(storeClient, record, error))
      .catch((failure: unknown) => report(storeClient, 'store-failed', record, failure));
  });
  await Promise.all(marks);
  return errors.find(Boolean);
}

async function deliverGroup(
  storeClient: StoreClient,
  records: readonly [Waiting, ...Waiting[]],
  onSent: OnSent | undefined,
): Promise<unknown> {
  let failure: unknown;
  const sender = new GroupSender(storeClient, records, {
    untilMs: storeClient.env.now() + storeClient.budgetMs(SEND_LIMIT_MS),
    onSend(record, _after, error) {
      failure ??= error;
      if (error) report(storeClient, 'send-failed', record, error);
      else onSent?.(record.id);
    },
  });
  await sender.sendJustStored().catch((error: unknown) => {
    failure ??= error;
    report(storeClient, 'store-failed', records[0], error);
  });
  return failure;
}

function report(
  storeClient: StoreClient,
  type: 'send-failed' | 'store-failed',
  { operation, id }: OperationRecord,
  error: unknown,
): void {
  storeClient.emit({ type, operation, operationId: id, error });
}
