// Two requests are one only if everything that Semel can see of them agrees.
import { createHmac } from 'node:crypto';
import { httpHandler } from 'semel/http';
import { acceptJob, statusHandler } from 'semel/jobs';
import { s3Key, sqsHandler } from 'semel/sqs';
import { httpApiEvent, sqsEvent } from 'semel/testing';
import { github, stripe, webhookHandler, webhookJob } from 'semel/webhooks';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { batchOf, failuresOf, input, key, post, shop } from './support.js';

const created = () => ({ statusCode: 201 });
const queueUrl = 'http://127.0.0.1/0/jobs';
const statusesOf = async (handler, ...events) => {
  const statuses = [];
  for (const event of events) statuses.push((await handler(event)).statusCode);
  return statuses;
};

describe('payload', () => {
  it('is required, and null says that there is none', async () => {
    const { run, operation, store } = shop();
    await expect(run(vi.fn(), { payload: undefined })).rejects.toThrow('payload: null');
    await expect(operation.enqueue({ scope: 's', key: 'k', queueUrl })).rejects.toThrow(
      'payload: null',
    );
    expect(store.records()).toEqual([]);
    await run(() => 'paid', { payload: null });
    await expect(run(vi.fn())).rejects.toMatchObject({ code: 'SEMEL_PAYLOAD_MISMATCH' });
  });

  it('is not compared for a record that was stored without one', async () => {
    const { run, store, record } = shop();
    await run(() => 'paid', { payload: null });
    await store.replace(record(), { ...record(), noPayload: undefined });
    expect(await run(vi.fn())).toBe('paid');
  });
});

describe.each(['undefined', 'null', 'order-undefined', 'undefined:7', '[object Object]'])(
  '%s',
  (text) => {
    it.each(['key', 'scope'])('is no %s at any edge', async (what) => {
      const { run, operation, harness, store } = shop();
      await expect(run(vi.fn(), { [what]: text })).rejects.toThrow('missing value');
      await expect(operation.enqueue({ ...input, queueUrl, [what]: text })).rejects.toThrow(
        'missing value',
      );
      const consumer = sqsHandler(operation, { key, [what]: () => text }, vi.fn());
      expect(failuresOf(await harness.invoke(consumer, batchOf('a')))).toEqual(['a']);
      const route = httpHandler(operation, { scope: 'public', [what]: () => text }, created);
      expect((await route(post())).statusCode).toBeGreaterThanOrEqual(400);
      expect(store.records()).toEqual([]);
    });
  },
);

describe('a custom fingerprint', () => {
  const serve = (fingerprint) =>
    httpHandler(shop().operation, { scope: 'public', fingerprint }, created);

  it.each([
    { path: '/orders/2/refund' },
    { method: 'DELETE' },
    { path: '/orders/1/refund?order=2' },
  ])('does not waive %j', async (other) => {
    const first = { path: '/orders/1/refund' };
    const events = [
      post(first),
      post({ ...first, body: { cents: 5 } }),
      post({ ...first, ...other }),
    ];
    expect(
      await statusesOf(
        serve(() => 'same'),
        ...events,
      ),
    ).toEqual([201, 201, 422]);
  });

  it('that is misspelt does not make all bodies equal', async () => {
    const handler = serve((event) => JSON.parse(event.body).misspelt);
    expect(await statusesOf(handler, post(), post(), post({ body: { cents: 5 } }))).toEqual([
      201, 201, 422,
    ]);
  });

  it('may be async', async () => {
    const handler = serve(async (event) => JSON.parse(event.body));
    const events = [post(), post(), post({ body: { cents: 5 } }), post({ body: '{' })];
    expect(await statusesOf(handler, ...events)).toEqual([201, 201, 422, 400]);
  });
});

it('a key with spaces inside its quotes is not taken for the key without', async () => {
  const handler = httpHandler(shop().operation, { scope: 'public' }, created);
  expect(await statusesOf(handler, post({ key: '"a"' }), post({ key: '" a "' }))).toEqual([
    201, 400,
  ]);
});

describe('one sub with two tenant claims', () => {
  const as = (claims, event = post()) => {
    event.requestContext.authorizer = { jwt: { claims: { iss: 'idp', sub: 'ann', ...claims } } };
    return event;
  };

  it('does not share a response, although a refreshed token does', async () => {
    const handler = httpHandler(shop().operation, { scope: 'caller' }, created);
    const events = [as({ org: 'a', exp: 1 }), as({ org: 'a', exp: 2 }), as({ org: 'b' }), as({})];
    expect(await statusesOf(handler, ...events)).toEqual([201, 201, 422, 422]);
  });

  it('does not share a job', async () => {
    const { operation } = shop();
    const accept = acceptJob(operation, {
      scope: 'caller',
      queueUrl,
      payload: () => 1,
      location: (id) => `/${id}`,
    });
    const path = (await accept(as({ org: 'a' }))).headers.Location;
    const ask = (org) => as({ org }, httpApiEvent({ method: 'GET', path }));
    expect(
      await statusesOf(statusHandler(operation, { scope: 'caller' }), ask('a'), ask('b')),
    ).toEqual([200, 404]);
  });
});

describe('a signed delivery', () => {
  const secret = 'secret';
  const sign = (text) => createHmac('sha256', secret).update(text).digest('hex');
  const fromGitHub = (installation) => {
    const body = JSON.stringify({ installation });
    return httpApiEvent({
      body,
      headers: { 'x-github-delivery': 'd', 'x-hub-signature-256': `sha256=${sign(body)}` },
    });
  };
  const fromStripe = (id, type, object = 'in_1') => {
    const [body, t] = [
      JSON.stringify({ id, type, data: { object: { id: object } } }),
      Math.floor(Date.now() / 1000),
    ];
    return httpApiEvent({
      body,
      headers: { 'stripe-signature': `t=${t},v1=${sign(`${t}.${body}`)}` },
    });
  };

  it('for a second GitHub app runs once too', async () => {
    const work = vi.fn();
    const handler = webhookHandler(shop().operation, github({ secret }), work);
    expect(await statusesOf(handler, ...[1, 2, 1, 2].map(fromGitHub))).toEqual([
      200, 200, 200, 200,
    ]);
    expect(work.mock.calls.map(([{ payload }]) => payload.installation)).toEqual([1, 2]);
  });

  it('for a second GitHub app is a job too', async () => {
    const { operation, store } = shop();
    const handler = webhookJob(operation, github({ secret }), { queueUrl });
    expect(await statusesOf(handler, ...[1, 2, 2].map(fromGitHub))).toEqual([200, 200, 200]);
    expect(new Set(store.sent.map(({ id }) => id)).size).toBe(2);
  });

  it('of another type under a used id runs too', async () => {
    const work = vi.fn();
    const handler = webhookHandler(shop().operation, stripe({ secret }), work);
    const events = ['a', 'b', 'b'].map((type) => fromStripe('e', type));
    expect([await statusesOf(handler, ...events), work.mock.calls.length]).toEqual([
      [200, 200, 200],
      2,
    ]);
  });

  it('that may only be rendered differently does not run, and is put before a person', async () => {
    const work = vi.fn();
    const { operation, record } = shop();
    const handler = webhookHandler(operation, { ...github({ secret }), sharesIds: false }, work);
    expect(await statusesOf(handler, fromGitHub(1), fromGitHub(2))).toEqual([200, 200]);
    expect([work.mock.calls.length, record().due.lane]).toEqual([1, 'review']);
  });

  it("does not get the answer to the handler's own call", async () => {
    const work = vi
      .fn(() => new Response('internal'))
      .mockReturnValueOnce(new Response(null, { status: 403 }));
    const handler = webhookHandler(shop({ safeToRerun: true }).operation, github({ secret }), work);
    await expect(handler(fromGitHub(1))).rejects.toThrow('403');
    expect(await handler(fromGitHub(1))).toMatchObject({ statusCode: 200, body: '' });
  });

  it('runs once for two events that a key joins', async () => {
    const work = vi.fn();
    const options = { key: ({ payload }) => payload.data.object.id };
    const handler = webhookHandler(shop().operation, stripe({ secret }), work, options);
    const events = [
      fromStripe('e1', 'invoice.paid'),
      fromStripe('e2', 'invoice.paid'),
      fromStripe('e3', 'invoice.voided'),
    ];
    expect(await statusesOf(handler, ...events)).toEqual([200, 200, 200]);
    expect(work).toHaveBeenCalledTimes(2);
  });
});

it("S3's test event is acknowledged without running", async () => {
  const { operation, harness } = shop();
  const work = vi.fn();
  const event = sqsEvent({ body: { Service: 'Amazon S3', Event: 's3:TestEvent' } });
  expect(
    failuresOf(await harness.invoke(sqsHandler(operation, { key: s3Key }, work), event)),
  ).toEqual([]);
  expect(work).not.toHaveBeenCalled();
});

it('two environments that draw the same random bytes do not take one claim for both', async () => {
  const crypto = (await import('node:crypto')).default;
  const { syncBuiltinESMExports } = await import('node:module');
  vi.spyOn(crypto, 'randomUUID').mockReturnValue('00000000-0000-4000-8000-000000000000');
  vi.spyOn(process.hrtime, 'bigint').mockReturnValue(1n);
  syncBuiltinESMExports();
  onTestFinished(() => {
    vi.restoreAllMocks();
    syncBuiltinESMExports();
  });
  const { run, act, effects } = shop();
  await Promise.allSettled(
    ['a', 'b'].map((awsRequestId) => run(act('pay'), { context: { awsRequestId } })),
  );
  expect(effects).toEqual(['pay']);
});

it.each(['uploads/undefined/cat.png', 'what-is-undefined-behaviour'])(
  '%s is a key',
  async (key) => {
    expect(await shop().run(() => 'done', { key })).toBe('done');
  },
);

it("a tracer's stamp in the payload of run does not count", async () => {
  const { run } = shop();
  const send = (trace) => run(() => trace, { payload: { cents: 5, _datadog: { trace } } });
  expect([await send(1), await send(2)]).toEqual([1, 1]);
});
