// A job is accepted only once a message was sent, or while a reconciler runs.
import { RetryableError } from 'semel';
import { reconcile } from 'semel/reconciler';
import { describe, expect, it, vi } from 'vitest';
import { drain, shop } from '../operation/commit-support.js';
import { input, throws, timeout } from '../operation/steps-support.js';
import { createQueue } from '../support/services.js';

const NOT_QUEUED = { code: 'SEMEL_NOT_QUEUED' };

async function jobs(fifo, groupId?) {
  const world = await shop();
  const { url } = await createQueue({ fifo });
  const enqueue = (key = input.key) =>
    world.operation.enqueue({ ...input, key, payload: null, queueUrl: url, groupId });
  return {
    ...world,
    enqueue,
    crashBeforeSend: () =>
      expect(world.harness.invoke(() => enqueue(), {}, { crashAt: 'before:send' })).rejects.toThrow(
        'Crashed',
      ),
    queuedIds: async () => (await drain(url)).map(({ body }) => JSON.parse(body).operationId),
  };
}

describe.each([
  ['a standard queue', false, undefined],
  ['a FIFO queue', true, undefined],
  ['a FIFO group', true, 'g'],
])('after a crash between storing a job and sending it to %s', (_, fifo, groupId) => {
  it('the first retry sends it, and later ones send no more', async () => {
    const { crashBeforeSend, enqueue, queuedIds, id, sender } = await jobs(fifo, groupId);
    await crashBeforeSend();
    expect(await enqueue()).toMatchObject({ state: 'pending' });
    expect(await queuedIds()).toEqual([id]);
    const send = vi.spyOn(sender, 'send');
    await enqueue();
    expect(send).not.toHaveBeenCalled();
  });

  it('a retry that cannot send it is refused', async () => {
    const { crashBeforeSend, enqueue, queuedIds, id, sender } = await jobs(fifo, groupId);
    await crashBeforeSend();
    vi.spyOn(sender, 'send').mockImplementationOnce(timeout);
    await expect(enqueue()).rejects.toMatchObject(NOT_QUEUED);
    await enqueue();
    expect(await queuedIds()).toEqual([id]);
  });

  it('a retry leaves it to a reconciler that has run lately', async () => {
    const world = await jobs(fifo, groupId);
    await reconcile({ store: world.store, operations: [world.operation] });
    await world.crashBeforeSend();
    await world.enqueue();
    expect(await world.queuedIds()).toEqual([]);
    await world.reconcileAfter(120);
    expect(await world.queuedIds()).toEqual([world.id]);
  });

  it('an hour of failed sends does not make it accepted', async () => {
    const { crashBeforeSend, enqueue, sender, harness, state } = await jobs(fifo, groupId);
    await crashBeforeSend();
    vi.spyOn(sender, 'send').mockImplementation(timeout);
    for (const seconds of [0, 3601, 1]) {
      harness.advance(seconds);
      await expect(enqueue()).rejects.toMatchObject(NOT_QUEUED);
    }
    expect(await state()).toBe('manual_review');
  });
});

it('a job behind one whose sender has died is refused until a retry has sent both', async () => {
  const { crashBeforeSend, enqueue, queuedIds, id, harness } = await jobs(true, 'g');
  await crashBeforeSend();
  await expect(enqueue('next')).rejects.toMatchObject(NOT_QUEUED);
  harness.advance(5);
  const { operationId } = await enqueue('next');
  expect(await queuedIds()).toEqual([id, operationId]);
});

it('jobs that come at once for one FIFO group are all accepted', async () => {
  const { enqueue, queuedIds } = await jobs(true, 'g');
  const accepted = await Promise.all(['a', 'b', 'c', 'd'].map((key) => enqueue(key)));
  expect((await queuedIds()).sort()).toEqual(accepted.map((job) => job.operationId).sort());
});

it('a job is still sent after its failed sends have filled the history', async () => {
  const { run, enqueue, queuedIds, id, sender } = await jobs(false);
  await expect(run(throws(new RetryableError()))).rejects.toThrow();
  const send = vi.spyOn(sender, 'send').mockImplementation(timeout);
  for (let retries = 0; retries < 30; retries++)
    await expect(enqueue()).rejects.toMatchObject(NOT_QUEUED);
  send.mockRestore();
  await enqueue();
  expect(await queuedIds()).toEqual([id]);
});
