import { Readable } from 'node:stream';
import { gunzipSync } from 'node:zlib';
import compress from '@fastify/compress';
import Fastify from 'fastify';
import { idempotentFastify } from 'semel/fastify';
import { expect, it } from 'vitest';
import { held } from '../support.js';
import { fastifyListener, listen, orders, PUBLIC } from './support.js';

const UNKNOWN = 'awaiting_confirmation';
const notFound = () => Object.assign(new Error('No cart'), { statusCode: 404, expose: true });

async function serve(handler, routeOptions = {}, setUp = () => {}) {
  const parts = orders();
  const app = Fastify();
  await setUp(app);
  app.setErrorHandler((error, _, reply) => reply.code(error.statusCode ?? 400).send('Sorry'));
  app.post('/orders', routeOptions, idempotentFastify(parts.operation, PUBLIC, handler));
  return { ...parts, app, send: await listen(await fastifyListener(app)) };
}

it.each([
  ['returns', () => 'ab'],
  ['sends from a callback', (_, reply) => void setTimeout(() => reply.send('ab'), 5)],
  ['returns the reply', async (_, reply) => reply.send('ab')],
  ['sends, and returns nothing', async (_, reply) => void reply.send('ab')],
  ['awaits a stream', async (_, reply) => void (await reply.send(Readable.from(['a', 'b'])))],
  ['returns a Response', async () => new Response('ab')],
  ['hijacks the reply', (_, reply) => void reply.hijack().raw.end('ab')],
])('replays a handler that %s', async (_, handler) => {
  const { send } = await serve(handler);
  expect(await send()).toMatchObject({ status: 200, text: 'ab', isReplay: false });
  expect(await send()).toMatchObject({ status: 200, text: 'ab', isReplay: true });
});

const unwritable = { toJSON: () => JSON.parse('{') };

it.each([
  ['throws at once', () => JSON.parse('{'), 400, UNKNOWN, 409],
  ['rejects with text', () => Promise.reject('x'), 400, UNKNOWN, 409],
  ['sends an error', (_, reply) => void reply.send(new Error('x')), 400, UNKNOWN, 409],
  ['returns an error', async () => new Error('x'), 400, UNKNOWN, 409],
  ['returns what cannot be serialized', async () => unwritable, 400, UNKNOWN, 409],
  [
    'throws after it has answered',
    async (_, reply) => reply.send('ok') && JSON.parse('{'),
    200,
    UNKNOWN,
    409,
  ],
  ['throws an HTTP error', () => Promise.reject(notFound()), 404, 'failed', 404],
])('settles a handler that %s', async (_, handler, status, state, retry) => {
  const { send, stateOf } = await serve(handler);
  expect([(await send()).status, await stateOf(), (await send()).status]).toEqual([
    status,
    state,
    retry,
  ]);
});

it("keeps the claim past Fastify's own timeout, until the handler ends", async () => {
  const { work, release } = held();
  const { send, stateOf } = await serve(work, { handlerTimeout: 200 });
  // Fastify drops that timer once it has read a body.
  const bare = { headers: { 'Content-Type': undefined }, body: '' };
  expect([(await send(bare)).status, (await send(bare)).problem]).toEqual([503, 'in-progress']);
  release();
  await expect.poll(() => stateOf()).toBe(UNKNOWN);
});

it('stores an empty response for a client that has hung up', async () => {
  const client = new AbortController();
  const { send, stateOf } = await serve(async (_, reply) => {
    client.abort();
    await new Promise((resolve) => reply.code(204).raw.on('close', resolve));
  });
  await expect(send({ signal: client.signal })).rejects.toThrow('aborted');
  await expect.poll(() => stateOf()).toBe('completed');
  expect(await send()).toMatchObject({ status: 204, isReplay: true });
});

it('authorises and validates before a replay, and lets onSend change each body once', async () => {
  const { send, app } = await serve(async () => 'ok', {
    schema: { body: { type: 'object', required: ['amount'] } },
    preHandler: async ({ headers }, reply) => headers.authorization && reply.code(401).send(),
    onSend: async (_, reply, payload) =>
      reply.header('x-hook', '1') &&
      payload &&
      (payload === 'ok' ? `[${payload}]` : payload === '[ok]' ? 'twice' : payload),
  });
  expect((await send({ body: '{}' })).status).toBe(400);
  expect([(await send()).text, (await send()).text]).toEqual(['[ok]', '[ok]']);
  expect((await send({ headers: { authorization: 'expired' } })).status).toBe(401);
  expect(await send({ body: '{"amount":6}' })).toMatchObject({
    problem: 'key-reused',
    headers: { 'x-hook': '1' },
  });
  const injected = await app.inject({
    method: 'POST',
    url: '/orders',
    headers: { 'idempotency-key': 'k' },
    body: { amount: 5 },
  });
  expect(injected.body).toBe('[ok]');
});

it('gives each client the compression that it accepts', async () => {
  const long = 'x'.repeat(2000);
  const { send } = await serve(
    async () => long,
    {},
    (app) => app.register(compress),
  );
  const gzip = { headers: { 'Accept-Encoding': 'gzip' } };
  expect(String(gunzipSync((await send(gzip)).bytes))).toBe(long);
  expect(String(gunzipSync((await send(gzip)).bytes))).toBe(long);
  expect(await send()).toMatchObject({ text: long, isReplay: true });
});

it.each([
  ['returns', async (_, reply) => reply.header('vary', 'A') && 'ok'],
  ['sends', async (_, reply) => reply.header('vary', 'A').send('ok')],
  ['returns a Response', async () => new Response('ok', { headers: { location: '/1' } })],
  ['throws an HTTP error', (_, reply) => reply.header('vary', 'A') && Promise.reject(notFound())],
])("gives each request its own hook's headers, for a handler that %s", async (name, handler) => {
  const onSend = async ({ headers }, reply) => {
    if (!headers.authorization) return;
    reply.header('authorization', `fresh-${headers.authorization}`);
    reply.header('vary', [reply.getHeader('vary') ?? 'A', headers.authorization].join());
  };
  const { send } = await serve(handler, { onSend });
  async function sentTo(authorization) {
    const { headers, isReplay } = await send({ headers: { authorization } });
    return [isReplay, headers.authorization, headers.location ?? headers.vary];
  }
  const own = (vary) => (name === 'returns a Response' ? '/1' : vary);
  expect([await sentTo('ann'), await sentTo('bob'), await sentTo(undefined)]).toEqual([
    [false, 'fresh-ann', own('A,ann')],
    [true, 'fresh-bob', own('A,bob')],
    [true, undefined, own('A')],
  ]);
});

it("replays a hook's cookie only to the same credentials, before the fresh one", async () => {
  let count = 0;
  const onSend = async (_, reply) => void reply.header('set-cookie', `n=${++count}`);
  const guarded = idempotentFastify(orders().operation, { scope: () => 'team' }, () => 'ok');
  const send = await listen(await fastifyListener(Fastify().post('/orders', { onSend }, guarded)));
  const sentTo = async (authorization) =>
    (await send({ headers: { authorization } })).headers['set-cookie'];
  expect([await sentTo('ann'), await sentTo('ann'), await sentTo('bob')]).toEqual([
    ['n=1'],
    ['n=1', 'n=2'],
    ['n=3'],
  ]);
});

it('replays although a hook fails on its own output', async () => {
  const onSend = async (_, __, payload) => `<${JSON.parse(payload).id}>`;
  const { send } = await serve(async () => ({ id: 1 }), { onSend });
  await send();
  expect(await send()).toMatchObject({ status: 200, text: '<1>', isReplay: true });
});
