import { createHash, randomBytes, timingSafeEqual } from 'node:crypto';
import type { APIGatewayProxyEventV2 } from 'aws-lambda';
import { isName, isPositiveInteger, jsonResponse, requestFields } from '../service/fields.js';
import type { LedgerEntry } from '../service/provider-client.js';
import type { CustomerBook } from './customers.js';
import type { Ledger } from './ledger.js';

/** Larger charges are declined, which gives callers a refusal to try. */
export const cardLimitCents = 100_000;

/** Larger charges are accepted at first, and decided on a moment later. */
const instantLimitCents = 50_000;
const DECISION_MS = 1000;

const asOfNow = (entry: LedgerEntry): LedgerEntry =>
  Date.now() < (entry.decidedAtMs ?? 0) ? { ...entry, isPending: true } : entry;

const digest = (text: string) => createHash('sha256').update(text).digest();

/** A stand-in payment provider. It does not deduplicate: each accepted POST moves money again. */
export function providerApi(ledger: Ledger, customers: CustomerBook, token: string) {
  async function record(kind: LedgerEntry['kind'], fields: Record<string, unknown>) {
    const { reference, amountCents, chargeReference, orderId } = fields;
    if (!isName(reference) || !isPositiveInteger(amountCents)) {
      return jsonResponse(400, { error: 'reference and amountCents are required' });
    }
    if (kind === 'charge' && amountCents > cardLimitCents) {
      return jsonResponse(402, { error: 'card declined' });
    }
    if (kind === 'refund') {
      const entries = isName(chargeReference) ? await ledger.find(chargeReference) : [];
      if (!entries.some((entry) => entry.kind === 'charge' && entry.amountCents >= amountCents)) {
        return jsonResponse(422, { error: 'no charge covers this refund' });
      }
    }
    const entry = {
      id: `${kind}-${randomBytes(6).toString('hex')}`,
      kind,
      reference,
      amountCents,
      ...(isName(orderId) && { orderId }),
      ...(kind === 'charge' &&
        amountCents > instantLimitCents && { decidedAtMs: Date.now() + DECISION_MS }),
    };
    await ledger.append(entry);
    return jsonResponse(201, asOfNow(entry));
  }

  async function putCustomer({ customerId, version, plan, reference }: Record<string, unknown>) {
    if (!isName(customerId) || !isPositiveInteger(version) || !isName(plan)) {
      return jsonResponse(400, { error: 'customerId, version and plan are required' });
    }
    const customer = { customerId, version, plan, ...(isName(reference) && { reference }) };
    if (await customers.put(customer)) return jsonResponse(200, customer);
    return jsonResponse(409, { error: 'a later version is stored' });
  }

  return async (event: APIGatewayProxyEventV2) => {
    if (!timingSafeEqual(digest(event.headers.authorization ?? ''), digest(`Bearer ${token}`))) {
      return jsonResponse(401, { error: 'wrong token' });
    }
    const route = `${event.requestContext.http.method} ${event.rawPath}`;
    const { reference, customerId } = event.queryStringParameters ?? {};
    if (route === 'POST /charges') return record('charge', requestFields(event));
    if (route === 'POST /refunds') return record('refund', requestFields(event));
    if (route === 'GET /entries' && reference)
      return jsonResponse(200, (await ledger.find(reference)).map(asOfNow));
    if (route === 'POST /customers') return putCustomer(requestFields(event));
    if (route === 'GET /customers' && customerId)
      return jsonResponse(200, (await customers.get(customerId)) ?? null);
    return jsonResponse(404, { error: 'no such route' });
  };
}
