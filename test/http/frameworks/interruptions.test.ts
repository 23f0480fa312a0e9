// Timeouts and hang-ups end a request while its route runs on.
import { once } from 'node:events';
import { createReadStream } from 'node:fs';
import { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { getRequestListener } from '@hono/node-server';
import { BadRequestException, StreamableFile } from '@nestjs/common';
import express from 'express';
import express4 from 'express4';
import Fastify from 'fastify';
import { Hono } from 'hono';
import { every } from 'hono/combine';
import { HTTPException } from 'hono/http-exception';
import { timeout as honoTimeout } from 'hono/timeout';
import {
  BehaviorSubject,
  concat,
  concatMap,
  defer,
  from,
  lastValueFrom,
  map,
  of,
  Subject,
  take,
  throwError,
  timeout,
} from 'rxjs';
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

function hono(before, after, join = (...all) => all) {
  return (operation, work) => {
    const route = async (c) => c.json(await work(), 201);
    const guard = idempotentHono(operation, PUBLIC);
    const app = new Hono().post('/orders', ...join(...before, guard, ...after), route);
    return getRequestListener(app.fetch, { overrideGlobalObjects: false });
  };
}

const nest =
  (later, result = (promise) => promise) =>
  (operation, work) =>
    nestApp([idempotentNest(operation, PUBLIC), later], () => result(work()));

const nestBehind = (earlier) => (operation, work) =>
  nestApp([earlier, idempotentNest(operation, PUBLIC)], () => work());

const afterAValue = (promise) => concat(of('started'), promise);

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
  ["Nest's, as a success before the guard", 201, nestBehind(nestTimeout(() => of('Later')))],
  [
    "Nest's, after a first value",
    201,
    nest(
      nestTimeout(() => of('Later')),
      afterAValue,
    ),
  ],
  [
    "Hono's, combined with the guard",
    504,
    hono([], [honoTimeout(LIMIT_MS)], (...all) => [every(...all)]),
  ],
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

it('takes the same Request for a duplicate after a timeout under Hono', async () => {
  const { operation } = orders();
  const { work } = held();
  const app = new Hono().post('/', idempotentHono(operation, PUBLIC), honoTimeout(20), () =>
    work(),
  );
  const init = { method: 'POST', headers: { 'Idempotency-Key': 'k' } };
  const request = new Request('http://shop.example/', init);
  expect([(await app.fetch(request)).status, (await app.fetch(request)).status]).toEqual([
    504, 409,
  ]);
  expect(work).toHaveBeenCalledOnce();
});

describe('an interceptor under Nest', () => {
  it.each(['before', 'after'])('may take one value, %s the guard', async (place) => {
    const { operation, stateOf } = orders();
    const interceptors = [around(take(1)), idempotentNest(operation, PUBLIC)];
    if (place === 'after') interceptors.reverse();
    const source = new BehaviorSubject('paid');
    const send = await listen(await nestApp(interceptors, () => source));
    expect([(await send()).text, await stateOf()]).toEqual(['paid', 'completed']);
    expect(source.observed).toBe(false);
  });

  it('may follow the guard of a method whose result has a subscribe method', async () => {
    const { operation } = orders();
    const user = { id: 7, subscribe: vi.fn() };
    const interceptors = [idempotentNest(operation, PUBLIC), around(map(({ id }) => ({ id })))];
    const send = await listen(await nestApp(interceptors, () => user));
    expect([(await send()).text, user.subscribe.mock.calls]).toEqual(['{"id":7}', []]);
  });

  it('that has timed out keeps the method from starting', async () => {
    const { operation, stateOf } = orders();
    const { work: slowPipe, release } = held();
    const route = vi.fn();
    let late;
    const slow = {
      intercept(_, next) {
        late = slowPipe().then(() => lastValueFrom(next.handle()));
        return from(late);
      },
    };
    const interceptors = [idempotentNest(operation, PUBLIC), nestTimeout(), slow];
    const send = await listen(await nestApp(interceptors, route));
    expect([(await send()).status, await stateOf()]).toEqual([500, UNKNOWN]);
    release();
    await expect(late).rejects.toThrow('answered before the route had ended');
    expect(route).not.toHaveBeenCalled();
  });

  it('may start one request as another ends', async () => {
    const { operation, stateOf } = orders();
    const { work, started, release } = held(() => Promise.reject(new BadRequestException()));
    const queue = new Subject();
    queue.pipe(concatMap((run) => run())).subscribe();
    const inTurn = {
      intercept: (_, next) =>
        defer(
          () =>
            new Promise((resolve, reject) => {
              if (work.mock.calls.length > 0) release();
              queue.next(() => lastValueFrom(next.handle()).then(resolve, reject));
            }),
        ),
    };
    const route = ({ headers }) => (headers['idempotency-key'] === 'k' ? work() : 'paid');
    const send = await listen(await nestApp([idempotentNest(operation, PUBLIC), inTurn], route));
    const first = send();
    await started;
    const second = await send({ headers: { 'Idempotency-Key': 'other' } });
    expect([(await first).status, await stateOf(), second.text]).toEqual([400, 'failed', 'paid']);
  });
});

it('does not store the part of a response that a route wrote before its client hung up', async () => {
  const { operation, stateOf } = orders();
  const client = new AbortController();
  const app = express().post('/orders', idempotentExpress(operation, PUBLIC), (_, response) => {
    response.on('close', () => response.end()).write('half');
    client.abort();
  });
  await expect((await listen(app))({ signal: client.signal })).rejects.toThrow('aborted');
  await expect.poll(() => stateOf()).toBe(UNKNOWN);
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
        work(response).then(() => new StreamableFile(Readable.from(['a', 'b']))),
      ),
  ],
])('a client that hangs up before %s leaves the outcome unknown', async (_, build) => {
  const { operation, stateOf } = orders();
  const client = new AbortController();
  const hangUp = (response) => {
    client.abort();
    return once(response, 'close');
  };
  const send = await listen(await build(operation, hangUp));
  await expect(send({ signal: client.signal })).rejects.toThrow('aborted');
  await expect.poll(() => stateOf()).toBe(UNKNOWN);
});
