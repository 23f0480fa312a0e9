import { setTimeout as sleep } from 'node:timers/promises';
import express from 'express';
import { idempotentExpress } from 'semel/express';
import { describe, expect, it } from 'vitest';
import { EDGES, listen, orders, PUBLIC } from './support.js';

describe.each(Object.keys(EDGES))('%s', (edge) => {
  async function serve(result) {
    const parts = orders({ safeToRerun: true });
    const errors = [];
    const listener = await EDGES[edge](parts.operation, PUBLIC, async (attempt) => {
      await attempt.commit({ result: result() }).catch((error) => {
        errors.push(error.message);
        throw error;
      });
      return { status: 202, body: 'later'.repeat(1000) };
    });
    return { ...parts, errors, send: await listen(listener) };
  }

  it('commits nothing that is not a whole response', async () => {
    const results = [{ hash: 'x' }, { statusCode: 200, hash: 'x' }, { statusCode: 201, body: {} }];
    const { send, stateOf, errors } = await serve(() => results[errors.length]);
    for (const _ of results) expect(await send()).toMatchObject({ status: 400, text: 'Sorry' });
    expect(errors).toEqual(results.map(() => expect.stringContaining('the whole response')));
    expect(await stateOf()).not.toBe('completed');
  });

  it('sends and replays a committed Response', async () => {
    const { send } = await serve(() => Response.json({ id: 1 }, { status: 201 }));
    for (const isReplay of [false, true])
      expect(await send()).toMatchObject({ status: 201, text: '{"id":1}', isReplay });
  });
});

describe('an Express route', () => {
  const result = { statusCode: 201, body: 'committed' };
  async function serve(route) {
    const parts = orders({ safeToRerun: true });
    const app = express().post('/orders', idempotentExpress(parts.operation, PUBLIC), (_, res) =>
      route(res.locals.attempt, res),
    );
    return { ...parts, send: await listen(app) };
  }

  it.each([
    ['returns its commit', (attempt) => attempt.commit({ result })],
    ['only awaits it', async (attempt) => void (await attempt.commit({ result }))],
    [
      'answers otherwise, and works on',
      async (attempt, res) => {
        await attempt.commit({ result });
        res.json('other');
        await sleep(20);
      },
    ],
  ])('that %s sends the result', async (_, route) => {
    const { send } = await serve(route);
    for (const isReplay of [false, true])
      expect(await send()).toMatchObject({ status: 201, text: 'committed', isReplay });
  });

  it('may still answer from a callback, to no effect', async () => {
    let answered;
    const { send } = await serve((attempt, res) => {
      answered = attempt.commit({ result }).then(() => sleep(50).then(() => void res.json('late')));
    });
    expect(await send()).toMatchObject({ status: 201, text: 'committed' });
    await expect(answered).resolves.toBeUndefined();
  });
});
