import { FinalError } from 'semel';
import { httpHandler } from 'semel/http';
import { acceptJob, jobWorker, statusHandler } from 'semel/jobs';
import { httpApiEvent, restEvent, sqsEvent } from 'semel/testing';
import { describe, expect, it, vi } from 'vitest';
import { scene, throws, timeout } from '../operation/steps-support.js';

const accepting = {
  scope: 'caller',
  queueUrl: 'http://127.0.0.1/0/jobs',
  payload: (event) => JSON.parse(event.body),
  location: (id) => `/jobs/${id}`,
};

function api(options = {}, extra = {}) {
  const world = scene(options);
  const accept = acceptJob(world.operation, { ...accepting, ...extra });
  const status = statusHandler(world.operation, { scope: 'caller' });
  return {
    ...world,
    post: (sketch) =>
      accept(httpApiEvent({ key: 'k', caller: 'alice', body: { n: 1 }, ...sketch })),
    get: (path, caller = 'alice') => status(restEvent({ method: 'GET', path, caller })),
    work: (handler) =>
      jobWorker(world.operation, handler)(sqsEvent({ body: world.store.sent[0].message.body })),
  };
}

describe('acceptJob', () => {
  it('answers 202 with a Location, the same for a duplicate, and sends at most once more', async () => {
    const { post, store } = api();
    const [first, second] = [await post(), await post()];
    const { operationId, state } = JSON.parse(first.body);
    expect([first.statusCode, first.headers.Location, state]).toEqual([
      202,
      `/jobs/${operationId}`,
      'pending',
    ]);
    expect(first.headers).not.toHaveProperty('Idempotent-Replayed');
    expect(second).toEqual({
      ...first,
      headers: { ...first.headers, 'Idempotent-Replayed': 'true' },
    });
    // With no reconciler, the first duplicate makes sure that a message has gone out.
    await post();
    expect(store.sent).toHaveLength(2);
  });

  it('enqueues nothing for a duplicate of a finished job', async () => {
    const { post, work, store } = api();
    await post();
    await work(() => 'done');
    expect(JSON.parse((await post()).body).state).toBe('completed');
    expect(store.sent).toHaveLength(1);
  });

  it('answers 422 when the key comes back with another body', async () => {
    const { post } = api();
    await post();
    expect((await post({ body: { n: 2 } })).statusCode).toBe(422);
  });

  it.each([
    ['no key', { key: undefined }, 'Idempotency-Key'],
    ['a body that is not JSON', { body: '{' }, 'could not be read'],
    ['a group that SQS would refuse', { body: { group: 'a b' } }, 'groupId'],
  ])('answers 400 to %s, and records nothing', async (_, sketch, words) => {
    const { post, store } = api({}, { groupId: (event) => JSON.parse(event.body).group });
    expect(await post(sketch)).toMatchObject({
      statusCode: 400,
      body: expect.stringContaining(words),
    });
    expect([store.records(), store.sent]).toEqual([[], []]);
  });

  it.each([
    ['URLSearchParams', () => new URLSearchParams('n=1')],
    ['Map', () => new Map([['n', 1]])],
    ['Promise', () => ({ n: Promise.resolve(1) })],
  ])('accepts no job whose payload is a %s, which JSON would empty', async (kind, payload) => {
    const { post, store, harness } = api({}, { payload });
    expect([(await post()).statusCode, store.sent]).toEqual([400, []]);
    expect(harness.events.at(-1).error.message).toContain(kind);
  });

  it('answers 503 and sends nothing when the store is down', async () => {
    const { post, store } = api();
    vi.spyOn(store, 'create').mockImplementation(timeout);
    expect((await post()).statusCode).toBe(503);
    expect(store.sent).toEqual([]);
  });

  it('refuses a queue that is not a URL when it is set up', () => {
    expect(() => api({}, { queueUrl: 'jobs' })).toThrow("queueUrl is 'jobs'");
  });
});

describe('statusHandler', () => {
  it('follows a job from pending to its result', async () => {
    const { post, get, work } = api();
    const { Location } = (await post()).headers;
    const seen = [await get(Location)];
    await work(async ({ n }) => {
      seen.push(await get(Location));
      return { doubled: n * 2 };
    });
    seen.push(await get(`${Location.toUpperCase()}/`));
    expect(seen.map(({ body }) => JSON.parse(body))).toMatchObject([
      { state: 'pending', settled: false },
      { state: 'processing', settled: false },
      { state: 'completed', settled: true, result: { doubled: 2 } },
    ]);
    expect(seen.map(({ headers }) => [headers['Retry-After'], headers['Cache-Control']])).toEqual([
      ['1', 'no-store'],
      ['1', 'no-store'],
      [undefined, 'no-store'],
    ]);
  });

  it("shows a failure's result and not its message", async () => {
    const { post, get, work } = api();
    const { Location } = (await post()).headers;
    await work(throws(new FinalError('secret', { result: { code: 'declined' } })));
    const { body } = await get(Location);
    expect(JSON.parse(body)).toMatchObject({ state: 'failed', result: { code: 'declined' } });
    expect(body).not.toContain('secret');
  });

  it("keeps a stored response's cookies out of the body, where scripts could read them", async () => {
    const { operation, get, harness } = api();
    const response = { statusCode: 201, headers: { Location: '/orders/1' }, body: 'placed' };
    await httpHandler(operation, { scope: 'caller' }, () => ({
      ...response,
      headers: { ...response.headers, 'Set-Cookie': 'a=secret; HttpOnly' },
      multiValueHeaders: { 'set-cookie': ['b=secret; HttpOnly'] },
      cookies: ['c=secret; HttpOnly'],
    }))(httpApiEvent({ key: 'k', caller: 'alice' }));
    const { body } = await get(`/jobs/${harness.events.at(-1).operationId}`);
    expect(JSON.parse(body).result).toMatchObject(response);
    expect(body).not.toContain('secret');
  });

  it('answers 503 and reports a store failure when the store is down', async () => {
    const { get, store, harness, id } = api();
    vi.spyOn(store, 'get').mockImplementation(timeout);
    expect((await get(`/jobs/${id}`)).statusCode).toBe(503);
    expect(harness.events).toMatchObject([{ type: 'store-failed', operationId: id }]);
  });

  it('asks a client to poll slowly while a person decides', async () => {
    const { post, get, work, reconcileAfter } = api({ safeToRerun: false });
    const { Location } = (await post()).headers;
    await work(timeout);
    await reconcileAfter(61);
    const { body, headers } = await get(Location);
    expect([JSON.parse(body).state, headers['Retry-After']]).toEqual(['manual_review', '60']);
  });

  it('gives one and the same 404 for every record that the caller may not see', async () => {
    const { post, get, work, harness, store } = api();
    const { Location } = (await post()).headers;
    await work(() => 'private');
    const unknown = await get(`/jobs/${'0'.repeat(32)}`);
    const ofAnother = statusHandler(scene({ name: 'other', store }).operation, { scope: 'caller' });
    expect(unknown.statusCode).toBe(404);
    expect(await get(Location, 'bob')).toEqual(unknown);
    expect(await get('/jobs/not-an-id')).toEqual(unknown);
    expect(await ofAnother(restEvent({ path: Location, caller: 'alice' }))).toEqual(unknown);
    expect(harness.events.filter(({ type }) => type === 'refused')).toEqual([]);
  });

  it('answers 404 once the record has expired', async () => {
    const { post, get, work, harness } = api();
    const { Location } = (await post()).headers;
    await work(() => 'old');
    harness.advance(31 * 86_400);
    expect((await get(Location)).statusCode).toBe(404);
  });
});

describe('behind a load balancer with multi-value headers', () => {
  const alb = (sketch) => {
    const { headers: _, ...event } = restEvent(sketch);
    return { ...event, requestContext: { elb: { targetGroupArn: 'arn' } } };
  };

  it('every answer has the shape that it reads', async () => {
    const { operation } = scene();
    const accept = acceptJob(operation, { ...accepting, scope: 'public' });
    const status = statusHandler(operation, { scope: 'public' });
    const accepted = await accept(alb({ key: 'k', body: {} }));
    const [path] = accepted.multiValueHeaders.Location;
    const answers = [
      accepted,
      await accept(alb({ key: 'k', body: {} })),
      await accept(alb({ body: {} })),
      await status(alb({ method: 'GET', path })),
      await status(alb({ method: 'GET', path: '/jobs/none' })),
    ];
    expect(answers.map(({ statusCode }) => statusCode)).toEqual([202, 202, 400, 200, 404]);
    for (const answer of answers) {
      expect(answer).toMatchObject({
        isBase64Encoded: false,
        multiValueHeaders: { 'Content-Type': [expect.any(String)] },
      });
    }
  });
});
