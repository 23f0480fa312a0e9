import middy from '@middy/core';
import jsonBodyParser from '@middy/http-json-body-parser';
import { defineOperation, FinalError, RetryableError } from 'semel';
import { jobWorker } from 'semel/jobs';
import { httpApiEvent, memoryStore, sqsEvent, testHarness } from 'semel/testing';
import {
  github,
  slack,
  standardWebhooks,
  stripe,
  webhookHandler,
  webhookJob,
} from 'semel/webhooks';
import { afterEach, beforeEach, describe, expect, it, vi } from 'vitest';
import { OTHER_SECRET, SECRET, SENDERS } from './senders.js';

const operation = defineOperation({ name: 'hook', store: memoryStore(), safeToRerun: false });
const preset = github({ secret: SECRET });
const delivery = async (id = 'd1', secret = SECRET) =>
  httpApiEvent(await SENDERS.github.deliver({ id, secret }));

let harness;
beforeEach(() => {
  harness = testHarness({ operations: [operation] });
});
afterEach(() => harness.close());

describe('webhookHandler', () => {
  it('answers a duplicate 503 while the first runs, and while its outcome is unknown', async () => {
    const work = vi.fn();
    const handler = webhookHandler(operation, preset, work);
    await expect(
      harness.invoke(handler, await delivery(), { crashAt: 'before:completed' }),
    ).rejects.toThrow('Crashed');
    const busy = await handler(await delivery());
    harness.advance(40);
    const unknown = await handler(await delivery());

    expect([busy.statusCode, unknown.statusCode]).toEqual([503, 503]);
    expect(busy.headers).toHaveProperty('Retry-After');
    expect(unknown.body).toContain('outcome-unknown');
    expect(work).toHaveBeenCalledOnce();
  });

  it('keeps a plain result from the sender, and sends one that has a status', async () => {
    const plain = webhookHandler(operation, preset, () => ({ customer: 'private' }));
    const own = webhookHandler(operation, preset, () => ({ statusCode: 204, body: '' }));

    for (const _ of ['first', 'again']) {
      expect(await plain(await delivery('a'))).toMatchObject({ statusCode: 200, body: '' });
      expect((await own(await delivery('b'))).statusCode).toBe(204);
    }
  });

  it('acknowledges an event closed as not applicable, since a 410 disables an endpoint', async () => {
    const handler = webhookHandler(operation, preset, (_, attempt) => attempt.notApplicable('old'));

    expect((await handler(await delivery())).statusCode).toBe(200);
    expect((await handler(await delivery())).statusCode).toBe(200);
  });

  it('runs a redelivery after a RetryableError, but not after a FinalError', async () => {
    const work = vi
      .fn()
      .mockRejectedValueOnce(new RetryableError())
      .mockRejectedValue(new FinalError());
    const handler = webhookHandler(operation, preset, work);
    const statuses = [];
    for (const _ of [1, 2, 3]) statuses.push((await handler(await delivery())).statusCode);

    expect(statuses).toEqual([503, 422, 422]);
    expect(work).toHaveBeenCalledTimes(2);
  });

  it('keeps equal ids of two senders apart, and gives operators the type', async () => {
    const work = vi.fn();
    await webhookHandler(operation, preset, work)(await delivery());
    await webhookHandler(operation, preset, work, { scope: 'enterprise' })(await delivery());

    expect(work).toHaveBeenCalledTimes(2);
    const record = await harness.record(operation.idFor({ scope: 'github', key: 'd1' }));
    expect(record.subject).toEqual({ type: 'issues' });
  });

  it('fails closed behind a body parser, and logs the remedy', async () => {
    const work = vi.fn();
    const handler = middy()
      .use(jsonBodyParser())
      .handler(webhookHandler(operation, preset, work));
    const event = await delivery();
    event.headers['content-type'] = 'application/json';

    expect((await handler(event, harness.context())).statusCode).toBe(500);
    expect(harness.events.at(-1).error.message).toContain('Remove it from this route');
    expect(work).not.toHaveBeenCalled();
  });

  it('takes a preset written by its user', async () => {
    const work = vi.fn();
    const handler = webhookHandler(
      operation,
      {
        name: 'acme',
        secret: 'open sesame',
        redeliverySeconds: 60,
        verify: ({ header }, secret) => header('X-Token') === secret,
        read: ({ body }) => ({ ...JSON.parse(body), payload: null, json: body.toString() }),
      },
      work,
    );
    const send = async (body, token) =>
      (await handler(httpApiEvent({ body, headers: { 'x-token': token } }))).statusCode;

    expect(await send('{"id":"1"}', 'wrong')).toBe(401);
    expect(await send('{', 'open sesame')).toBe(400);
    expect(await send('{}', 'open sesame')).toBe(400);
    expect(await send('{"id":"1"}', 'open sesame')).toBe(200);
    expect(work).toHaveBeenCalledOnce();
  });
});

describe('set-up', () => {
  it('refuses a retention shorter than the redelivery window', () => {
    const brief = defineOperation({ ...operation.options, retentionSeconds: 7 * 86_400 });

    expect(() => webhookHandler(brief, stripe({ secret: SECRET }), vi.fn())).toThrow(
      /retentionSeconds 604800, but stripe may redeliver for 2592000/,
    );
    expect(() => webhookHandler(brief, preset, vi.fn())).not.toThrow();
  });

  it('refuses one day for Slack, whose day of delayed retries follows its quick ones', () => {
    const day = defineOperation({ ...operation.options, retentionSeconds: 86_400 });

    expect(() => webhookHandler(day, slack({ secret: SECRET }), vi.fn())).toThrow('may redeliver');
  });

  it.each([[undefined], [''], [[]], [[SECRET, undefined]]])(
    'refuses the secret %j, unseen',
    (secret) => {
      const define = () => webhookHandler(operation, github({ secret }), vi.fn());

      expect(define).toThrow('a secret is missing or empty');
      expect(define).not.toThrow(SECRET);
    },
  );

  it('does not print a secret that was passed in place of the options', () => {
    expect(() => github(SECRET)).toThrow('Pass an object');
    expect(() => github(SECRET)).not.toThrow(SECRET);
  });

  it('blames the server, not the sender, for a secret that is not base64', async () => {
    const handler = webhookHandler(operation, standardWebhooks({ secret: '!!' }), vi.fn());
    const response = await handler(httpApiEvent(await SENDERS.standard.deliver({ id: 'a' })));

    expect(response.statusCode).toBe(500);
  });
});

describe('a secret function', () => {
  function loading(secret) {
    const handler = webhookHandler(operation, github({ secret }), vi.fn());
    return async (signedWith) => (await handler(await delivery('d', signedWith))).statusCode;
  }

  it('is called once for many deliveries, and not before the first', async () => {
    const secret = vi.fn(async () => SECRET);
    const send = loading(secret);
    expect(secret).not.toHaveBeenCalled();
    await Promise.all([send(), send(), send(OTHER_SECRET), send(OTHER_SECRET)]);

    expect(secret).toHaveBeenCalledOnce();
  });

  it('is asked again when a signature fails, so a rotation needs no deploy', async () => {
    const send = loading(vi.fn().mockResolvedValueOnce(SECRET).mockResolvedValue(OTHER_SECRET));
    await send();
    harness.advance(11);

    expect(await send(OTHER_SECRET)).toBe(200);
    expect(await send(SECRET)).toBe(401);
  });

  it('stops accepting a withdrawn secret after five minutes', async () => {
    const send = loading(vi.fn().mockResolvedValueOnce(SECRET).mockResolvedValue(OTHER_SECRET));
    await send();
    harness.advance(301);

    expect(await send(SECRET)).toBe(401);
  });

  it('gives 503 while it fails, and recovers', async () => {
    const send = loading(
      vi.fn().mockRejectedValueOnce(new Error('down')).mockResolvedValue(SECRET),
    );

    expect([await send(), await send()]).toEqual([503, 200]);
  });
});

describe('webhookJob', () => {
  it("refuses a queue's name in place of its URL when it is defined", () => {
    expect(() => webhookJob(operation, preset, { queueUrl: 'hooks' })).toThrow("the queue's URL");
  });

  it('acknowledges every delivery at once, and the worker runs the event once', async () => {
    const accept = webhookJob(operation, preset, { queueUrl: 'https://sqs.example/1/hooks' });
    const work = vi.fn();
    const worker = jobWorker(operation, work);
    const statuses = [(await accept(await delivery())).statusCode];
    statuses.push((await accept(await delivery())).statusCode);
    statuses.push((await accept(await delivery('d2', OTHER_SECRET))).statusCode);
    expect(work).not.toHaveBeenCalled();
    // With no reconciler, the first duplicate makes sure that a message has gone out.
    expect(harness.store.sent).toHaveLength(2);

    const { body } = harness.store.sent[0].message;
    const outcome = await harness.invoke(worker, sqsEvent({ body }, { body }));
    statuses.push((await accept(await delivery())).statusCode);

    expect(statuses).toEqual([200, 200, 401, 200]);
    expect(outcome).toEqual({ batchItemFailures: [] });
    expect(work).toHaveBeenCalledOnce();
    expect(work.mock.calls[0][0]).toMatchObject({ id: 'd1', payload: { action: 'opened' } });
  });
});
