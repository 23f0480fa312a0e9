import { setImmediate } from 'node:timers/promises';
import { FinalError, PendingError, RetryableError } from 'semel';
import { dynamoStreamHandler, kinesisHandler } from 'semel/streams';
import { sqsEvent } from 'semel/testing';
import { afterEach, describe, expect, it, vi } from 'vitest';
import { failuresOf, gate, setUp, throwing } from '../sqs/support.js';
import { dynamoRecord, idOf, kinds, kinesisRecord, STREAM_ARN } from './support.js';

afterEach(() => vi.unstubAllEnvs());

function consumer(streamHandler, recordOf, options = {}, operationOptions = {}) {
  const { operation, harness } = setUp(operationOptions);
  const ran: string[] = [];
  const work = vi.fn();
  const all = { reportBatchItemFailures: true, ...options };
  const handler = streamHandler(operation, all, (record) => {
    ran.push(idOf(record));
    return work(idOf(record), record);
  });
  /** Takes ids or records, and resolves to the checkpoint, in a list. */
  async function deliver(...records) {
    const Records = records.map((each) => (typeof each === 'string' ? recordOf(each) : each));
    return failuresOf(await harness.invoke(handler, { Records }));
  }
  const failAt = (failing: string, error: Error) =>
    work.mockImplementation((id) => (id === failing ? Promise.reject(error) : undefined));
  return { operation, harness, handler, ran, work, deliver, failAt };
}

describe.each(kinds)('%s', (name, streamHandler, recordOf) => {
  const stream = (...options) => consumer(streamHandler, recordOf, ...options);

  it('runs partitions side by side, and claims no record before its turn', async () => {
    const { deliver, work, ran, harness } = stream();
    const first = gate();
    work.mockImplementation((id) => id === 'a1' && first.opened);
    const delivery = deliver('a1', 'a2', 'b1', 'b2');
    await vi.waitFor(() => expect(ran).toEqual(['a1', 'b1', 'b2']));
    expect(harness.store.records()).toHaveLength(3);
    first.open();
    expect(await delivery).toEqual([]);
    expect(ran.at(-1)).toBe('a2');
  });

  it('resumes at the earliest unfinished record, and replays what ran after it', async () => {
    const { deliver, work, ran } = stream();
    work.mockImplementation(async (id) => {
      if (id === 'b1') await setImmediate();
      if (id === 'b1' || id === 'a2') throw new RetryableError();
    });
    expect(await deliver('a1', 'b1', 'c1', 'a2', 'b2')).toEqual(['b1']);
    work.mockReset();
    ran.length = 0;
    expect(await deliver('b1', 'c1', 'a2', 'b2')).toEqual([]);
    expect(ran.sort()).toEqual(['a2', 'b1', 'b2']);
  });

  it("keeps the whole shard's order with a concurrency of 1", async () => {
    const { deliver, ran, failAt } = stream({ concurrency: 1 });
    failAt('a2', new RetryableError());
    expect(await deliver('a1', 'b1', 'a2', 'b2')).toEqual(['a2']);
    expect(ran).toEqual(['a1', 'b1', 'a2']);
  });

  it.each([
    ['an unknown outcome', new Error('timeout')],
    ['a pending outcome', new PendingError()],
    ['a final error', new FinalError()],
  ])('blocks at %s, without running it again', async (_, error) => {
    const { deliver, ran, failAt } = stream();
    failAt('a1', error);
    expect([await deliver('a1', 'a2'), await deliver('a1', 'a2')]).toEqual([['a1'], ['a1']]);
    expect(ran).toEqual(['a1']);
  });

  it.each([
    ['nothing', {}, false],
    ["a queue's setting", { SEMEL_PARTIAL_BATCH: 'on' }, false],
    ['another stream', { SEMEL_PARTIAL_BATCH_STREAMS: `${STREAM_ARN}-2` }, false],
    ['this stream', { SEMEL_PARTIAL_BATCH_STREAMS: `other, ${STREAM_ARN}` }, true],
  ])('fails the batch unless its mapping is known to heed failures: %s', async (_, env, heeds) => {
    for (const [variable, value] of Object.entries(env)) vi.stubEnv(variable, value);
    const { deliver, failAt } = stream({ reportBatchItemFailures: undefined });
    failAt('b1', new RetryableError());
    expect(await deliver('a1', 'b1').catch(({ code }) => code)).toEqual(
      heeds ? ['b1'] : 'SEMEL_BATCH_INCOMPLETE',
    );
    expect(await deliver('a1')).toEqual([]);
  });

  it.each([
    ['has failed for good', new FinalError()],
    ['waits for a provider', new PendingError()],
  ])('names park when it fails a batch whose record %s', async (standing, error) => {
    const { deliver, failAt } = stream({ reportBatchItemFailures: false });
    failAt('b1', error);
    for (const _ of [1, 2])
      await expect(deliver('a1', 'b1')).rejects.toMatchObject({
        code: 'SEMEL_BATCH_INCOMPLETE',
        message: expect.stringMatching(`${standing}.* blocks its shard .* park: `),
      });
  });

  it('names park in the log, beside a partial response', async () => {
    const { deliver, failAt, harness } = stream();
    failAt('a1', new FinalError());
    expect(await deliver('a1')).toEqual(['a1']);
    expect(harness.events.at(-1)).toMatchObject({ type: 'refused', messageId: 'a1' });
    expect(harness.events.at(-1).error.logText).toMatch(/FinalError.* blocks its shard .* park: /);
  });

  it('parks nothing for a second handler with the same operation', async () => {
    const { operation, harness } = setUp();
    const park = vi.fn(async () => {});
    const args = [{ Records: [recordOf('a1')] }, harness.context()];
    const deliverTo = (work) =>
      streamHandler(operation, { reportBatchItemFailures: true, park }, work)(...args);
    await deliverTo(() => 'email');
    await expect(deliverTo(() => 'sms')).rejects.toThrow('Give each its own operation');
    expect(park).not.toHaveBeenCalled();
  });

  it('runs a business key once, from any stream, and refuses it for other content', async () => {
    const { deliver, ran } = stream({ key: () => 'order-1' });
    const fromElsewhere = { ...recordOf('a3', 'same'), eventSourceARN: 'arn:other' };
    expect(await deliver(recordOf('a1', 'same'), recordOf('a2', 'same'))).toEqual([]);
    expect(await deliver(fromElsewhere, recordOf('a4', 'other'))).toEqual(['a4']);
    expect(ran).toEqual(['a1']);
  });

  it('takes one eventID in two streams for two records', async () => {
    const { deliver, ran } = stream();
    await deliver('a1');
    await deliver({ ...recordOf('a1'), eventSourceARN: 'arn:other' });
    expect(ran).toEqual(['a1', 'a1']);
  });

  it('parks what needs a person and moves on, but lets the reconciler try first', async () => {
    const park = vi.fn(async () => {});
    const { deliver, work, ran, harness } = stream({ park });
    work.mockImplementation((id) => {
      if (id === 'a1') throw new FinalError();
      if (id === 'b1') throw new Error('timeout');
      if (id === 'c1') throw new RetryableError();
    });
    const parked = () => park.mock.calls.map(([record, reason]) => `${idOf(record)} ${reason}`);
    expect(await deliver('a1', 'a2', 'b1', 'b2', 'c1')).toEqual(['b1']);
    expect(parked()).toEqual(['a1 failed']);
    harness.advance(120);
    await harness.reconcile();
    expect(await deliver('b1', 'b2', 'c1')).toEqual(['c1']);
    expect(parked()).toEqual(['a1 failed', 'b1 under-review']);
    expect(ran.sort()).toEqual(['a1', 'a2', 'b1', 'b2', 'c1', 'c1']);
  });

  it('parks a pending record, whose later steps run when it is delivered after the confirmation', async () => {
    const steps = { charge: { safeToRerun: false }, ship: { safeToRerun: false } };
    const { operation, harness } = setUp({ safeToRerun: true, steps });
    const charge = vi.fn(throwing(new PendingError()));
    const [ship, park] = [vi.fn(), vi.fn(async () => {})];
    const handler = streamHandler(operation, { park }, async (_, attempt) => {
      await attempt.step('charge', charge);
      await attempt.step('ship', ship);
    });
    const record = recordOf('a1');
    const deliver = async () => failuresOf(await harness.invoke(handler, { Records: [record] }));
    expect([await deliver(), park.mock.calls]).toEqual([[], [[record, 'pending']]]);
    const operationId = operation.idFor({ scope: STREAM_ARN, key: record.eventID });
    await operation.confirm({ operationId, step: 'charge' }, { verdict: 'correct', result: 1 });
    expect(await deliver()).toEqual([]);
    for (const each of [charge, ship, park]) expect(each).toHaveBeenCalledOnce();
  });

  it('runs a parked record that had no key, once the handler is mended', async () => {
    const parked: string[] = [];
    const key = vi.fn(idOf).mockReturnValueOnce(undefined);
    const park = async (record) => parked.push(JSON.stringify(record));
    const { deliver, ran } = stream({ key, park });
    expect(await deliver('a1', 'a2')).toEqual([]);
    expect(await deliver(JSON.parse(parked[0]))).toEqual([]);
    expect(ran).toEqual(['a2', 'a1']);
  });

  it.each([
    ['rejects', () => Promise.reject(new Error('denied'))],
    ['throws', throwing(new Error('denied'))],
    ['does not wait for its write', () => {}],
    ['gets an error response', async () => new Response('', { status: 500 })],
  ])('keeps a record in the stream when park %s', async (_, park) => {
    const { deliver, ran, failAt, harness } = stream({ park });
    failAt('a1', new FinalError());
    expect(await deliver('a1', 'a2')).toEqual(['a1']);
    expect(ran).toEqual(['a1']);
    expect(harness.events.at(-1)).toMatchObject({ type: 'refused', messageId: 'a1' });
  });

  it.each([
    [STREAM_ARN, 'stream/orders'],
    [`${STREAM_ARN}/consumer/billing:1798761600`, 'stream/orders'],
    [
      'arn:aws:dynamodb:us-east-1:123456789012:table/orders/stream/2027-01-01T00:04:06.388',
      'table/orders',
    ],
  ])('names %s as the origin of an unfinished record', async (eventSourceARN, source) => {
    const { deliver, failAt, harness } = stream();
    failAt('a1', new Error('timeout'));
    await deliver({ ...recordOf('a1'), eventSourceARN });
    expect(harness.store.records()[0].origin).toEqual({ kind: 'message', source, messageId: 'a1' });
  });

  it('parks a record as it came, so that it has its key and content when it comes again', async () => {
    const park = vi.fn(async () => {});
    const { deliver, work } = stream({ park });
    work.mockImplementation((_, { kinesis, dynamodb }) => {
      Object.assign(kinesis ?? dynamodb.NewImage, { data: 'decoded in place' });
      throw new FinalError();
    });
    await deliver('a1');
    expect(park.mock.calls).toEqual([[recordOf('a1'), 'failed']]);
  });

  it('does not count a loop over Records as done', async () => {
    const { deliver, work } = stream();
    work.mockImplementation((_, event) => void (event.Records ?? []));
    expect(await deliver('a1')).toEqual(['a1']);
  });

  it('refuses a callback, and an event of another kind', async () => {
    const { operation, handler } = stream();
    expect(() => streamHandler(operation, {}, (_record, _context, done) => done())).toThrow(
      'callback',
    );
    const other = recordOf === kinesisRecord ? dynamoRecord : kinesisRecord;
    for (const event of [null, sqsEvent({ body: '' }), { Records: [other('a1'), null] }])
      await expect(handler(event)).rejects.toThrow(`${name}: the event is not a batch from`);
  });

  it('replays what run has stored under the stream and the eventID', async () => {
    const { operation, deliver, ran } = stream();
    const { eventSourceARN: scope, eventID: key, kinesis } = recordOf('a1');
    await operation.run({ scope, key, payload: kinesis?.data ?? null }, () => {});
    expect(await deliver('a1', 'a2')).toEqual([]);
    expect(ran).toEqual(['a2']);
  });
});

it("compares a business key's JSON by value, and other data by its bytes", async () => {
  const { deliver, ran } = consumer(kinesisHandler, kinesisRecord, { key: (r) => idOf(r)[0] });
  const traced = '{ "b": 2, "a": 1, "traceparent": "00-1" }';
  expect(await deliver(kinesisRecord('a1', '{"a":1,"b":2}'), kinesisRecord('a2', traced))).toEqual(
    [],
  );
  const quoted = (byte: number) => Buffer.of(0x22, byte, 0x22);
  expect(
    await deliver(kinesisRecord('b1', quoted(0xfe)), kinesisRecord('b2', quoted(0xff))),
  ).toEqual(['b2']);
  expect(ran).toEqual(['a1', 'b1']);
});

it("keeps an item's order when its key's attributes come in another", async () => {
  const { deliver, ran, failAt } = consumer(dynamoStreamHandler, dynamoRecord);
  const [pk, sk] = [{ S: 'a' }, { N: '1' }];
  const withKeys = (id, Keys) => ({ ...dynamoRecord(id), dynamodb: { SequenceNumber: id, Keys } });
  failAt('a1', new RetryableError());
  await deliver(withKeys('a1', { pk, sk }), withKeys('a2', { sk, pk }));
  expect(ran).toEqual(['a1']);
});

it('does not take the removal of another item under one business key for a duplicate', async () => {
  const { deliver, ran } = consumer(dynamoStreamHandler, dynamoRecord, { key: () => 'cart' });
  function removal(id, data) {
    const { dynamodb, ...record } = dynamoRecord(id, data);
    const { NewImage: OldImage, ...change } = dynamodb;
    return { ...record, eventName: 'REMOVE', dynamodb: { ...change, OldImage } };
  }
  expect(await deliver(removal('a1', 'x'), removal('a2', 'x'), removal('a3', 'y'))).toEqual(['a3']);
  expect(ran).toEqual(['a1']);
});
