import { getRequestListener } from '@hono/node-server';
import { UnauthorizedException } from '@nestjs/common';
import express5 from 'express';
import express4 from 'express4';
import { Hono } from 'hono';
import { every } from 'hono/combine';
import { idempotentExpress } from 'semel/express';
import { idempotentHono } from 'semel/http';
import { idempotentNest } from 'semel/nest';
import { describe, expect, it } from 'vitest';
import { EDGES, listen, nestApp, orders } from './support.js';

const COMMITTED = { statusCode: 200, body: 'secret' };

const onExpress = (express) => (operation, options, signIn) => {
  const guard = idempotentExpress(operation, options);
  const check = (request, response, next) =>
    signIn(request.headers) ? next() : response.sendStatus(401);
  const route = (_, response) => response.send('secret');
  const commit = (_, response) => response.locals.attempt.commit({ result: COMMITTED });
  const routeThenLog = (request, response, next) => route(request, response) && next();
  return express()
    .post('/first', check, guard, route, (error, _, __, next) => next(error))
    .post('/logged', check, guard, routeThenLog)
    .post('/logged', () => {})
    .post('/later', guard, check, route)
    .post('/apart', guard)
    .post('/apart', check, route)
    .post(['/disguised', '/commit'], guard, check)
    .post('/disguised', route)
    .post('/commit', commit);
};

function onHono(operation, options, signIn) {
  const guard = idempotentHono(operation, options);
  const check = (c, next) => (signIn(c.req.header()) ? next() : c.text('', 401));
  const disguised = (...args) => check(...args);
  const route = (c) => c.text('secret');
  const commit = (c) =>
    c
      .get('attempt')
      .commit({ result: COMMITTED })
      .then(() => c.text(''));
  const log = (_, next) => next();
  const app = new Hono()
    .post('/first', check, guard, route)
    .post('/logged', log, check, guard, route)
    .post('/later', guard, check, route)
    .use('/apart', guard)
    .post('/apart', check, route)
    .post('/disguised', guard, disguised, route)
    .post('/commit', guard, disguised, commit)
    .all('*', (c) => c.notFound());
  return getRequestListener(app.fetch, { overrideGlobalObjects: false });
}

const SCOPES = [
  ['the public scope', 'public', 'public'],
  ['a constant scope', 'acme', () => 'acme'],
  ["a header's scope", 'acme', (request) => request.headers['x-tenant']],
];

describe.each([
  ['Express 5', onExpress(express5)],
  ['Express 4', onExpress(express4)],
  ['Hono', onHono],
])('%s', (_, build) => {
  async function serve(scope, path, header = 'authorization') {
    const { operation, stateOf } = orders();
    const checked = [];
    const signIn = (headers) => checked.push(headers[header]) && headers[header];
    const send = await listen(build(operation, { scope }, signIn));
    async function sentTo(credential, more) {
      const headers = { 'x-tenant': 'acme', [header]: credential, ...more };
      const { problem, text } = await send({ path, headers });
      return problem || text;
    }
    return { sentTo, checked, stateOf };
  }

  describe.each(SCOPES)('under %s', (_, name, scope) => {
    it.each([
      ['/later', 'authorization'],
      ['/later', 'cookie'],
      ['/later', 'x-pin'],
      ['/later', 'cloudfront-viewer-cert-subject'],
      ['/later', 'fly-src'],
      ['/apart', 'authorization'],
      ['/disguised', 'authorization'],
      ['/commit', 'authorization'],
    ])('%s replays past authentication only to the same %s', async (path, header) => {
      const { sentTo, checked, stateOf } = await serve(scope, path, header);
      expect([
        await sentTo('ann'),
        await sentTo(),
        await sentTo('bob'),
        await sentTo('ann'),
      ]).toEqual(['secret', 'key-reused', 'key-reused', 'secret']);
      expect([checked, await stateOf(name)]).toEqual([['ann'], 'completed']);
    });

    it.each(['/first', '/logged'])('%s replays to a refreshed token', async (path) => {
      const { sentTo } = await serve(scope, path);
      expect([await sentTo('old'), await sentTo('new')]).toEqual(['secret', 'secret']);
    });
  });

  it.each(['/later', '/disguised'])('%s replays to a retry that came another way', async (path) => {
    const { sentTo } = await serve('public', path);
    const names = [
      ...['User-Agent', 'Accept-Language', 'Origin', 'Via', 'X-Forwarded-For', 'CF-Ray'],
      ...['traceparent', 'X-Amzn-Trace-Id', 'X-Request-Id', 'X-Stainless-Retry-Count'],
      ...['X-Amz-Cf-Id', 'CloudFront-Viewer-Address', 'Postman-Token'],
      ...['X-Amzn-Request-Context', 'X-Amzn-Lambda-Context'],
    ];
    const each = (value) => Object.fromEntries(names.map((name) => [name, value]));
    expect([
      await sentTo('ann', each('1')),
      await sentTo('ann', each('2')),
      await sentTo('ann', { 'Idempotency-Key': '"k"' }),
    ]).toEqual(['secret', 'secret', 'secret']);
  });
});

it.each([
  ['Express 5', 'json', express5],
  ['Express 5', 'send', express5],
  ['Express 4', 'json', express4],
])(
  'under %s, what a wrapper of res.%s sets is for its own caller only',
  async (_, name, express) => {
    const session = (request, response, next) => {
      const original = response[name];
      const { user } = request.headers;
      response[name] = (body) =>
        original.call(response.set('X-Token', user).cookie('sid', user), body);
      next();
    };
    const guard = idempotentExpress(orders().operation, { scope: () => 'acme' });
    const route = (_, response) => response.set('Server', 'shop').json(1);
    const send = await listen(express().post('/orders', session, guard, route));
    const first = await send({ headers: { user: 'ann' } });
    expect(first.headers).toMatchObject({ 'x-token': 'ann', 'set-cookie': ['sid=ann; Path=/'] });
    const { headers, text } = await send({ headers: { user: 'bob' } });
    expect([text, headers.server, headers.etag]).toEqual(['1', 'shop', first.headers.etag]);
    expect(JSON.stringify(headers)).not.toMatch(/\bann\b/);
  },
);

it.each(Object.entries(EDGES))(
  '%s replays a cookie only to the same credentials, in any header',
  async (_, build) => {
    const work = () => ({ status: 201, cookies: ['sid=ann'], body: 'paid' });
    const send = await listen(await build(orders().operation, { scope: () => 'acme' }, work));
    const cookiesFor = async (token) =>
      (await send({ headers: { 'X-Auth-Token': token } })).headers['set-cookie'];
    const cookies = [await cookiesFor('ann'), await cookiesFor('ann'), await cookiesFor('bob')];
    expect(cookies).toEqual([['sid=ann'], ['sid=ann'], undefined]);
  },
);

describe('a Nest interceptor that authenticates', () => {
  const signIn = {
    intercept(context, next) {
      const [{ headers }, response] = context.getArgs();
      if (!headers['x-pin']) throw new UnauthorizedException();
      response.set('X-Token', headers['x-pin']);
      return next.handle();
    },
  };
  const route = () => 'secret';
  const ownGuard = () => idempotentNest(orders().operation, { scope: () => 'acme' });
  async function answersOf(app) {
    const send = await listen(await app);
    const answers = [];
    for (const pin of ['ann', undefined, 'bob', 'ann']) {
      const { problem, status, headers } = await send({ headers: { 'X-Pin': pin } });
      answers.push(problem || `${status} ${headers['x-token']}`);
    }
    return answers;
  }

  it.each([
    ['on the route', (guard) => nestApp([guard, signIn], route)],
    [
      'on the route, behind a global guard',
      (guard) => nestApp([signIn], route, (app) => app.useGlobalInterceptors(guard)),
    ],
    ['globally', (guard) => nestApp([], route, (app) => app.useGlobalInterceptors(guard, signIn))],
  ])('after the guard, %s, is passed only by the same credentials', async (_, build) => {
    expect(await answersOf(build(ownGuard()))).toEqual([
      '201 ann',
      'key-reused',
      'key-reused',
      '201 ann',
    ]);
  });

  it('before the guard decides for itself', async () => {
    expect(await answersOf(nestApp([signIn, ownGuard()], route))).toEqual([
      '201 ann',
      '401 undefined',
      '201 bob',
      '201 ann',
    ]);
  });
});

it.each([
  ['the guard', (guard, check, route) => [every(guard, check), route]],
  ['the route', (guard, check, route) => [guard, every(check, route)]],
])('under Hono, authentication that is combined with %s counts as middleware', async (_, join) => {
  const guard = idempotentHono(orders().operation, { scope: () => 'acme' });
  const check = (c, next) => (c.req.header('authorization') ? next() : c.text('', 401));
  const app = new Hono().post('/orders', ...join(guard, check, (c) => c.text('secret')));
  const send = await listen(getRequestListener(app.fetch, { overrideGlobalObjects: false }));
  expect((await send({ headers: { authorization: 'ann' } })).text).toBe('secret');
  expect((await send()).problem).toBe('key-reused');
});
