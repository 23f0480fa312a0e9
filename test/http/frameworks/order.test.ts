import { getRequestListener } from '@hono/node-server';
import express5 from 'express';
import express4 from 'express4';
import { Hono } from 'hono';
import { idempotentExpress } from 'semel/express';
import { idempotentHono } from 'semel/http';
import { describe, expect, it } from 'vitest';
import { listen, orders } from './support.js';

const onExpress = (express) => (operation, options, signIn) => {
  const guard = idempotentExpress(operation, options);
  const check = (request, response, next) =>
    signIn(request.headers.authorization) ? next() : response.sendStatus(401);
  const route = (_, response) => response.send('secret');
  return express()
    .post('/first', check, guard, route, (error, _, __, next) => next(error))
    .post('/later', guard, check, route)
    .post('/apart', guard)
    .post('/apart', check, route);
};

function onHono(operation, options, signIn) {
  const guard = idempotentHono(operation, options);
  const check = (c, next) => (signIn(c.req.header('authorization')) ? next() : c.text('', 401));
  const route = (c) => c.text('secret');
  const app = new Hono()
    .post('/first', check, guard, route)
    .post('/later', guard, check, route)
    .use('/apart', guard)
    .post('/apart', check, route)
    .all('*', (c) => c.notFound());
  return getRequestListener(app.fetch, { overrideGlobalObjects: false });
}

describe.each([
  ['Express 5', onExpress(express5)],
  ['Express 4', onExpress(express4)],
  ['Hono', onHono],
])('%s', (_, build) => {
  async function serve(scope, path) {
    const { operation, stateOf } = orders();
    const checked = [];
    const signIn = (authorization) => checked.push(authorization) && authorization;
    const send = await listen(build(operation, { scope }, signIn));
    async function sentTo(authorization, cookie) {
      const { problem, text } = await send({ path, headers: { authorization, cookie } });
      return problem || text;
    }
    return { sentTo, checked, stateOf };
  }

  it.each([
    ['team', '/later', () => 'team'],
    ['team', '/apart', () => 'team'],
    ['public', '/later', 'public'],
  ])(
    'in scope %s, %s replays past authentication only to the same credentials',
    async (name, path, scope) => {
      const { sentTo, checked, stateOf } = await serve(scope, path);
      expect([
        await sentTo('ann'),
        await sentTo(),
        await sentTo('bob'),
        await sentTo('ann'),
      ]).toEqual(['secret', 'key-reused', 'key-reused', 'secret']);
      expect([checked, await stateOf(name)]).toEqual([['ann'], 'completed']);
    },
  );

  it.each([
    ['a constant scope', () => 'team', 'key-reused'],
    ['the public scope', 'public', 'secret'],
  ])('under %s, answers another cookie', async (_, scope, expected) => {
    const { sentTo } = await serve(scope, '/later');
    expect([await sentTo('ann', 'a=1'), await sentTo('ann', 'a=2')]).toEqual(['secret', expected]);
  });

  it.each([
    ['only the route follows', () => 'team', '/first'],
    ['the scope reads the request', (_request) => 'ann', '/later'],
  ])('replays to a refreshed token where %s', async (_, scope, path) => {
    const { sentTo } = await serve(scope, path);
    expect([await sentTo('old'), await sentTo('new')]).toEqual(['secret', 'secret']);
  });
});
