import assert from 'node:assert/strict';
import type { Incident } from './incidents.js';
import { openShop } from './shop.js';

/** Whoever is still in review this long after the fault has ended needs a person. */
const AFTERMATH_SECONDS = 3 * 3600;
const PASS_SECONDS = 60;
const MAX_BACKOFF_SECONDS = 60;

export interface Outcome {
  /** Still in review at the end. */
  readonly needsPerson: boolean;
  readonly isCharged: boolean;
  /** From the end of the fault to the client's 201, or without a client to the completed record. */
  readonly seconds: number | undefined;
  /** The client's requests after the end of the fault. */
  readonly retries: number;
}

/** Plays one incident second by second. It throws if an effect is repeated or an order is lost. */
export async function measure(
  incident: Incident,
  orderCount: number,
  clientsRetry: boolean,
): Promise<Outcome[]> {
  const faultSeconds = incident.minutes * 60;
  let second = 0;
  let isFirstRequest = false;
  const isBroken = () => second < faultSeconds || isFirstRequest;
  const shop = openShop({
    call: (step, order, act) => (isBroken() ? incident.call(step, order, act) : act()),
    lookUp: () => assert.ok(!(incident.lookUpsFail && isBroken()), 'No answer'),
  });
  const clients = Array.from({ length: orderCount }, (_, order) => {
    const arrival = Math.floor((order * (faultSeconds || PASS_SECONDS)) / orderCount);
    const faultEnd = Math.max(arrival, faultSeconds);
    const doneAt = undefined as number | undefined;
    return { order, faultEnd, nextAt: arrival, requests: 0, retries: 0, doneAt };
  });

  async function send(client: (typeof clients)[number]): Promise<void> {
    isFirstRequest = client.requests === 0;
    if (!isBroken()) client.retries++;
    const crashAt = isFirstRequest ? incident.crashAt?.(client.order) : undefined;
    const { statusCode, headers } = await shop.post(client.order, crashAt);
    assert.ok(!isFirstRequest || statusCode !== 201, 'The fault did not hit');
    isFirstRequest = false;
    if (statusCode === 201) client.doneAt = second;
    const backoff = Math.min(2 ** client.requests++, MAX_BACKOFF_SECONDS);
    const goesOn = clientsRetry && statusCode !== 201;
    client.nextAt = goesOn ? second + Number(headers?.['Retry-After'] ?? backoff) : -1;
  }

  try {
    for (; second < faultSeconds + AFTERMATH_SECONDS; second++) {
      for (const client of clients) if (client.nextAt === second) await send(client);
      if (second % PASS_SECONDS === PASS_SECONDS - 1) {
        await shop.harness.reconcile();
        for (const client of clientsRetry ? [] : clients)
          if ((await shop.recordOf(client.order))?.state === 'completed') client.doneAt ??= second;
      }
      shop.harness.advance(1);
    }
    return await Promise.all(
      clients.map(async ({ order, faultEnd, doneAt, retries }) => {
        const needsPerson = (await shop.recordOf(order))?.state === 'manual_review';
        const [charges, parcels] = [shop.countOf('charge', order), shop.countOf('ship', order)];
        assert.ok(charges <= 1 && parcels <= 1, `Order ${order} had an effect twice`);
        assert.ok(needsPerson || charges === parcels, `Order ${order} was left half done`);
        const seconds = doneAt === undefined ? undefined : doneAt - faultEnd;
        return { needsPerson, isCharged: charges > 0, seconds, retries };
      }),
    );
  } finally {
    shop.harness.close();
  }
}
