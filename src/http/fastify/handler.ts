import type {
  IncomingHttpHeaders,
  IncomingMessage,
  OutgoingHttpHeaders,
  ServerResponse,
} from 'node:http';
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import { checkHandler } from '../../checks/options.js';
import { isFetchResponse } from '../../checks/returned.js';
import type { Attempt, NoInfer } from '../../operation/types.js';
import type { Store } from '../../store/port.js';
import type { ClaimedRequest } from '../claimed-request.js';
import { decodedUnlessAccepted } from '../compression.js';
import { withoutCookies } from '../cookies.js';
import { HttpGuard } from '../guard.js';
import { headersOfError } from '../http-error.js';
import type { LambdaArguments } from '../lambda/adapters.js';
import { nodeCall } from '../node/call.js';
import { HeldResponse } from '../node/held-response.js';
import { outgoing } from '../node/send.js';
import { releaseIfTooLate, WatchedRoute } from '../node/watched-route.js';
import type { HttpOptions } from '../options.js';
import { type HttpResponse, isReplay } from '../response.js';
import type { HttpOperation, ResultOrStatus } from '../types.js';

/** What Semel uses of any route's request and reply, whatever their type parameters. */
interface Request {
  readonly raw: IncomingMessage;
  readonly originalUrl: string;
  readonly headers: IncomingHttpHeaders;
  readonly body: unknown;
  /** From `@fastify/aws-lambda`. */
  readonly awsLambda?: LambdaArguments;
  attempt?: Attempt;
}

interface Reply {
  readonly raw: ServerResponse;
  readonly sent: boolean;
  readonly statusCode: number;
  code(status: number): unknown;
  header(name: string, value: unknown): unknown;
  getHeaders(): OutgoingHttpHeaders;
  send(payload?: unknown): unknown;
  then(fulfilled: () => void): void;
}

/**
 * Makes a Fastify handler safe to retry. It reads `request.attempt`, which GET, HEAD and OPTIONS
 * requests lack. The route's hooks and validation come before a replay.
 *
 * @example
 * app.post('/payouts', idempotentFastify(sendPayout, { scope: userOf }, async (request, reply) =>
 *   reply.code(201).send(await bank.pay(request.body, request.attempt.operationId)),
 * ));
 */
export function idempotentFastify<
  TResult,
  TSubject,
  TSteps,
  TRequest = FastifyRequest,
  TReply = FastifyReply,
  TStore = Store,
>(
  operation: HttpOperation<TResult, TSubject, TSteps, TStore>,
  options: HttpOptions<NoInfer<TRequest>, NoInfer<TSubject>>,
  handler: (
    this: FastifyInstance,
    request: TRequest & { attempt: Attempt<ResultOrStatus<TResult>, TSubject, TSteps, TStore> },
    reply: TReply,
  ) => unknown,
): (this: FastifyInstance, request: TRequest, reply: TReply) => Promise<never> {
  const guard = new HttpGuard('idempotentFastify', operation, options as HttpOptions<Request>);
  checkHandler('idempotentFastify', handler);
  return function (request, reply) {
    const callHandler = (): unknown => handler.call(this, request as never, reply);
    return serve(guard, request as Request, reply as Reply, callHandler) as Promise<never>;
  };
}

/** Resolving to the reply tells Fastify that the response is sent by other means. */
async function serve(
  guard: HttpGuard<Request>,
  request: Request,
  reply: Reply,
  callHandler: () => unknown,
): Promise<unknown> {
  const checked = await guard.check(
    nodeCall(request, request.raw, {
      target: request.originalUrl,
      fromAdapter: request.awsLambda,
      outerAttempt: request.attempt,
    }),
  );
  if (checked.kind === 'answered') {
    const { response } = checked;
    await (isReplay(response) ? replay(request, reply, response) : sendProblem(reply, response));
    return reply;
  }
  const released = checked.kind === 'claimed' && releaseIfTooLate(checked, reply.raw);
  if (released) return released.then(() => reply);
  if (checked.kind === 'claimed') request.attempt = checked.running.attempt;
  const returned =
    checked.kind === 'claimed' ? runHandler(checked, reply, callHandler) : callHandler();
  return returned === undefined ? reply : returned;
}

/**
 * The `onSend` hooks run, to set this request's headers. The body was stored after them, so it is
 * sent in place of whatever they make of it this time.
 */
async function replay(request: Request, reply: Reply, stored: unknown): Promise<void> {
  const plain = await decodedUnlessAccepted(stored, undefined);
  const answer = await decodedUnlessAccepted(stored, request.headers['accept-encoding']);
  // A timeout may have answered meanwhile.
  if (reply.raw.headersSent) return;
  const held = new HeldResponse(reply.raw, reply.getHeaders());
  setHead(reply, withoutCookies(plain));
  held.routeHasSet(reply.getHeaders());
  reply.send(outgoing(plain).body);
  const { cookies: fresh = [] } = (await held.ended) ?? {};
  const { cookies = [] } = answer as HttpResponse;
  // Of two cookies with one name, the later counts.
  held.send({ ...(answer as HttpResponse), cookies: [...new Set([...cookies, ...fresh])] });
}

function sendProblem(reply: Reply, response: unknown): void {
  setHead(reply, response);
  reply.send(Buffer.from(outgoing(response).body));
}

function setHead(reply: Reply, response: unknown): void {
  const { status, headers } = outgoing(response);
  reply.code(status);
  for (const [name, values] of headers) reply.header(name, values.length > 1 ? values : values[0]);
}

function runHandler(claimed: ClaimedRequest, reply: Reply, callHandler: () => unknown): unknown {
  const watcher = new WatchedRoute(claimed, reply.raw, reply.getHeaders());
  const failed = (error: unknown): void => {
    watcher.response.routeHasSet({ ...reply.getHeaders(), ...headersOfError(error) });
    watcher.failed(error, isFastifyHttpError(error));
  };
  watchReply(reply, watcher, failed);
  const rethrow = (error: unknown): never => {
    failed(error);
    throw error;
  };
  let returned: unknown;
  try {
    returned = claimed.running.call(callHandler);
  } catch (error) {
    rethrow(error);
  }
  if (typeof Object(returned).then !== 'function') return returned;
  const work = Promise.resolve(returned).then((payload) => {
    // Fastify sends no empty response to a client that has hung up, but its retry needs one.
    if (payload === undefined && reply.raw.destroyed && !watcher.response.hasStarted) reply.send();
    return payload;
  }, rethrow);
  watcher.waitFor(work);
  return work;
}

function watchReply(reply: Reply, watcher: WatchedRoute, failed: (error: unknown) => void): void {
  const { send } = reply;
  let sends = 0;
  function watchedSend(payload?: unknown): unknown {
    if (payload instanceof Error) failed(payload);
    // The error handler sends again, when a serializer or an `onSend` hook has thrown.
    else if (sends > 0 && !reply.sent && reply.statusCode >= 400) watcher.isOutOfSight = true;
    if (payload !== undefined) sends++;
    watcher.response.routeHasSet(headersOf(reply, payload));
    return send.call(reply, payload);
  }
  // `await reply` waits until the response has gone out, which it does only after the handler ends.
  const then: Reply['then'] = (fulfilled) => void watcher.response.ended.then(() => fulfilled());
  // Not assigned as literals, for the reason that `HeldResponse` gives.
  Object.assign(reply, { send: watchedSend, then });
}

function headersOf(reply: Reply, payload: unknown): OutgoingHttpHeaders {
  const ofPayload = isFetchResponse(payload) ? Object.fromEntries(payload.headers) : {};
  return { ...reply.getHeaders(), ...ofPayload };
}

/** As `createError` of `@fastify/error` makes it. */
function isFastifyHttpError(error: unknown): boolean {
  return Object(error).name === 'FastifyError' && Object(error).statusCode < 500;
}
