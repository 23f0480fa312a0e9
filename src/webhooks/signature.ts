import { createHmac, timingSafeEqual } from '../core/builtins.js';
import type { WebhookDelivery } from './preset.js';

/** The tolerance of Stripe's and Slack's own libraries. */
const TOLERANCE_MS = 300_000;

/** Whether any of the signatures is the HMAC-SHA256 of the prefix followed by the body. */
export function isSigned(
  { body }: WebhookDelivery,
  secret: string,
  prefix: string,
  signatures: readonly Buffer[],
): boolean {
  const expected = createHmac('sha256', secret).update(prefix).update(body).digest();
  return signatures.some(
    (signature) => signature.length === expected.length && timingSafeEqual(signature, expected),
  );
}

export function isRecent({ receivedAtMs }: WebhookDelivery, unixSeconds = ''): boolean {
  return Math.abs(receivedAtMs - Number(unixSeconds) * 1000) <= TOLERANCE_MS;
}
