// The guard under an edge that has nothing of Lambda: Node's own HTTP server.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { expect, it, onTestFinished, vi } from 'vitest';
import { HttpGuard } from '../../src/http/guard.js';
import { created, held, setUp } from './support.js';

async function requestOf(incoming) {
  const url = new URL(incoming.url, 'http://127.0.0.1');
  return {
    method: incoming.method,
    path: url.pathname,
    query: [...url.searchParams],
    header: (name) => incoming.headersDistinct[name] ?? [],
    headers: () => Object.entries(incoming.headers),
    body: await buffer(incoming),
  };
}

async function listen(route, options = {}) {
  const { operation } = setUp();
  const guard = new HttpGuard('plainHandler', operation, { scope: 'public', ...options });
  const work = vi.fn(route);
  async function answer(incoming) {
    const checked = await guard.check({ request: await requestOf(incoming), event: incoming });
    if (checked.kind === 'unguarded') return work();
    return checked.kind === 'answered' ? checked.response : checked.run(work);
  }
  const server = createServer(async (incoming, outgoing) => {
    const { statusCode, headers, body } = await answer(incoming);
    outgoing.writeHead(statusCode, headers).end(body);
  }).listen(0, '127.0.0.1');
  onTestFinished(() => void server.close().closeAllConnections());
  await once(server, 'listening');
  const url = `http://127.0.0.1:${server.address().port}/orders`;
  const send = ({ headers = {}, ...init } = {}) =>
    fetch(url, {
      method: 'POST',
      headers: { 'Idempotency-Key': 'k', ...headers },
      body: '{"a":1,"b":2}',
      ...init,
    });
  return { send, work };
}

const problemOf = async (response) => `${response.status} ${(await response.json()).error.code}`;

it('runs a request once, replays another spelling of it, and refuses another meaning', async () => {
  const { send, work } = await listen(created);
  expect((await send()).headers.get('idempotent-replayed')).toBeNull();
  const replay = await send({ body: '{ "b": 2, "a": 1 }' });
  expect([replay.status, await replay.text()]).toEqual([201, 'ok']);
  expect(replay.headers.get('idempotent-replayed')).toBe('true');
  expect(await problemOf(await send({ body: '{"a":2}' }))).toBe('422 key-reused');
  expect(work).toHaveBeenCalledOnce();
});

it('wants a key of a POST, and none of a GET', async () => {
  const { send } = await listen(created);
  const headers = { 'Idempotency-Key': '' };
  expect(await problemOf(await send({ headers }))).toBe('400 key-missing');
  expect((await send({ headers, method: 'GET', body: null })).status).toBe(201);
});

it('holds the key while the work runs, and after a 500', async () => {
  const { work, started, release } = held(() => ({ statusCode: 500 }));
  const { send } = await listen(work);
  const first = send();
  await started;
  expect(await problemOf(await send())).toBe('409 in-progress');
  release();
  expect((await first).status).toBe(500);
  expect(await problemOf(await send())).toBe('409 outcome-unknown');
});

it("replays a cookie under a tenant's scope to the same credentials only", async () => {
  const { send } = await listen(() => ({ statusCode: 200, headers: { 'Set-Cookie': 'a=1' } }), {
    scope: (incoming) => incoming.headers.tenant,
  });
  const cookieFor = async (authorization) =>
    (await send({ headers: { tenant: 'acme', authorization } })).headers.get('set-cookie');
  const cookies = [await cookieFor('ann'), await cookieFor('ann'), await cookieFor('bob')];
  expect(cookies).toEqual(['a=1', 'a=1', null]);
});

it("runs nothing under scope 'caller' where nobody has verified the caller", async () => {
  const { send, work } = await listen(created, { scope: 'caller' });
  expect(await problemOf(await send())).toBe('500 misconfigured');
  expect(work).not.toHaveBeenCalled();
});
