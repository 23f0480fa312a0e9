import { promisify } from '../core/builtins.js';
import { storedBody } from './bodies.js';
import { describesBytes, hasStatus, headerLists, withoutHeaders } from './response.js';

const DECODERS = { gzip: 'gunzip', deflate: 'inflate', br: 'brotliDecompress' } as const;

/** Compression inside the guard is stored with the response, and a retry may not accept it. */
export async function decodedUnlessAccepted(
  answer: unknown,
  acceptEncoding: string | null | undefined,
): Promise<unknown> {
  if (!hasStatus(answer)) return answer;
  const header = headerLists(answer).find(([name]) => /^content-encoding$/i.test(name));
  const encoding = String(header?.[1]);
  if (!Object.hasOwn(DECODERS, encoding) || acceptEncoding?.includes(encoding)) return answer;
  const zlib = await import('node:zlib');
  const decode = promisify(zlib[DECODERS[encoding as keyof typeof DECODERS]]);
  const bytes = Buffer.from(String(answer.body), answer.isBase64Encoded ? 'base64' : 'utf8');
  return decode(bytes).then(
    (decoded) => ({ ...withoutHeaders(answer, describesBytes), ...storedBody(decoded) }),
    // The first caller got these bytes too.
    () => answer,
  );
}
