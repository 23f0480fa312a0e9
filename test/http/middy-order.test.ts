// What other middlewares do for one request must hold for that request alone, wherever they stand.
import cors from '@middy/http-cors';
import errorHandler from '@middy/http-error-handler';
import { createError } from '@middy/util';
import { httpHandler, idempotentHttp } from 'semel/http';
import { describe, expect, it, vi } from 'vitest';
import { restEvent } from '../../src/testing/http-events.js';
import { created, isReplay, MIDDYS, post, setUp } from './support.js';

const TENANT = { scope: (event) => event.headers['x-tenant'] };
const as = (user, eventOf = post) =>
  eventOf({
    key: 'k',
    body: { amount: 5 },
    headers: { 'x-tenant': 'acme', origin: `https://${user}.example`, ...(user && { user }) },
  });

describe.each(MIDDYS)('%s', (_, middy) => {
  const positions = {
    before: (operation, hooks, work, options) =>
      middy(work).use([...hooks, idempotentHttp(operation, options)]),
    after: (operation, hooks, work, options) =>
      middy(work).use([idempotentHttp(operation, options), ...hooks]),
    around: (operation, hooks, work, options) =>
      middy(httpHandler(operation, options, work)).use(hooks),
  };

  function serve(position, hooks, handler = created, options = TENANT) {
    const { operation, harness, store } = setUp();
    const work = vi.fn(handler);
    const guarded = positions[position](operation, hooks, work, options);
    return { store, work, send: (event) => harness.invoke(guarded, event) };
  }

  describe.each(Object.keys(positions))(
    "an after hook that is registered %s Semel's",
    (position) => {
      const session = {
        after({ event, response }) {
          const { user } = event.headers;
          response.headers ??= {};
          response.headers['X-Token'] = `token-${user}`;
          response.headers.Server = `for-${user}`;
          // Another user's replay comes without cookies.
          const cookies = response.cookies ?? response.multiValueHeaders?.['Set-Cookie'];
          cookies?.push(`session=${user}`);
        },
      };
      const hooks = () => [cors({ origins: ['https://ann.example'] }), session];
      const own = () => ({ ...created(), headers: { Server: 'shop' }, cookies: ['cart=1'] });

      it.each([
        ['a response', own, post],
        ['a response to a REST API', own, restEvent],
        ['a commit', (_, { attempt }) => attempt.commit({ result: own() }), post],
      ])('adds to %s for its own caller only', async (what, handler, eventOf) => {
        const { send, store } = serve(position, hooks(), handler);
        const first = JSON.stringify(await send(as('ann', eventOf)));
        // A commit's result takes the place of what later hooks have worked on.
        const isReplaced = what === 'a commit' && position === 'after';
        const added = isReplaced ? [] : ['token-ann', 'for-ann', 'session=ann', 'ann.example'];
        for (const part of [...added, 'cart=1']) expect(first).toContain(part);
        const replay = await send(as('bob', eventOf));
        expect(isReplay(replay)).toBe(true);
        expect(JSON.stringify([replay, store.records()])).not.toMatch(/\bann\b/);
        for (const part of ['cart=1', 'shop'])
          expect(JSON.stringify(store.records())).toContain(part);
      });

      it('leaves nothing in headers that the handler gives to every request', async () => {
        const shared = own();
        const { send, store } = serve(position, hooks(), () => shared);
        await send(as('ann'));
        const other = as('bob');
        other.headers['idempotency-key'] = 'other';
        await send(other);
        expect(store.records()).toHaveLength(2);
        expect(JSON.stringify(store.records())).not.toMatch(/\bann\b/);
      });

      it("keeps a header out of a replay if it removes it, and its body's type in", async () => {
        const after = ({ response }) => {
          delete response.headers.Server;
          response.headers['Content-Type'] = 'text/csv';
        };
        const { send } = serve(position, [{ after }], own);
        await send(as('ann'));
        expect((await send(as('ann'))).headers).toEqual({
          'Content-Type': 'text/csv',
          'Idempotent-Replayed': 'true',
        });
      });
    },
  );

  describe("authentication that is registered after Semel's", () => {
    const check = (event) => {
      if (!event.headers.user) throw createError(401);
    };
    const plain = { before: ({ event }) => check(event) };
    const secret = () => ({ statusCode: 201, body: 'secret' });
    const textOf = (sent) => sent.catch(({ message }) => message).then(JSON.stringify);

    it.each([
      ['a response', secret],
      ['a text', () => 'secret'],
      ['an HTTP error', () => Promise.reject(createError(404, 'secret'))],
    ])('decides who gets the replay of %s', async (_, handler) => {
      const { send, work } = serve('after', [plain], handler);
      expect(await textOf(send(as('ann')))).toContain('secret');
      expect(await textOf(send(as()))).toBe('"Unauthorized"');
      expect(await textOf(send(as('bob')))).toContain('secret');
      expect(work).toHaveBeenCalledOnce();
    });

    it('still decides when an onError hook throws', async () => {
      const rethrow = { onError: ({ error }) => Promise.reject(error) };
      const { send } = serve('after', [rethrow, plain], secret);
      for (const user of ['ann', 'ann', undefined]) await textOf(send(as(user)));
      expect(await textOf(send(as()))).toBe('"Unauthorized"');
    });

    const withContext = ({ event, context }) => {
      check(event);
      context.user = event.headers.user;
    };
    it.each([
      ['at once', withContext],
      ['after a wait', (request) => Promise.resolve(request).then(withContext)],
      [
        'to log a refusal',
        async (request) => {
          if (!request.event.headers.user) throw createError(401, request.context.awsRequestId);
        },
      ],
    ])('is not passed when it reads the context %s', async (_, before) => {
      const { send, work } = serve('after', [{ before: () => {} }, { before }], secret);
      expect((await send(as('ann'))).body).toBe('secret');
      await expect(send(as())).rejects.toThrow('Register idempotentHttp last');
      expect(work).toHaveBeenCalledOnce();
    });

    it('is not passed where stack traces tell nothing', async () => {
      const { send } = serve('after', [{ before: withContext }], secret);
      await send(as('ann'));
      const blind = vi.spyOn(Error, 'captureStackTrace').mockImplementation((holder) => {
        holder.stack = 'Error';
      });
      const sent = send(as()).finally(() => blind.mockRestore());
      await expect(sent).rejects.toThrow('Register idempotentHttp last');
    });

    it('is not passed by a failure that is replayed to a REST API', async () => {
      const declined = () => ({ statusCode: 402, cookies: ['a=1'], body: 'secret' });
      const { send } = serve('after', [{ before: withContext }], declined);
      await send(as('ann', restEvent));
      await expect(send(as('bob', restEvent))).rejects.toThrow('Register idempotentHttp last');
    });

    it('keeps its own refusal when it catches every error', async () => {
      const before = (request) => {
        try {
          withContext(request);
        } catch {
          throw createError(401);
        }
      };
      const { send } = serve('after', [errorHandler({ logger: false }), { before }], secret);
      await send(as('ann'));
      expect((await send(as())).statusCode).toBe(401);
    });

    it('may read the context where AWS has verified the caller', async () => {
      const { send } = serve('after', [{ before: withContext }], secret, { scope: 'caller' });
      const event = as('ann');
      event.requestContext.authorizer = { jwt: { claims: { iss: 'idp', sub: 'ann' } } };
      await send(event);
      expect(isReplay(await send(event))).toBe(true);
    });
  });
});
