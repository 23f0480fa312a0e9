// A `Request` shows that its client has gone through `signal`, and a stream may stop there.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { Hono } from 'hono';
import { fetchHandler } from 'semel/fetch';
import { idempotentHono } from 'semel/http';
import { describe, expect, it, vi } from 'vitest';
import { orders, PUBLIC } from './support.js';

const ORDERS_URL = 'http://shop.example/orders';
const init = { method: 'POST', headers: { 'Idempotency-Key': 'k' }, body: '{}' };

/** Two lines of a report. It asks between them whether anybody is still listening. */
function politeStream(request, afterFirstLine, type) {
  const lines = ['one\n', 'two\n'];
  return new ReadableStream({
    type,
    async pull(controller) {
      await nextTurn();
      if (request.signal.aborted || lines.length === 0) return controller.close();
      controller.enqueue(new TextEncoder().encode(lines.shift()));
      afterFirstLine();
    },
  });
}

describe.each([
  ['fetchHandler', (operation, route) => fetchHandler(operation, PUBLIC, route)],
  [
    'Hono',
    (operation, route) =>
      new Hono().post('/orders', idempotentHono(operation, PUBLIC), (c) => route(c.req.raw)).fetch,
  ],
])('a client that hangs up on %s', (_, build) => {
  it.each([
    ['before a stream', (request, hangUp) => hangUp() ?? politeStream(request, () => {})],
    ['during a stream', politeStream],
    ['during a byte stream', (request, hangUp) => politeStream(request, hangUp, 'bytes')],
  ])('%s gets no replay of the part that was written', async (_, bodyFor) => {
    const { operation, stateOf } = orders();
    const client = new AbortController();
    const route = vi.fn((request) => new Response(bodyFor(request, () => client.abort())));
    const serve = build(operation, route);
    await Promise.allSettled([serve(new Request(ORDERS_URL, { ...init, signal: client.signal }))]);
    expect(await stateOf()).toBe('awaiting_confirmation');
    expect((await serve(new Request(ORDERS_URL, init))).status).toBe(409);
    expect(route).toHaveBeenCalledOnce();
  });

  it.each([
    ['text', () => new Response('paid'), 'paid'],
    ['JSON', () => Response.json(7), '7'],
    ['a blob', () => new Response(new Blob(['paid'])), 'paid'],
    ['no body', () => new Response(), ''],
  ])('gets the replay of %s', async (_, respond, text) => {
    const { operation } = orders();
    const client = new AbortController();
    const route = vi.fn(() => client.abort() ?? respond());
    const serve = build(operation, route);
    await serve(new Request(ORDERS_URL, { ...init, signal: client.signal }));
    const replay = await serve(new Request(ORDERS_URL, init));
    expect([replay.status, await replay.text()]).toEqual([200, text]);
    expect(route).toHaveBeenCalledOnce();
  });
});
