import { handle } from '@hono/aws-lambda';
import { Hono } from 'hono';
import { setCookie } from 'hono/cookie';
import { cors } from 'hono/cors';
import { HTTPException } from 'hono/http-exception';
import { FinalError, RetryableError } from 'semel';
import { idempotentHono } from 'semel/http';
import { expect, it, vi } from 'vitest';
import { albEvent, latticeEvent, restEvent } from '../../src/testing/http-events.js';
import { post, problemOf, setUp } from './support.js';

function serve(route, scope = 'public') {
  const parts = setUp();
  const work = vi.fn(route);
  const app = new Hono()
    .use(cors())
    .use((c, next) => {
      c.header('x-early', '1');
      return next();
    })
    .post('/', idempotentHono(parts.operation, { scope }), work)
    .post('/search', (c) => c.text('found'))
    .onError((error, c) => error.getResponse?.() ?? c.text('Sorry', 400));
  return {
    ...parts,
    app,
    work,
    send: (event = post()) => parts.harness.invoke(handle(app), event),
  };
}

const throwing = (error) => () => Promise.reject(error);
const host = { host: 'api.example' };

it.each([
  ['an HTTP API', post],
  ['a REST API', restEvent],
  ['a load balancer', (sketch) => albEvent(sketch, { multiValue: true })],
  ['Lattice', latticeEvent],
])('a route behind %s replays its bytes and cookies', async (_, eventOf) => {
  const { send, work } = serve(
    async (c) => {
      setCookie(c, 'a', String((await c.req.json()).amount));
      setCookie(c, 'b', String(c.get('attempt').number));
      return c.body(Uint8Array.of(0, 255), 201, { 'Content-Type': 'image/png' });
    },
    () => 'ann',
  );
  const event = () => eventOf({ key: 'k', body: { amount: 5 }, headers: host });
  const first = await send(event());
  const replay = await send(event());
  const headers = replay.multiValueHeaders?.['idempotent-replayed']
    ? replay.multiValueHeaders
    : replay.headers;
  expect(String(headers['idempotent-replayed'])).toBe('true');
  delete headers['idempotent-replayed'];
  expect(replay).toEqual(first);
  expect(first).toMatchObject({ statusCode: 201, body: 'AP8=', isBase64Encoded: true });
  expect(JSON.stringify(first)).toContain('["a=5; Path=/","b=1; Path=/"]');
  expect(work).toHaveBeenCalledOnce();
});

it('a refusal has the headers of earlier middleware, and other routes need no key', async () => {
  const { send } = serve((c) => c.text('ok'));
  const refusal = await send(post({ key: undefined }));
  expect(problemOf(refusal)).toBe('400 key-missing');
  expect(refusal.headers).toMatchObject({
    'access-control-allow-origin': '*',
    'content-type': 'application/problem+json',
    'x-early': '1',
  });
  expect((await send(post({ key: undefined, path: '/search' }))).body).toBe('found');
});

it.each([
  ['answers 204', (c) => c.body(null, 204), 204, 'completed', 204],
  ['answers 500', (c) => c.text('x', 500), 500, 'awaiting_confirmation', 409],
  ['throws a 404', throwing(new HTTPException(404)), 404, 'failed', 404],
  ['throws a 401', throwing(new HTTPException(401)), 401, 'failed', 401],
  [
    'throws an error that is rendered as 400',
    throwing(new Error('x')),
    400,
    'awaiting_confirmation',
    409,
  ],
  ['throws RetryableError', throwing(new RetryableError()), 503, 'retryable', 503],
  [
    'throws FinalError',
    throwing(new FinalError('x', { result: { statusCode: 402 } })),
    402,
    'failed',
    402,
  ],
])(
  'a route that %s settles as it would under any adapter',
  async (_, route, status, state, retry) => {
    const { send, stateOf } = serve(route);
    expect([(await send()).statusCode, await stateOf(), (await send()).statusCode]).toEqual([
      status,
      state,
      retry,
    ]);
  },
);

it('a streaming adapter runs nothing', async () => {
  const { app, work, harness } = serve((c) => c.text('ok'));
  app.onError((error, c) => c.text(error.message, 500));
  const response = await app.request(
    '/',
    { method: 'POST' },
    { event: post(), context: harness.context() },
  );
  expect(await response.text()).toMatch(/streamed/);
  expect(work).not.toHaveBeenCalled();
});

it('replays a key that 0.1.0 stored on Lambda', async () => {
  const { app, send, store, operation } = serve((c) => c.text('ok'));
  app.post('*', idempotentHono(operation, { scope: 'public' }), (c) => c.text('second'));
  // What that release wrote for this request, apart from its times and its first history entry.
  await store.create({
    id: 'eb156a6ee6b9891b542bf38bbb355dcb',
    scopeDigest: 'f0d65b284ac7caf545796a2e94da1ed0',
    fingerprint: 'asK3WrZxnBI7PGyBv-ec1aATfR0ywemxjX9O-fldNWo',
    ...{ operation: 'order', state: 'completed', revision: '0ea0ad2743ac8f9dfba9', attempts: 1 },
    ...{
      owner: 'f0ce8a04638b2a515df1',
      safeUntilMs: 0,
      history: [
        {
          revision: '0ea0ad2743ac8f9dfba9',
          atMs: 0,
          by: 'request:r',
          state: 'completed',
          event: 'completed',
        },
      ],
      createdAtMs: 0,
      expiresAtMs: 9e12,
    },
    terms: {
      retentionMs: 2592000000,
      verifyAfterMs: 60000,
      escalateAfterMs: 3600000,
      maxAttempts: 5,
    },
    outcome: {
      resultJson:
        '{"statusCode":201,"headers":{"content-type":"text/plain; charset=UTF-8"},"cookies":[],"body":"first","isBase64Encoded":false}',
    },
  });
  const event = post({ path: '/caf%c3%a9', query: { b: 'x y', a: '1' }, headers: host });
  expect(await send(event)).toMatchObject({ statusCode: 201, body: 'first' });
});

it('runs no second inner request under the key of one Lambda event', async () => {
  const { app, send, work } = serve(async (c) => c.text(await c.req.text()));
  app.onError((error, c) => c.text(error.message, 500));
  app.post('/batch', async (c) => {
    const texts = [];
    for (const key of ['a', 'b']) {
      const init = { method: 'POST', headers: { 'Idempotency-Key': key }, body: key };
      texts.push(await (await app.request('/', init, c.env)).text());
    }
    return c.json(texts);
  });
  const { body } = await send(post({ path: '/batch', headers: host }));
  expect(JSON.parse(body)).toEqual(['a', expect.stringContaining('one Lambda event')]);
  expect(work).toHaveBeenCalledOnce();
});

it('replays behind a rewritten path, and for bindings that a test uses again', async () => {
  const { app, harness, work } = serve((c) => c.text('ok'));
  const outer = handle(new Hono().all('/v1', (c) => app.request('/', c.req.raw, c.env)));
  const event = post({ path: '/v1', headers: host });
  const bindings = { event: post({ key: 'other' }), lambdaContext: harness.context() };
  for (const _ of ['first', 'retry']) {
    expect((await harness.invoke(outer, event)).body).toBe('ok');
    expect(await (await app.request('/', { method: 'POST' }, bindings)).text()).toBe('ok');
  }
  expect(work).toHaveBeenCalledTimes(2);
});
