import { getRequestListener } from '@hono/node-server';
import { Hono } from 'hono';
import { setCookie } from 'hono/cookie';
import { cors } from 'hono/cors';
import { stream, streamSSE, streamText } from 'hono/streaming';
import { fetchHandler } from 'semel/fetch';
import { idempotentHono } from 'semel/http';
import { describe, expect, it, vi } from 'vitest';
import { held } from '../support.js';
import { listen, orders, PUBLIC } from './support.js';

const init = { method: 'POST', headers: { 'Idempotency-Key': 'k' }, body: '{"user":"ann"}' };
const post = () => new Request('http://shop.example/orders?a=1', init);

it('every option and the handler read the body of the very request, with further arguments', async () => {
  const { operation, recordOf } = orders();
  const options = {
    scope: async (request) => request.tenant + (await request.json()).user,
    subject: (request) => request.json(),
  };
  const handler = fetchHandler(
    operation,
    options,
    async (request, _, { id }) => new Response(id + (await request.text())),
  );
  const response = await handler(Object.assign(post(), { tenant: 'a-' }), { id: 7 });
  expect(await response.text()).toBe('7{"user":"ann"}');
  expect((await recordOf('a-ann')).subject).toEqual({ user: 'ann' });
});

it('runs nothing for a body that was read before', async () => {
  const { operation, stateOf } = orders();
  const request = post();
  await request.text();
  const response = await fetchHandler(operation, PUBLIC, () => new Response())(request);
  expect([(await response.json()).error.code, await stateOf()]).toEqual([
    'misconfigured',
    undefined,
  ]);
});

it('names the cause when the body was read before the Hono guard', async () => {
  const { operation, stateOf } = orders();
  const app = new Hono()
    .use((c, next) => c.req.raw.text().then(next))
    .post('/orders', idempotentHono(operation, PUBLIC), (c) => c.text('paid'))
    .onError((error, c) => c.text(error.message, 500));
  expect(await (await app.request(post())).text()).toContain('not c.req.raw');
  expect(await stateOf()).toBeUndefined();
});

it('leaves the outcome unknown when a streamed body fails', async () => {
  const { operation, stateOf } = orders();
  const body = new ReadableStream({ pull: (controller) => controller.error(new Error('Broke')) });
  await expect(fetchHandler(operation, PUBLIC, () => new Response(body))(post())).rejects.toThrow(
    'Broke',
  );
  expect(await stateOf()).toBe('awaiting_confirmation');
});

it('runs a handler that is guarded twice', async () => {
  const { operation } = orders();
  const inner = fetchHandler(operation, PUBLIC, (_, attempt) => Response.json(attempt.number));
  const response = await fetchHandler(operation, PUBLIC, (request) => inner(request))(post());
  expect(await response.json()).toBe(1);
});

it("under app.request, Hono's options get an event and the context, after a validator too", async () => {
  const { operation, recordOf } = orders();
  const guard = idempotentHono(operation, {
    scope: (_, c) => c.get('user'),
    subject: (event) => ({ ...JSON.parse(event.body), ...event.queryStringParameters }),
  });
  const signIn = async (c, next) => {
    c.set('user', (await c.req.json()).user);
    await next();
  };
  const app = new Hono().post('/orders', signIn, guard, async (c) =>
    c.json(await c.req.json(), 201),
  );
  expect(await (await app.request(post())).json()).toEqual({ user: 'ann' });
  expect((await app.request(post())).headers.get('idempotent-replayed')).toBe('true');
  expect((await recordOf('ann')).subject).toEqual({ user: 'ann', a: '1' });
});

it("under Hono, an earlier middleware's cookie does not displace those of a replay", async () => {
  const guard = idempotentHono(orders().operation, { scope: () => 'ann' });
  const visit = (c, next) => setCookie(c, 'visit', '1') ?? next();
  const app = new Hono().post(
    '/orders',
    visit,
    guard,
    (c) => setCookie(c, 'cart', 'a') ?? c.text('ok'),
  );
  const cookies = async () => (await app.request(post())).headers.getSetCookie();
  const expected = ['visit=1; Path=/', 'cart=a; Path=/'];
  expect([await cookies(), await cookies()]).toEqual([expected, expected]);
});

it("under Hono, a replay has the route's headers, and earlier ones only of its own request", async () => {
  const sessions = ['first', undefined, 'third'];
  const defaults = (c, next) => {
    c.header('Cache-Control', 'public');
    c.header('X-Session', sessions.shift());
    return next();
  };
  const guard = idempotentHono(orders().operation, PUBLIC);
  const route = (c) => c.header('Cache-Control', 'no-store') ?? c.text('ok');
  const app = new Hono().post('/orders', defaults, guard, route);
  async function sent() {
    const { headers } = await app.request(post());
    return [headers.get('cache-control'), headers.get('x-session')];
  }
  expect([await sent(), await sent(), await sent()]).toEqual([
    ['no-store', 'first'],
    ['no-store', null],
    ['no-store', 'third'],
  ]);
});

class Extended extends Request {
  get tenant() {
    return 'a';
  }
}

it.each([
  ['a plain request', post, undefined],
  ['a subclass', () => new Extended(post()), 'a'],
  ['a request with a member of its own', () => Object.assign(post(), { tenant: 'a' }), 'a'],
])("Hono's route can forward %s whole", async (_, make, tenant) => {
  const app = new Hono().post('/orders', idempotentHono(orders().operation, PUBLIC), async (c) => {
    const copy = new Request(c.req.raw);
    const key = copy.headers.get('idempotency-key');
    return c.json({ url: copy.url, key, body: await copy.text(), tenant: c.req.raw.tenant });
  });
  const expected = { url: post().url, key: 'k', body: init.body, tenant };
  expect(await (await app.fetch(make())).json()).toEqual(expected);
});

it("Hono's route still hears that its client has left", async () => {
  const client = new AbortController();
  const app = new Hono().post('/orders', idempotentHono(orders().operation, PUBLIC), (c) => {
    client.abort();
    return c.json(c.req.raw.signal.aborted);
  });
  expect(await (await app.fetch(new Request(post(), { signal: client.signal }))).json()).toBe(true);
});

it('runs a Hono route whose whole app is guarded too', async () => {
  const { operation } = orders();
  const app = new Hono().post('/orders', idempotentHono(operation, PUBLIC), (c) =>
    c.json(c.get('attempt').number),
  );
  const response = await fetchHandler(operation, PUBLIC, (request) => app.fetch(request))(post());
  expect(await response.json()).toBe(1);
});

it('refuses a body that is over the limit, whatever length it declares', async () => {
  const headers = { ...init.headers, 'content-length': '2' };
  const request = new Request(post(), { headers, body: Buffer.alloc(32 * 1024 * 1024 + 1) });
  const response = await fetchHandler(orders().operation, PUBLIC, () => new Response())(request);
  expect(response.status).toBe(413);
});

it('gives a long response to its first caller as a replay gives it, and adds no type', async () => {
  const body = 'é'.repeat(5000);
  const handler = fetchHandler(orders().operation, PUBLIC, () => ({
    statusCode: 201,
    headers: { expires: new Date(0) },
    body,
  }));
  for (const response of [await handler(post()), await handler(post())]) {
    const { headers } = response;
    expect([await response.text(), headers.get('expires'), headers.get('content-type')]).toEqual([
      body,
      '1970-01-01T00:00:00.000Z',
      null,
    ]);
  }
});

const listenTo = (app) => listen(getRequestListener(app.fetch, { overrideGlobalObjects: false }));

it.each([
  ['c.text', (c) => c.text('ok')],
  ['a Response', () => new Response('ok')],
])("Hono's cors answers each origin for itself, when the route gives %s", async (_, route) => {
  const origins = ['http://a.example', 'http://b.example'];
  const guard = idempotentHono(orders().operation, PUBLIC);
  const send = await listenTo(new Hono().post('/orders', cors({ origin: origins }), guard, route));
  const allowed = [];
  for (const origin of [...origins, 'http://c.example'])
    allowed.push((await send({ headers: { origin } })).headers['access-control-allow-origin']);
  expect(allowed).toEqual([...origins, undefined]);
});

it("under Hono, an earlier middleware's cookie is for its own caller only", async () => {
  const { operation, recordOf } = orders();
  const sessions = ['ann', undefined];
  const session = (c, next) => {
    const id = sessions.shift();
    if (id) setCookie(c, 'sid', id);
    return next();
  };
  const guard = idempotentHono(operation, { scope: () => 'acme' });
  const app = new Hono().post('/orders', session, guard, (c) => c.text('ok'));
  const cookies = async () => (await app.request(post())).headers.getSetCookie();
  expect([await cookies(), await cookies()]).toEqual([['sid=ann; Path=/'], []]);
  expect(JSON.stringify(await recordOf('acme'))).not.toContain('sid=');
});

describe.each(Object.entries({ stream, streamText, streamSSE }))("Hono's %s", (_, helper) => {
  const broken = (output) => output.write('half').then(() => JSON.parse('{'));

  async function serve(write, onError = () => {}) {
    const parts = orders();
    const route = vi.fn((c) =>
      helper(
        c,
        (output) => write(output, c),
        (error) => onError(error, c),
      ),
    );
    const guard = idempotentHono(parts.operation, PUBLIC);
    return { ...parts, route, send: await listenTo(new Hono().post('/orders', guard, route)) };
  }

  it('hides a failure, so its body goes to the first caller only', async () => {
    const { send, route } = await serve(broken);
    expect((await send()).text).toMatch(/^half/);
    expect((await send()).problem).toBe('result-lost');
    expect(route).toHaveBeenCalledOnce();
  });

  it('leaves the outcome unknown if its error is put in c.error', async () => {
    const { send } = await serve(broken, (error, c) => Object.assign(c, { error }));
    expect((await send()).text).toMatch(/^half/);
    expect((await send()).problem).toBe('outcome-unknown');
  });

  it("gives way to a commit's result", async () => {
    const result = { statusCode: 201, body: 'whole' };
    const { send } = await serve((_, c) => c.get('attempt').commit({ result }));
    expect([(await send()).text, (await send()).text]).toEqual(['whole', 'whole']);
  });
});

it.each([
  ['c.body', (c, body) => c.body(body)],
  ['a Response', (_, body) => new Response(body)],
])('Hono replays a stream in %s, whose failure would show', async (_, respond) => {
  const route = (c) => respond(c, new Blob(['whole']).stream());
  const guard = idempotentHono(orders().operation, PUBLIC);
  const send = await listenTo(new Hono().post('/orders', guard, route));
  await send();
  expect(await send()).toMatchObject({ text: 'whole', isReplay: true });
});

it.each([
  ['fetchHandler', (operation, work) => fetchHandler(operation, PUBLIC, work)],
  ['Hono', (operation, work) => new Hono().post(idempotentHono(operation, PUBLIC), work).fetch],
])('%s does not take a retry with the very same Request for a second guard', async (_, build) => {
  const { work, started, release } = held(() => new Response('paid'));
  const handler = build(orders().operation, work);
  const headers = { 'Idempotency-Key': 'k' };
  const request = new Request('http://localhost/', { method: 'POST', headers });
  const first = handler(request);
  await started;
  work.mockImplementation(() => new Response('paid again'));
  expect((await handler(request)).status).toBe(409);
  release();
  expect(await (await first).text()).toBe('paid');
  expect(await (await handler(request)).text()).toBe('paid');
});
