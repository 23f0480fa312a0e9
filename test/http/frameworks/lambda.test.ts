import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import serverlessExpress from '@codegenie/serverless-express';
import awsLambdaFastify from '@fastify/aws-lambda';
import { handle } from '@hono/aws-lambda';
import express from 'express';
import Fastify from 'fastify';
import { Hono } from 'hono';
import { timeout } from 'hono/timeout';
import { idempotentExpress } from 'semel/express';
import { idempotentFastify } from 'semel/fastify';
import { fetchHandler } from 'semel/fetch';
import { httpHandler, iamRole, idempotentHono, withLambdaEvent } from 'semel/http';
import { httpApiEvent, lambdaContext, restEvent } from 'semel/testing';
import serverless from 'serverless-http';
import { afterEach, describe, expect, it, vi } from 'vitest';
import { EDGES, listen, orders, PUBLIC } from './support.js';

afterEach(() => vi.unstubAllEnvs());

const codegenie = (app) => withLambdaEvent(serverlessExpress({ app }));
const through =
  (adapter, edge) =>
  async (...args) =>
    adapter(await EDGES[edge](...args));

function fastifyApp(operation, options, work) {
  const handler = async (request, reply) =>
    reply.code(201).send((await work(request.attempt, () => request.body)).body);
  return Fastify().post('/orders', idempotentFastify(operation, options, handler));
}

const ADAPTERS = {
  'Express under serverless-http': through(serverless, 'Express, after its parser'),
  'Express under serverless-http, with a later parser': through(
    serverless,
    'Express, before its parser',
  ),
  'Express under serverless-express': through(codegenie, 'Express, after its parser'),
  'Express under serverless-express, with a later parser': through(
    codegenie,
    'Express, before its parser',
  ),
  'Express 4 under serverless-express, with a later parser': through(
    codegenie,
    'Express 4, before its parser',
  ),
  'NestJS under serverless-express': through(codegenie, 'NestJS'),
  'Fastify under its adapter': (...args) => awsLambdaFastify(fastifyApp(...args)),
  'Fastify under serverless-http': (...args) => withLambdaEvent(serverless(fastifyApp(...args))),
  "fetchHandler under Hono's adapter": (operation, options, work) =>
    handle({
      fetch: fetchHandler(
        operation,
        options,
        async (request, attempt) =>
          new Response((await work(attempt, () => request.json())).body, { status: 201 }),
      ),
    }),
};

function signed(eventOf, authorizer, body = { amount: 5 }) {
  const event = eventOf({
    key: 'k',
    path: '/orders',
    body,
    headers: { host: 'api.example', 'content-type': 'application/json' },
  });
  return { ...event, requestContext: { ...event.requestContext, authorizer } };
}
const jwt = (sub) => ({ claims: { iss: 'idp', sub } });
const work = async (_, readJson) => ({ status: 201, body: `paid ${(await readJson()).amount}` });

describe.each(Object.entries(ADAPTERS))('%s', (_, build) => {
  it.each([
    ['an HTTP API', httpApiEvent],
    ['a REST API', restEvent],
  ])("finds the caller and the invocation's time behind %s", async (_, eventOf) => {
    const { operation, recordOf } = orders();
    const route = vi.fn(work);
    const handler = await build(operation, { scope: 'caller' }, route);
    const context = lambdaContext();
    const send = (user, body) => handler(signed(eventOf, jwt(user), body), context);
    const paid = { statusCode: 201, body: 'paid 5' };
    expect(await Promise.all([send('ann'), send('bob')])).toMatchObject([paid, paid]);
    expect(await send('ann')).toMatchObject(paid);
    expect((await send('ann', { amount: 6 })).statusCode).toBe(422);
    expect(route).toHaveBeenCalledTimes(2);
    expect((await recordOf('jwt idp ann')).history[0].by).toBe(`request:${context.awsRequestId}`);
  });

  it('takes a scope helper', async () => {
    const { operation, stateOf } = orders();
    const handler = await build(operation, { scope: iamRole }, work);
    const iam = { userArn: 'arn:aws:sts::1:assumed-role/shop/session' };
    await handler(signed(httpApiEvent, { iam }), lambdaContext());
    expect(await stateOf('iam arn:aws:sts::1:assumed-role/shop')).toBe('completed');
  });
});

it('without withLambdaEvent, the log says to add it', async () => {
  const { operation, events } = orders();
  const app = EDGES['Express, after its parser'](operation, { scope: 'caller' }, work);
  const response = await serverlessExpress({ app })(signed(restEvent, jwt('ann')), lambdaContext());
  expect([response.statusCode, events[0].error.message]).toEqual([
    500,
    expect.stringContaining('withLambdaEvent'),
  ]);
});

it('does not believe an event that an old middleware has parsed from headers', async () => {
  const { operation } = orders();
  const eventContext = (request, _, next) => {
    request.apiGateway = { event: signed(restEvent, jwt('ann')), context: {} };
    next();
  };
  const app = express().post(
    '/orders',
    eventContext,
    idempotentExpress(operation, { scope: 'caller' }),
  );
  expect((await (await listen(app))()).problem).toBe('misconfigured');
});

it.each([
  ['works on after it has answered', async (_, res) => res.send('ab') && sleep(20)],
  ['awaits a pipeline', (_, res) => pipeline(Readable.from(['a', 'b']), res)],
])('a sandbox has settled a route that %s, before it can be frozen', async (_, route) => {
  vi.stubEnv('AWS_LAMBDA_RUNTIME_API', '127.0.0.1:1');
  const { operation, stateOf } = orders({ safeToRerun: true });
  const app = express().post('/orders', idempotentExpress(operation, PUBLIC), route);
  const response = await serverless(app)(signed(restEvent), lambdaContext());
  expect([response.body, await stateOf()]).toEqual(['ab', 'completed']);
});

it('a key that httpHandler stored replays under Express and Hono', async () => {
  const { operation } = orders();
  const event = () => signed(httpApiEvent, jwt('ann'));
  const caller = { scope: 'caller' };
  await httpHandler(operation, caller, () => ({ statusCode: 201, body: 'first' }))(
    event(),
    lambdaContext(),
  );
  const viaExpress = serverless(EDGES['Express, after its parser'](operation, caller, work));
  const viaHono = handle(new Hono().post('/orders', idempotentHono(operation, caller)));
  for (const handler of [viaExpress, viaHono])
    expect(await handler(event(), lambdaContext())).toMatchObject({
      statusCode: 201,
      body: 'first',
    });
});

it("reports before Hono's timeout answers on Lambda, which freezes the process", async () => {
  vi.stubEnv('AWS_LAMBDA_RUNTIME_API', '127.0.0.1:1');
  const { operation, stateOf } = orders({ safeToRerun: true });
  const never = () => new Promise(() => {});
  const app = new Hono().post('/orders', idempotentHono(operation, PUBLIC), timeout(20), never);
  const response = await handle(app)(httpApiEvent({ key: 'k', path: '/orders' }), lambdaContext());
  expect([response.statusCode, await stateOf()]).toEqual([504, 'retryable']);
});
