import { gzipSync } from 'node:zlib';
import middy from '@middy/core';
import { idempotentHttp } from 'semel/http';
import { describe, expect, it } from 'vitest';
import { readRequest } from '../../src/http/lambda/request.js';
import { albEvent, httpApiEvent, latticeEvent, restEvent } from '../../src/testing/http-events.js';
import { sqsEvent } from '../../src/testing/sqs-events.js';
import { headerOf, isReplay, problemOf, serveWith, TRIGGERS } from './support.js';

const multiValueAlb = (sketch) => albEvent(sketch, { multiValue: true });

describe.each(TRIGGERS)('through %s', (_, eventOf) => {
  const sketch = { key: 'k', path: '/orders?a=x%20y&b=%C3%A9', body: { amount: 5 } };

  it('a request runs once, replays, and refuses another meaning', async () => {
    const { send, work } = serveWith();
    const first = await send(eventOf(sketch));
    const respelled = { path: '/orders?b=%c3%a9&a=x+y', body: Buffer.from('{ "amount": 5 }') };
    const replay = await send(eventOf({ ...sketch, ...respelled }));
    expect([isReplay(first), isReplay(replay)]).toEqual([false, true]);
    expect([replay.statusCode, replay.body, headerOf(replay, 'Location')]).toEqual([
      201,
      'ok',
      '/orders/1',
    ]);
    const other = await send(eventOf({ ...sketch, path: '/orders?a=x%2By&b=%C3%A9' }));
    expect(problemOf(other)).toBe('422 key-reused');
    expect(work).toHaveBeenCalledOnce();
  });

  it.each(['httpHandler', 'idempotentHttp'])(
    '%s replays a compressed body only to a retry that accepts it',
    async (edge) => {
      const body = gzipSync('ok').toString('base64');
      const headers = { 'Content-Encoding': 'gzip' };
      const work = () => ({ statusCode: 201, headers, body, isBase64Encoded: true });
      const { operation, harness, handler } = serveWith(work);
      const inMiddy = middy(work).use(idempotentHttp(operation, { scope: 'public' }));
      const send = (more) =>
        (edge === 'httpHandler' ? handler : inMiddy)(
          eventOf({ ...sketch, headers: more }),
          harness.context(),
        );
      const gzip = { 'Accept-Encoding': 'br, gzip' };
      expect([(await send(gzip)).body, (await send(gzip)).body]).toEqual([body, body]);
      const plain = await send({});
      expect([plain.body, plain.isBase64Encoded, headerOf(plain, 'Content-Encoding')]).toEqual([
        'ok',
        false,
        undefined,
      ]);
    },
  );

  it('a request that first came through another trigger replays', async () => {
    const { send } = serveWith();
    await send(httpApiEvent(sketch));
    expect(isReplay(await send(eventOf(sketch)))).toBe(true);
  });
});

describe('the shape of an answer', () => {
  const cookies = ['a=1; Expires=Thu, 01 Jan 2099 00:00:00 GMT', 'b=2'];
  const Vary = ['Origin', 'Accept'];
  const single = {
    headers: { Vary: 'Origin, Accept', 'set-cookie': cookies[0], 'Set-cookie': cookies[1] },
  };
  const multiple = { multiValueHeaders: { Vary, 'Set-Cookie': cookies } };

  it.each([
    ['a REST API', restEvent, multiple],
    ['an HTTP API', httpApiEvent, { headers: { Vary: 'Origin, Accept' }, cookies }],
    ['a load balancer', albEvent, single],
    ['a multi-value load balancer', multiValueAlb, multiple],
    ['Lattice', latticeEvent, single],
  ])('for %s keeps every header and cookie', async (_, eventOf, expected) => {
    const { send } = serveWith(() => ({
      statusCode: 200,
      multiValueHeaders: { Vary },
      cookies,
      body: '',
    }));
    expect(await send(eventOf({ key: 'k' }))).toEqual({
      statusCode: 200,
      isBase64Encoded: false,
      body: '',
      ...expected,
    });
  });

  it('for a REST API is left as the handler made it', async () => {
    const response = {
      statusCode: 200,
      headers: { A: 1 },
      ...multiple,
      body: 'AA==',
      isBase64Encoded: true,
    };
    const { send } = serveWith(() => response, { scope: () => 'ann' });
    expect(await send(restEvent({ key: 'k' }))).toEqual(response);
    expect(await send(restEvent({ key: 'k' }))).toEqual({
      ...response,
      headers: { A: 1, 'Idempotent-Replayed': 'true' },
    });
  });

  it.each([
    [albEvent, 'headers', 'application/problem+json'],
    [latticeEvent, 'headers', 'application/problem+json'],
    [multiValueAlb, 'multiValueHeaders', ['application/problem+json']],
  ])('fits the trigger for a refusal and a 5xx too (%#)', async (eventOf, member, type) => {
    const { send } = serveWith(() => ({ statusCode: 503, body: '' }));
    const members = ['body', 'isBase64Encoded', 'statusCode', member].sort();
    const refusal = await send(eventOf());
    expect(Object.keys(refusal).sort()).toEqual(members);
    expect(refusal[member]['Content-Type']).toEqual(type);
    expect(Object.keys(await send(eventOf({ key: 'k' }))).sort()).toEqual(members);
  });
});

describe("a load balancer's limit of 1 MB", () => {
  const sized = (bytes) => {
    const response = { isBase64Encoded: false, statusCode: 200, headers: {}, body: '' };
    return { ...response, body: 'x'.repeat(bytes - JSON.stringify(response).length) };
  };

  it('lets a response that only just fits replay', async () => {
    const { send } = serveWith(() => sized(2 ** 20));
    await send(albEvent({ key: 'k' }));
    expect(await send(albEvent({ key: 'k' }))).toEqual(sized(2 ** 20));
  });

  it('is named when a response is over it, and the work does not run again', async () => {
    const { send, work } = serveWith(() => sized(2 ** 20 + 1));
    expect(problemOf(await send(albEvent({ key: 'k' })))).toBe('500 response-too-large');
    expect(problemOf(await send(albEvent({ key: 'k' })))).toBe('500 response-too-large');
    expect(work).toHaveBeenCalledOnce();
  });
});

it("Lattice V2's headers may be strings, and its path may carry the query", () => {
  const request = readRequest({ ...latticeEvent(), path: '/a?x=1&x=2', headers: { key: 'k' } });
  expect([request.path, request.query, request.header('key')]).toEqual([
    '/a',
    [
      ['x', '1'],
      ['x', '2'],
    ],
    ['k'],
  ]);
});

it.each([
  ['nothing', undefined],
  ['text', 'POST'],
  ['an SQS batch', sqsEvent({ body: 'x' })],
  ['a WebSocket message', { requestContext: { routeKey: '$default' }, body: '{}' }],
  ['a mapping template', { method: 'POST', path: '/', body: {} }],
])('%s is an error before anything runs', async (_, event) => {
  const { send, work } = serveWith();
  await expect(send(event)).rejects.toThrow(/not an HTTP request/);
  expect(work).not.toHaveBeenCalled();
});
