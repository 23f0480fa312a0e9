// @hono/node-server with its default options, under which it replaces `Request` and `Response` for
// the whole process. The guards reach the bodies of these by a way of their own.
import { once } from 'node:events';
import { buffer } from 'node:stream/consumers';
import { getRequestListener } from '@hono/node-server';
import { Hono } from 'hono';
import { fetchHandler } from 'semel/fetch';
import { idempotentHono } from 'semel/http';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { listen, orders, PUBLIC } from './support.js';

/** `before` stands for earlier middleware, and gives the request that the guard gets. */
const APPS = {
  fetch(operation, route, before) {
    const handler = fetchHandler(operation, PUBLIC, route);
    return async (request, bindings) => handler(await before(request, bindings), bindings);
  },
  Hono: (operation, route, before) =>
    new Hono()
      .use(async (c, next) => {
        c.req.raw = await before(c.req.raw, c.env);
        await next();
      })
      .post('/orders', idempotentHono(operation, PUBLIC), (c) => route(c.req.raw)).fetch,
};

const echo = async (request) => new Response(await request.text());

describe.each(Object.entries(APPS))('%s', (_, appOf) => {
  async function serve(given, before = (request) => request) {
    const parts = orders();
    const route = vi.fn(given);
    const send = await listen(getRequestListener(appOf(parts.operation, route, before)));
    return { ...parts, route, send };
  }

  async function expectGuarded(send, text = '{"amount":5}') {
    expect(await send()).toMatchObject({ text, isReplay: false });
    expect(await send()).toMatchObject({ text, isReplay: true });
    expect((await send({ body: '{"amount":6}' })).problem).toBe('key-reused');
  }

  it('builds no web stream for a plain call', async () => {
    const { send } = await serve(async (request) => Response.json(await request.json()));
    const spies = ['getReader', 'tee'].map((name) => vi.spyOn(ReadableStream.prototype, name));
    onTestFinished(() => void vi.restoreAllMocks());
    await expectGuarded(send);
    for (const spy of spies) expect(spy).not.toHaveBeenCalled();
  });

  it.each([
    ['arrayBuffer', (request) => request.arrayBuffer()],
    ['blob', (request) => request.blob()],
    ['body', (request) => request.body],
    ['a clone', (request) => request.clone().text()],
    ['a new request', (request) => new Request(request).text()],
  ])('lets the route read the body through %s', async (_, read) => {
    const { send } = await serve(async (request) => new Response(await read(request)));
    await expectGuarded(send);
  });

  it.each([
    ['no body', ''],
    ['a body of many chunks', 'é'.repeat(300_000)],
  ])('passes on %s', async (_, body) => {
    const { send } = await serve(echo);
    expect((await send({ body })).text).toBe(body);
    expect(await send({ body })).toMatchObject({ text: body, isReplay: true });
    expect((await send({ body: `${body}.` })).problem).toBe('key-reused');
  });

  it.each([
    ['read a clone', (request) => request.clone().text()],
    ['built the real request', (request) => request.mode],
    [
      'read it into rawBody',
      async (_, { incoming }) => (incoming.rawBody = await buffer(incoming)),
    ],
  ])('compares the body after earlier code has %s', async (_, touch) => {
    const { send } = await serve(echo, async (request, bindings) => {
      await touch(request, bindings);
      return request;
    });
    await expectGuarded(send);
  });

  it('compares the body of a request that has taken the place of the one sent', async () => {
    const { send } = await serve(
      echo,
      ({ url, method, headers }) =>
        new Request(url, { method, headers, body: headers.get('says') }),
    );
    expect((await send({ headers: { says: 'one' } })).text).toBe('one');
    expect((await send({ headers: { says: 'two' } })).problem).toBe('key-reused');
  });

  it('runs nothing for a body that broke off', async () => {
    const { operation, stateOf } = orders();
    const route = vi.fn(echo);
    const app = appOf(operation, route, (request) => request);
    const hangUp = new AbortController();
    let answer: Promise<Response> | undefined;
    const send = await listen(
      getRequestListener((request, bindings) => {
        answer = app(request, bindings);
        hangUp.abort();
        return answer;
      }),
    );
    const sent = send({ headers: { 'Content-Length': '99' }, signal: hangUp.signal });
    await Promise.all([once(hangUp.signal, 'abort'), expect(sent).rejects.toThrow('aborted')]);
    expect((await (await answer).json()).error.code).toBe('request-invalid');
    expect([route.mock.calls.length, await stateOf()]).toEqual([0, undefined]);
  });

  it.each([
    ['JSON', () => Response.json({ a: 'é' }, { status: 201, headers: { 'Set-Cookie': 'a=1' } })],
    ['text', () => new Response('\ufeffa\ud800')],
    ['text without a type', () => new Response('a', { headers: { 'X-Order': '1' } })],
    ['bytes', () => new Response(Uint8Array.of(255, 0))],
  ])('sends and replays %s as it does from the real Response', async (_, respond) => {
    const light = await serve(respond);
    const real = await serve(() => respond().clone());
    const partsOf = ({ status, bytes, headers }) => [
      ...[status, bytes, headers['x-order'], headers['set-cookie']],
      headers['content-type']?.replace(' ', ''),
    ];
    for (const _ of ['first', 'replay'])
      expect(partsOf(await light.send())).toEqual(partsOf(await real.send()));
    expect(light.route).toHaveBeenCalledOnce();
  });
});
