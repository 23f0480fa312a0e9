import { randomUUID } from '../../../core/builtins.js';
import { signedApi } from '../../../messaging/aws/signed/api.js';
import type { Service, SettingsOf } from '../../../messaging/aws/signed/settings.js';
import type { Transport } from '../transport.js';

const DYNAMODB: Service = {
  id: 'DynamoDB',
  name: 'dynamodb',
  targetPrefix: 'DynamoDB_20120810',
  jsonVersion: '1.0',
};

/** DynamoDB's JSON has the shapes of the SDK's types, except that bytes are base64. */
export function liteTransport(settingsOf: SettingsOf): Transport {
  const api = signedApi(DYNAMODB, settingsOf);
  return async (action, input, signal) => {
    // With a token, DynamoDB applies a transaction once, however often it is sent.
    const whole =
      action === 'TransactWriteItems' ? { ...input, ClientRequestToken: randomUUID() } : input;
    try {
      return decodeBytes(await api(action, withBase64(whole) as object, signal));
    } catch (error) {
      // A failed condition carries the stored item.
      const { Item, CancellationReasons } = Object(error);
      decodeBytes([Item, CancellationReasons]);
      throw error;
    }
  };
}

/** Copies only what holds bytes. Most requests hold none. */
function withBase64(value: unknown): unknown {
  if (typeof value !== 'object' || value === null) return value;
  if (ArrayBuffer.isView(value))
    return Buffer.from(value.buffer, value.byteOffset, value.byteLength).toString('base64');
  if (value instanceof ArrayBuffer) return Buffer.from(value).toString('base64');
  if (Array.isArray(value)) return value.map(withBase64);
  let copy: Record<string, unknown> | undefined;
  for (const name of Object.keys(value)) {
    const member = (value as Record<string, unknown>)[name];
    const encoded = withBase64(member);
    if (encoded === member) continue;
    copy ??= { ...value };
    copy[name] = encoded;
  }
  return copy ?? value;
}

/** Works in place. An attribute that is itself called `B` or `BS` holds neither text nor a list. */
function decodeBytes<T>(value: T): T {
  if (typeof value !== 'object' || value === null) return value;
  const typed = value as { B?: unknown; BS?: unknown };
  if (typeof typed.B === 'string') typed.B = bytesOf(typed.B);
  else if (Array.isArray(typed.BS)) typed.BS = typed.BS.map(bytesOf);
  else for (const member of Object.values(value)) decodeBytes(member);
  return value;
}

/** A plain `Uint8Array`, as from the SDK. */
function bytesOf(base64: string): Uint8Array {
  const { buffer, byteOffset, byteLength } = Buffer.from(base64, 'base64');
  return new Uint8Array(buffer, byteOffset, byteLength);
}
