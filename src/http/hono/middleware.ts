import { invalidUse, isSemelError } from '../../core/errors.js';
import type {
  AnyOperation,
  InvocationContext,
  NoInfer,
  SubjectOption,
} from '../../operation/types.js';
import type { Store } from '../../store/port.js';
import { ChainGuard, type Guard } from '../chain-guard.js';
import { asHttpApiEvent } from '../fetch/as-event.js';
import { readRequestBody } from '../fetch/bodies.js';
import { fetchCall } from '../fetch/call.js';
import { RunningRequests } from '../fetch/running-requests.js';
import { responseTo } from '../fetch/serve.js';
import { type Checked, isSafeMethod } from '../guard.js';
import { lambdaArgumentsOf } from '../lambda/adapters.js';
import { lambdaCall } from '../lambda/call.js';
import type { HttpEvent } from '../lambda/events.js';
import { type HttpOptions, REQUEST_RULES, type RequestOptions } from '../options.js';
import { problemFor } from '../problem.js';
import { inheritTraits } from '../scope.js';
import type { HttpOperation } from '../types.js';
import { chainOf, type HonoContext } from './context.js';
import { withEarlier } from './headers.js';
import { runRest } from './route.js';

export type { HonoContext };

/** What Hono's Lambda adapter binds. Its streaming form has `context` for `lambdaContext`. */
interface Bindings {
  readonly event?: unknown;
  readonly lambdaContext?: InvocationContext;
  readonly context?: unknown;
}

type Reader<TEvent, TContext, T> = (event: TEvent, c: TContext) => T | Promise<T>;

/** As `HttpOptions`, but each function gets Hono's context after the event. */
type HonoOptions<TEvent, TContext, TSubject> = Omit<
  HttpOptions<TEvent>,
  keyof RequestOptions<TEvent>
> & {
  readonly scope: 'caller' | 'public' | Reader<TEvent, TContext, string | undefined>;
  readonly key?: string | Reader<TEvent, TContext, string | undefined>;
  readonly fingerprint?: Reader<TEvent, TContext, unknown>;
} & SubjectOption<TSubject, Reader<TEvent, TContext, TSubject>>;

/** The arguments of the option functions. Outside Lambda the event is made only if one is called. */
interface Source {
  event(): unknown;
  readonly c: HonoContext;
}

/**
 * Hono middleware that makes a route safe to retry. The route reads `c.get('attempt')`.
 *
 * @example
 * app.post('/payouts', idempotentHono(sendPayout, { scope: 'caller' }), (c) =>
 *   c.json({ id: c.get('attempt').operationId }, 201),
 * );
 */
export function idempotentHono<
  TResult,
  TSubject,
  TSteps,
  TEvent = HttpEvent,
  TStore = Store,
  TContext = HonoContext,
>(
  operation: HttpOperation<TResult, TSubject, TSteps, TStore>,
  options: HonoOptions<TEvent, TContext, NoInfer<TSubject>>,
): (c: HonoContext, next: () => Promise<void>) => Promise<void> {
  const guard = new ChainGuard('idempotentHono', operation, takingSource(options));
  const running = new RunningRequests();
  return async function guardRoute(c, next) {
    if (isSafeMethod(c.req.raw.method)) return next();
    // A guard around the whole app has an attempt too.
    const around = running.outerAttemptOf(c.req.raw);
    if (around) c.set('attempt' as never, around as never);
    const checked = await check(guard.along(chainOf(c, guardRoute)), operation, c);
    if (checked.kind === 'unguarded') return next();
    const response = await (checked.kind === 'claimed'
      ? new Promise<Response>((send, reject) => {
          running.during(c.req.raw, () => runRest(checked, c, next, send)).then(send, reject);
        })
      : answerInstead(c, checked.response));
    // Or else Hono would merge the two responses, and make a stream of the body.
    c.res = undefined;
    c.res = response;
  };
}

function takingSource(options: unknown): HttpOptions<Source> {
  if (typeof options !== 'object' || options === null) return options as never;
  const entries = Object.entries(options).map(([name, option]) => {
    if (typeof option !== 'function' || !(name in REQUEST_RULES)) return [name, option];
    const standIn = ({ event, c }: Source): unknown => option(event(), c);
    inheritTraits(standIn, option);
    return [name, standIn];
  });
  return Object.fromEntries(entries);
}

async function check(
  guard: Guard<Source>,
  operation: AnyOperation,
  c: HonoContext,
): Promise<Checked> {
  const bindings: Bindings = Object(c.env);
  const { raw } = c.req;
  const outerAttempt = c.get('attempt' as never);
  const lambda = bindings.event
    ? { event: bindings.event, context: bindings.lambdaContext }
    : lambdaArgumentsOf((name) => raw.headers.get(name));
  if (lambda) {
    // The event is read and not the `Request`, since stored fingerprints were made from it.
    const call = lambdaCall(lambda.event, lambda.context);
    if (new URL(raw.url).pathname !== call.request.path)
      admitOneInnerRequest(bindings.event ? bindings : lambda, operation, c);
    return guard.check({
      ...call,
      event: { event: () => lambda.event, c },
      isInFramework: true,
      isStreamed: Boolean(bindings.event) && bindings.context !== undefined,
      outerAttempt: outerAttempt ?? call.outerAttempt,
    });
  }
  let bytes: Buffer;
  try {
    bytes = await bodyOf(c);
  } catch (error) {
    // Hono's error handler logs it.
    if (isSemelError(error, 'SEMEL_INVALID_USE')) throw error;
    return { kind: 'answered', response: problemFor(error) };
  }
  let event: object | undefined;
  const source = { event: () => (event ??= asHttpApiEvent(raw, bytes)), c };
  return guard.check(fetchCall(source, raw, { readBody: () => bytes, outerAttempt }));
}

/** By invocation: for each operation, the request that the app has sent to itself. */
const innerRequests = new WeakMap<object, Map<AnyOperation, HonoContext>>();

/** They all have the event's key and content, so a second one would get the first one's response. */
function admitOneInnerRequest(invocation: object, operation: AnyOperation, c: HonoContext): void {
  const admitted = innerRequests.get(invocation) ?? new Map<AnyOperation, HonoContext>();
  if ((admitted.get(operation) ?? c) !== c)
    throw invalidUse(
      'idempotentHono got two requests from one Lambda event, which has one key. Call app.request without c.env or the headers of the outer request, or use operation.run for each.',
    );
  innerRequests.set(invocation, admitted.set(operation, c));
}

async function bodyOf({ req }: HonoContext): Promise<Buffer> {
  const { raw } = req;
  // Hono keeps what a validator has read through `c.req`.
  if (raw.bodyUsed) return req.arrayBuffer().then((kept) => Buffer.from(kept), refuseUsedBody);
  const hasAdditions = raw.constructor !== Request || Object.keys(raw).length > 0;
  if (hasAdditions) return readRequestBody(raw.clone());
  // A clone is slow, so a new request takes the place of the used one, as under Hono's `bodyLimit`.
  const bytes = await readRequestBody(raw);
  const { url, method, headers, signal } = raw;
  // Without a body, nothing was used.
  if (req.raw.bodyUsed) req.raw = new Request(url, { method, headers, signal, body: bytes });
  return bytes;
}

function refuseUsedBody(): never {
  throw invalidUse(
    'The body was read before idempotentHono could compare it. Read it there through c.req, and not c.req.raw.',
  );
}

/** A replay or a problem, with the headers that earlier middleware has set for this request. */
async function answerInstead(c: HonoContext, answer: unknown): Promise<Response> {
  const response = await responseTo(c.req.raw, answer);
  return withEarlier(response, c.res.headers, c.res.headers.getSetCookie());
}
