// The `Request` and `Response` of @hono/node-server are light stand-ins. To clone one, or to ask for
// its `body`, builds the real thing with its web streams, which costs as much as the rest of the
// guard. These functions get at a body without that. For any other object they give `undefined`.
import type { IncomingMessage } from 'node:http';
import { joined } from '../chunks.js';

/** The server reads a body from `rawBody`, if it finds one there. */
type Message = IncomingMessage & { rawBody?: Buffer };

/** Reads the whole body, and leaves it for the route to read as well. */
export function peekAtLightRequest(request: Request): Promise<Buffer> | undefined {
  const message = hiddenMember(request, 'incomingKey') as Message | undefined;
  if (!message || !isUntouched(message) || hiddenMember(request, 'requestCache')) return undefined;
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    message.on('data', (chunk) => chunks.push(chunk)).on('close', reject);
    message.on('end', () => {
      message.rawBody = joined(chunks.splice(0));
      resolve(message.rawBody);
    });
  });
}

/** The body of a response that was made from text, and has not been read. */
export function textOfLightResponse(response: Response): string | undefined {
  const parts = hiddenMember(response, 'cache');
  const [status, body] = Array.isArray(parts) ? parts : [];
  if (status !== response.status || typeof body !== 'string') return undefined;
  // Text without a type gets one only from the real `Response`.
  return response.headers.has('content-type') ? body : undefined;
}

/** HTTP/2 is left out, since there a body that broke off can end as a whole one does. */
function isUntouched(message: Message): boolean {
  return (
    message.httpVersionMajor === 1 &&
    message.readable &&
    !message.readableDidRead &&
    message.readableFlowing === null &&
    message.readableEncoding === null &&
    !('rawBody' in message)
  );
}

function hiddenMember(owner: object, description: string): unknown {
  const key = Object.getOwnPropertySymbols(owner).find((each) => each.description === description);
  return key && Reflect.get(owner, key);
}
