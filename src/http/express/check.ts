import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Guard } from '../chain-guard.js';
import type { Checked } from '../guard.js';
import type { LambdaArguments } from '../lambda/adapters.js';
import { nodeCall } from '../node/call.js';
import { releaseIfTooLate } from '../node/watched-route.js';
import { unavailable } from '../problem.js';

/** What Express and its Lambda adapters add to Node's request. */
export interface Request extends IncomingMessage {
  readonly originalUrl: string;
  readonly body?: unknown;
  /** From `serverless-http`. */
  readonly apiGateway?: LambdaArguments;
}

export interface Response extends ServerResponse {
  readonly locals: Record<string, unknown>;
}

/** Asks the guard. If the route is to run, this leaves its attempt in `response.locals`. */
export async function checkExpress(
  guard: Guard<Request>,
  request: Request,
  response: Response,
): Promise<Checked> {
  const wasReadable = request.readable;
  const checked = await guard.check(
    nodeCall(request, request, {
      target: request.originalUrl,
      fromAdapter: request.apiGateway,
      outerAttempt: response.locals.attempt,
    }),
  );
  // @codegenie/serverless-express clears this at the first `await`, and later parsers then skip.
  if (wasReadable && !request.readable) request.readable = true;
  if (checked.kind !== 'claimed') return checked;
  const released = releaseIfTooLate(checked, response);
  if (released) return released.then(() => ({ kind: 'answered', response: unavailable() }));
  response.locals.attempt = checked.running.attempt;
  return checked;
}
