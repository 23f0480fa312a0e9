import { NotFoundException, RequestTimeoutException } from '@nestjs/common';
import { finalize, from, map, retry, tap, throwError, timeout } from 'rxjs';
import { idempotentNest } from 'semel/nest';
import { expect, it, vi } from 'vitest';
import { held } from '../support.js';
import { listen, nestApp, orders, PUBLIC, renderAs400 } from './support.js';

const UNKNOWN = 'awaiting_confirmation';
const around = (operator) => ({ intercept: (_, next) => next.handle().pipe(operator) });

async function serve(route, outer = [], setUp = undefined) {
  const parts = orders();
  const app = await nestApp([...outer, idempotentNest(parts.operation, PUBLIC)], route, setUp);
  return { ...parts, send: await listen(app) };
}

it('replays an HttpException as Nest rendered it', async () => {
  const route = vi.fn(() => Promise.reject(new NotFoundException('No cart')));
  const { send, stateOf } = await serve(route);
  const { status, text } = await send();
  expect([status, JSON.parse(text).message, await stateOf()]).toEqual([404, 'No cart', 'failed']);
  expect(await send()).toMatchObject({ status, text, isReplay: true });
  expect(route).toHaveBeenCalledOnce();
});

it("replays only past Nest's guards, and as an outer interceptor left the result", async () => {
  const signedIn = { canActivate: (context) => !context.getArgs()[0].headers.authorization };
  const { send } = await serve(
    () => 1,
    [around(map((data) => ({ data })))],
    (app) => app.useGlobalGuards(signedIn),
  );
  expect([(await send()).text, (await send()).text]).toEqual(['{"data":1}', '{"data":1}']);
  expect((await send({ headers: { authorization: 'expired' } })).status).toBe(403);
});

it("does not store a filter's 400 for an interceptor that fails after the work", async () => {
  const { send, stateOf } = await serve(() => 1, [around(map(() => JSON.parse('{')))], renderAs400);
  expect([(await send()).status, await stateOf()]).toEqual([400, UNKNOWN]);
});

it('keeps the claim past a timeout, until the handler ends', async () => {
  const { work, release } = held();
  const limit = timeout({ each: 200, with: () => throwError(() => new RequestTimeoutException()) });
  const { send, stateOf } = await serve(work, [around(limit)]);
  expect([(await send()).status, (await send()).problem]).toEqual([408, 'in-progress']);
  release();
  await expect.poll(() => stateOf()).toBe(UNKNOWN);
});

it("does not store a filter's 400 for a timeout", async () => {
  const { work, release } = held();
  const { send, stateOf } = await serve(work, [around(timeout(200))], renderAs400);
  expect([(await send()).status, await stateOf()]).toEqual([400, 'processing']);
  release();
  await expect.poll(() => stateOf()).toBe(UNKNOWN);
});

it('keeps the claim of an Observable whose client has hung up, until it ends', async () => {
  const { work, started, release } = held();
  const { send, stateOf } = await serve(() => from(work()));
  const client = new AbortController();
  const first = send({ signal: client.signal });
  await started;
  client.abort();
  await expect(first).rejects.toThrow('aborted');
  expect((await send()).problem).toBe('in-progress');
  release();
  await expect.poll(() => stateOf()).toBe(UNKNOWN);
});

it.each([
  ["Nest's own filter", undefined],
  ['a filter that renders everything', renderAs400],
])(
  'outer interceptors see a replay or a refusal end, but not succeed, under %s',
  async (_, setUp) => {
    const [succeeded, ended] = [vi.fn(), vi.fn()];
    const { send } = await serve(
      () => 'paid',
      [around(finalize(ended)), around(tap(succeeded))],
      setUp,
    );
    await send();
    expect(await send()).toMatchObject({ status: 201, text: 'paid', isReplay: true });
    expect(await send({ body: '{}' })).toMatchObject({ status: 422, problem: 'key-reused' });
    expect([succeeded.mock.calls.length, ended.mock.calls.length]).toEqual([1, 3]);
  },
);

it('does not let an outer interceptor run failed work again', async () => {
  const route = vi.fn(() => Promise.reject(new Error('The reply was lost')));
  const { send, stateOf } = await serve(route, [around(retry(2))]);
  await send();
  expect([route.mock.calls.length, await stateOf()]).toEqual([1, UNKNOWN]);
});

it.each([
  ['a result', () => 'paid'],
  ['an HttpException', () => Promise.reject(new NotFoundException())],
])('what an outer interceptor adds to %s is for its own caller only', async (_, end) => {
  const session = {
    intercept(context, next) {
      const [{ headers }, response] = context.getArgs();
      const add = () =>
        response.set({ 'X-Token': headers.user, Server: headers.user }).cookie('sid', headers.user);
      return next.handle().pipe(tap({ next: add, error: add }));
    },
  };
  const { operation, recordOf } = orders();
  const route = (_, response) => response.set('Server', 'shop').cookie('cart', '1') && end();
  const guard = idempotentNest(operation, { scope: () => 'acme' });
  const send = await listen(await nestApp([session, guard], route));
  const first = await send({ headers: { user: 'ann' } });
  expect(first.headers).toMatchObject({
    'x-token': 'ann',
    server: 'ann',
    'set-cookie': ['cart=1; Path=/', 'sid=ann; Path=/'],
  });
  const replay = await send({ headers: { user: 'bob' } });
  expect(replay).toMatchObject({ isReplay: true, status: first.status, text: first.text });
  const { etag, 'content-type': type } = first.headers;
  expect(replay.headers).toMatchObject({ server: 'shop', etag, 'content-type': type });
  expect(replay.headers['set-cookie']).toBeUndefined();
  const own = await send({ headers: { user: 'ann' } });
  expect(own.headers['set-cookie']).toEqual(['cart=1; Path=/']);
  expect(JSON.stringify([replay.headers, await recordOf('acme')])).not.toMatch(/\bann\b/);
});
