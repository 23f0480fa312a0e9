import { getRequestListener } from '@hono/node-server';
import { createError } from '@middy/util';
import express5 from 'express';
import express4 from 'express4';
import Fastify from 'fastify';
import { Hono } from 'hono';
import { HTTPException } from 'hono/http-exception';
import { idempotentExpress } from 'semel/express';
import { idempotentFastify } from 'semel/fastify';
import { idempotentHono } from 'semel/http';
import { expect, it } from 'vitest';
import { fastifyListener, listen, orders } from './support.js';

const TENANT = { scope: () => 'acme' };
const OF_ERROR = { 'X-Reason': 'sold-out' };
const gone = () => Object.assign(createError(410), { headers: OF_ERROR });

const onExpress = (express) => (operation) =>
  express()
    .post('/orders', idempotentExpress(operation, TENANT), async (_, response) => {
      response.set('Server', 'shop').append('Set-Cookie', 'cart=1');
      throw gone();
    })
    .use((error, { headers: { user } }, response, _next) => {
      response.set({ ...error.headers, 'X-Token': user }).append('Set-Cookie', `sid=${user}`);
      response.status(410).json('Gone');
    });

function onHono(operation) {
  const app = new Hono()
    .post('/orders', idempotentHono(operation, TENANT), (c) => {
      c.header('Server', 'shop');
      c.header('Set-Cookie', 'cart=1');
      throw new HTTPException(410, { res: new Response(null, { headers: OF_ERROR }) });
    })
    .onError((error, c) => {
      c.header('X-Token', c.req.header('user'));
      c.header('Set-Cookie', `sid=${c.req.header('user')}`, { append: true });
      return c.json('Gone', 410, Object.fromEntries(error.res.headers));
    });
  return getRequestListener(app.fetch, { overrideGlobalObjects: false });
}

function onFastify(operation) {
  const route = async (_, reply) => {
    reply.header('Server', 'shop').header('Set-Cookie', 'cart=1');
    throw gone();
  };
  const app = Fastify()
    .setErrorHandler((error, { headers: { user } }, reply) => {
      reply.headers({ ...error.headers, 'X-Token': user, 'Set-Cookie': `sid=${user}` });
      reply.code(410).type('application/json').send('"Gone"');
    })
    .post('/orders', idempotentFastify(operation, TENANT, route));
  return fastifyListener(app);
}

it.each([
  ['Express 5', onExpress(express5)],
  ['Express 4', onExpress(express4)],
  ['Hono', onHono],
  ['Fastify', onFastify],
])("under %s, an error handler's headers are for its own caller only", async (_, build) => {
  const send = await listen(await build(orders().operation));
  const first = await send({ headers: { user: 'ann' } });
  const own = {
    server: 'shop',
    'x-reason': 'sold-out',
    'content-type': expect.stringContaining('application/json'),
  };
  expect(first.headers).toMatchObject({
    ...own,
    'x-token': 'ann',
    'set-cookie': ['cart=1', 'sid=ann'],
  });
  const other = await send({ headers: { user: 'bob' } });
  expect(other).toMatchObject({ status: 410, text: '"Gone"', isReplay: true, headers: own });
  expect(JSON.stringify(other.headers)).not.toMatch(/\bann\b/);
  expect((await send({ headers: { user: 'ann' } })).headers['set-cookie']).toContain('cart=1');
});
