// A replay is the response that was sent, and holds nothing that was for its first caller alone.
import cors from '@middy/http-cors';
import { createError } from '@middy/util';
import { FinalError } from 'semel';
import { httpHandler, idempotentHttp } from 'semel/http';
import { sqsHandler } from 'semel/sqs';
import { describe, expect, it, vi } from 'vitest';
import { batchOf, fail, failuresOf, input, key, MIDDYS, post, shop, unsafe } from './support.js';

const marked = (response) => ({
  ...response,
  headers: { ...response.headers, 'Idempotent-Replayed': 'true' },
});

describe.each(MIDDYS)('under %s', (_, middy) => {
  const user = () => ({
    statusCode: 201,
    body: JSON.stringify({ name: 'ann', passwordHash: 'x' }),
  });
  const stripped = (response) =>
    Object.assign(response, { body: response.body.replace(',"passwordHash":"x"', '') });
  const strip = { after: (request) => void stripped(request.response) };

  function serve(outer, work = user, inner = []) {
    const world = shop();
    const spy = vi.fn(work);
    const handler = middy(spy).use([
      ...outer,
      idempotentHttp(world.operation, { scope: 'public' }),
      ...inner,
    ]);
    return { ...world, work: spy, send: () => world.harness.invoke(handler, post()) };
  }

  it.each([
    ['changes the response', [strip]],
    [
      'replaces it',
      [
        {
          after(request) {
            request.response = stripped({ ...request.response });
          },
        },
      ],
    ],
    ['returns it', [{ after: async (request) => stripped({ ...request.response }) }]],
    [
      'follows one that awaits it',
      [
        strip,
        {
          async after(request) {
            request.response = await request.response;
          },
        },
      ],
    ],
    ['follows a commit', [strip], (_, { attempt }) => attempt.commit({ result: user() })],
    ['meets a frozen response', [strip], () => Object.freeze(user())],
  ])('an earlier after hook that %s counts for the replay', async (_, outer, work) => {
    const { send, store } = serve(outer, work);
    const first = await send();
    expect(first).toEqual({ statusCode: 201, body: '{"name":"ann"}' });
    expect(await send()).toEqual(marked(first));
    expect(JSON.stringify(store.records())).not.toContain('passwordHash');
  });

  it('a later after hook that ends the chain does not keep the response from being stored', async () => {
    const { send } = serve([], user, [{ after: (request) => stripped(request.response) }]);
    expect(marked(await send())).toEqual(await send());
  });

  it.each([
    [
      'sets a 500',
      (request) => {
        request.response = { statusCode: 500, headers: { 'X-Error': '1' }, body: 'Oops' };
      },
    ],
    [
      'changes the response to a 500',
      (request) => {
        request.response ??= {};
        Object.assign(request.response, { statusCode: 500, body: 'Oops' });
      },
    ],
  ])('an onError hook that %s does not change a replay', async (_, onError) => {
    const { send } = serve([cors({ origin: '*' }), { onError }]);
    expect(marked(await send())).toEqual(await send());
  });

  it("an onError hook that returns a 500 skips earlier hooks' headers, and changes no more", async () => {
    const { send } = serve([cors({ origin: '*' }), { onError: () => ({ statusCode: 500 }) }]);
    await send();
    expect(await send()).toEqual(marked(user()));
  });

  it('an onError hook that throws stops one replay at most', async () => {
    const { send, work } = serve([{ onError: (request) => fail(request.error) }]);
    const first = await send();
    await send().catch(() => {});
    expect([await send(), work.mock.calls.length]).toEqual([marked(first), 1]);
  });

  it('a hook that dresses a 500 up as a 200 completes nothing', async () => {
    const after = (request) => void Object.assign(request.response, { statusCode: 200 });
    const { send, record } = serve([], () => ({ statusCode: 500 }), [{ after }]);
    await send();
    expect(record().state).toBe('awaiting_confirmation');
  });

  it("hooks around httpHandler meet a replay in the handler's own form", async () => {
    const { operation, harness } = shop();
    const inner = httpHandler(operation, { scope: 'public' }, () => ({
      name: 'ann',
      passwordHash: 'x',
    }));
    const handler = middy(inner).after(
      (request) => void Reflect.deleteProperty(request.response, 'passwordHash'),
    );
    const send = () => harness.invoke(handler, post());
    expect([await send(), await send()]).toEqual([{ name: 'ann' }, { name: 'ann' }]);
  });
});

describe('a cookie', () => {
  const cookie = 'session=secret';
  const response = {
    statusCode: 400,
    cookies: [cookie],
    headers: { 'SET-COOKIE': cookie },
    multiValueHeaders: { 'Set-Cookie': [cookie] },
  };
  const ways = [
    ['a response', () => response],
    ['a commit', (_, { attempt }) => attempt.commit({ result: response })],
    ['FinalError', () => fail(new FinalError('no', { result: response }))],
    ['an HTTP error', () => fail(Object.assign(createError(400), { headers: response.headers }))],
  ];
  const textOf = (answer) => answer.catch((error) => ({ ...error })).then(JSON.stringify);

  it.each(ways)('in %s under a public scope reaches the first caller only', async (_, work) => {
    const { operation, store } = shop();
    const handler = httpHandler(operation, { scope: 'public' }, work);
    expect(await textOf(handler(post()))).toContain(cookie);
    expect(await textOf(handler(post()))).not.toContain(cookie);
    expect(JSON.stringify(store.records())).not.toContain(cookie);
  });

  it.each(ways)(
    "in %s under a tenant's scope is replayed to the same credentials only",
    async (_, work) => {
      const handler = httpHandler(shop().operation, { scope: () => 'acme' }, work);
      const send = (authorization) =>
        textOf(handler(post({ headers: authorization ? { authorization } : {} })));
      const texts = [await send('ann'), await send('ann'), await send('bob'), await send()];
      expect(texts.map((text) => text.includes(cookie))).toEqual([true, true, false, false]);
    },
  );

  it('is replayed only to the same client certificate', async () => {
    const handler = httpHandler(shop().operation, { scope: () => 'acme' }, () => response);
    const getsCookie = async (subjectDN) => {
      const event = post();
      event.requestContext.authentication = { clientCert: { subjectDN, issuerDN: 'CN=ca' } };
      return (await textOf(handler(event))).includes(cookie);
    };
    const got = [
      await getsCookie('CN=ann'),
      await getsCookie('CN=ann'),
      await getsCookie('CN=bob'),
    ];
    expect(got).toEqual([true, true, false]);
  });

  it('is replayed only to the same credentials in any header, however it is spelled', async () => {
    const handler = httpHandler(shop().operation, { scope: () => 'acme' }, () => response);
    const getsCookie = async (headers) =>
      (
        await textOf(handler({ ...post(), headers: { 'idempotency-key': 'k', ...headers } }))
      ).includes(cookie);
    expect([
      await getsCookie({ 'x-auth-token': 'ann', 'x-amzn-trace-id': '1' }),
      await getsCookie({ 'X-Auth-Token': 'ann', 'x-amzn-trace-id': '2' }),
      await getsCookie({ 'x-auth-token': 'bob' }),
      await getsCookie({}),
    ]).toEqual([true, true, false, false]);
  });
});

class Money {
  currency = 'EUR';
  #cents = 5;
  get cents() {
    return this.#cents;
  }
}

describe.each([
  ['Map', new Map([['a', 1]])],
  ['Set', new Set([1])],
  ['RegExp', /a/],
  ['Money', new Money()],
  ['Infinity', Number.POSITIVE_INFINITY],
])('a nested %s', (kind, value) => {
  const nested = { items: [{ value }] };
  const queueUrl = 'http://127.0.0.1/0/queue';

  it('is refused in an input, before anything is stored', async () => {
    const { operation, run, store } = shop();
    await expect(operation.enqueue({ ...input, queueUrl, payload: nested })).rejects.toThrow(kind);
    await expect(run(vi.fn(), { subject: nested })).rejects.toThrow(kind);
    expect(store.records()).toEqual([]);
  });

  it('is refused in a message, before the commit', async () => {
    const { run, store } = shop();
    const messages = [{ queueUrl, body: nested }];
    await expect(run((attempt) => attempt.commit({ messages }))).rejects.toThrow(kind);
    expect(store.sent).toEqual([]);
  });

  it('in a result is refused to whoever reads it, and the work does not run again', async () => {
    const { run } = shop({ safeToRerun: true, steps: { load: unsafe } });
    const load = vi.fn(() => nested);
    for (let n = 0; n < 2; n++) {
      await expect(run(load, { key: 'a' })).rejects.toThrow(kind);
      await expect(
        run(async (attempt) => (await attempt.step('load', load)).items),
      ).rejects.toThrow(kind);
    }
    expect(load).toHaveBeenCalledTimes(2);
  });

  it('in a result that nobody reads fails no message', async () => {
    const { operation, harness } = shop({ safeToRerun: true, steps: { save: unsafe } });
    const handler = sqsHandler(operation, { key }, (record, attempt) =>
      key(record) === 'a' ? nested : attempt.step('save', () => nested),
    );
    expect(failuresOf(await harness.invoke(handler, batchOf('a', 'b')))).toEqual([]);
  });
});
