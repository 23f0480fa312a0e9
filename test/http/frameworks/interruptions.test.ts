// Timeouts and hang-ups end a request while its route runs on.
import { once } from 'node:events';
import { createReadStream } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { getRequestListener } from '@hono/node-server';
import { BadRequestException, StreamableFile } from '@nestjs/common';
import express from 'express';
import express4 from 'express4';
import Fastify from 'fastify';
import { Hono } from 'hono';
import { HTTPException } from 'hono/http-exception';
import { timeout as honoTimeout } from 'hono/timeout';
import { from, map, of, take, throwError, timeout } from 'rxjs';
import { idempotentExpress } from 'semel/express';
import { idempotentFastify } from 'semel/fastify';
import { idempotentHono } from 'semel/http';
import { idempotentNest } from 'semel/nest';
import { describe, expect, it, vi } from 'vitest';
import { held } from '../support.js';
import { fastifyListener, listen, nestApp, orders, PUBLIC } from './support.js';

const UNKNOWN = 'awaiting_confirmation';
const LIMIT_MS = 200;
const FILE = fileURLToPath(import.meta.url);

const around = (operator) => ({ intercept: (_, next) => next.handle().pipe(operator) });
const nestTimeout = (answer) => around(timeout({ each: LIMIT_MS, with: answer }));
const answersLate = (status) => (c, next) =>
  Promise.race([next(), sleep(LIMIT_MS).then(() => c.text('Later', status))]);

function hono(before, after) {
  return (operation, work) => {
    const route = async (c) => c.json(await work(), 201);
    const guard = idempotentHono(operation, PUBLIC);
    const app = new Hono().post('/orders', ...before, guard, ...after, route);
    return getRequestListener(app.fetch, { overrideGlobalObjects: false });
  };
}

const nest =
  (later, result = (promise) => promise) =>
  (operation, work) =>
    nestApp([idempotentNest(operation, PUBLIC), later], () => result(work()));

const expressAfter = (operation, work) =>
  express().post(
    '/orders',
    idempotentExpress(operation, PUBLIC),
    (_, response, next) => {
      setTimeout(() => response.headersSent || response.sendStatus(503), LIMIT_MS);
      next();
    },
    async (_, response) => response.json(await work()),
  );

describe.each([
  ["Hono's, after the guard", 504, hono([], [honoTimeout(LIMIT_MS)])],
  ["Hono's, before the guard", 504, hono([honoTimeout(LIMIT_MS)], [])],
  ["Hono's, as a 400", 400, hono([], [honoTimeout(LIMIT_MS, new HTTPException(400))])],
  ['a 200 under Hono, after the guard', 200, hono([], [answersLate(200)])],
  ['a 400 under Hono, before the guard', 400, hono([answersLate(400)], [])],
  ["Nest's, after the guard", 500, nest(nestTimeout())],
  ["Nest's, of an Observable", 500, nest(nestTimeout(), from)],
  ["Nest's, as a 400", 400, nest(nestTimeout(() => throwError(() => new BadRequestException())))],
  ["Nest's, as a success", 201, nest(nestTimeout(() => of('Later')))],
  ['one under Express, after the guard', 503, expressAfter],
])('a timeout: %s', (_, status, build) => {
  it('keeps the claim until the route ends, and its answer is not stored', async () => {
    const { operation, stateOf } = orders();
    const { work, release } = held();
    const send = await listen(await build(operation, work));
    expect((await send()).status).toBe(status);
    expect([(await send()).problem, await stateOf()]).toEqual(['in-progress', 'processing']);
    release();
    await expect.poll(() => stateOf()).toBe(UNKNOWN);
    expect(work).toHaveBeenCalledOnce();
  });

  it('changes nothing for a route that is in time', async () => {
    const { operation } = orders();
    const send = await listen(await build(operation, async () => ({ id: 7 })));
    expect((await send()).text).toBe('{"id":7}');
    expect(await send()).toMatchObject({ text: '{"id":7}', isReplay: true });
  });
});

it('stores the response of a Hono route that sets c.res and returns it too', async () => {
  const { operation, stateOf } = orders();
  const app = new Hono().post('/orders', idempotentHono(operation, PUBLIC), (c) => {
    const response = new Response('paid', { status: 201 });
    c.res = response;
    c.header('Location', '/orders/7');
    return response;
  });
  await (await listen(getRequestListener(app.fetch, { overrideGlobalObjects: false })))();
  expect(await stateOf()).toBe('completed');
});

it("stores the first value of a Nest method's Observable, if a later interceptor takes one", async () => {
  const { operation, stateOf } = orders();
  const interceptors = [idempotentNest(operation, PUBLIC), around(take(1)), around(map(String))];
  const send = await listen(await nestApp(interceptors, () => of(7)));
  expect([(await send()).text, await stateOf()]).toEqual(['7', 'completed']);
});

it('does not start a Nest method after a timeout has answered', async () => {
  const { operation, stateOf } = orders();
  const { work: transform, release } = held();
  const route = vi.fn();
  const slowStep = {
    intercept(_, next) {
      const rest = next.handle();
      transform().then(() => rest.subscribe({ error: () => {} }));
      return from(new Promise(() => {}));
    },
  };
  const interceptors = [idempotentNest(operation, PUBLIC), nestTimeout(), slowStep];
  const send = await listen(await nestApp(interceptors, route));
  expect([(await send()).status, await stateOf()]).toEqual([500, UNKNOWN]);
  release();
  await sleep(20);
  expect(route).not.toHaveBeenCalled();
});

const expressFile = (framework, method) => (operation, work) =>
  framework().post('/orders', idempotentExpress(operation, PUBLIC), async (_, response) => {
    await work(response);
    response[method](FILE, { dotfiles: 'allow' });
  });

it.each([
  ["Express 5's sendFile", expressFile(express, 'sendFile')],
  ["Express 4's download", expressFile(express4, 'download')],
  [
    'a stream under Fastify',
    (operation, work) => {
      const route = async (_, reply) => work(reply.raw).then(() => createReadStream(FILE));
      return fastifyListener(
        Fastify().post('/orders', idempotentFastify(operation, PUBLIC, route)),
      );
    },
  ],
  [
    "Nest's StreamableFile",
    (operation, work) =>
      nestApp([idempotentNest(operation, PUBLIC)], (_, response) =>
        work(response).then(() => new StreamableFile(createReadStream(FILE))),
      ),
  ],
])('a client that hangs up before %s does not leave its key in progress', async (_, build) => {
  const { operation, stateOf } = orders();
  const client = new AbortController();
  const hangUp = (response) => {
    client.abort();
    return once(response, 'close');
  };
  const send = await listen(await build(operation, hangUp));
  await expect(send({ signal: client.signal })).rejects.toThrow('aborted');
  await expect.poll(() => stateOf()).toMatch(/^(completed|awaiting_confirmation)$/);
});
