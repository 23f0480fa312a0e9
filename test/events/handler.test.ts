import {
  contentKey,
  eventHandler,
  eventKey,
  FinalError,
  PendingError,
  RetryableError,
} from 'semel';
import { sqsEvent } from 'semel/testing';
import { describe, expect, it, vi } from 'vitest';
import { retryAnswerOf } from '../../src/admin/retry-answer.js';
import { busEvent, s3Notification, snsNotification } from '../batch/sqs/samples.js';
import { gate, middies, setUp } from '../batch/sqs/support.js';

function guarded(options = {}, operationOptions = {}) {
  const { operation, harness } = setUp(operationOptions);
  const work = vi.fn(async () => ({ run: work.mock.calls.length }));
  const handler = eventHandler(operation, options, work);
  const invoke = (event) => harness.invoke(handler, event);
  /** Resolves to the run whose result each event got, or to its error's code. */
  async function runsOf(...events) {
    const runs = [];
    for (const event of events)
      runs.push(
        await invoke(event).then(
          ({ run }) => run,
          ({ code }) => code,
        ),
      );
    return runs;
  }
  return { operation, harness, work, handler, invoke, runsOf };
}

function snsEvent(message, n = 1) {
  const { SigningCertURL, UnsubscribeURL, ...notification } = snsNotification(message, n);
  const Sns = { ...notification, SigningCertUrl: SigningCertURL, UnsubscribeUrl: UnsubscribeURL };
  return { Records: [{ EventSource: 'aws:sns', Sns }] };
}

const tick =
  (source: string) =>
  (n: number, minute: number, schedule = 'a') =>
    busEvent({}, n, {
      source,
      'detail-type': 'Scheduled Event',
      time: `2027-01-01T00:0${minute}:00Z`,
      resources: [`arn:${schedule}`],
      // Scheduler sends it as text.
      detail: source === 'aws.scheduler' ? '{}' : {},
    });
const ownInput = (n: number, minute: number, schedule = 'a') => ({
  scheduleArn: `arn:${schedule}`,
  scheduledTime: `2027-01-01T00:0${minute}:00Z`,
  attemptNumber: n,
  executionId: `execution-${n}`,
});

describe.each([
  ['no options', {}],
  ['a scope', { scope: 'shop' }],
  ['eventKey inside another key', { key: (event) => `v2 ${eventKey(event)}` }],
  ['contentKey', { key: contentKey }],
])('with %s', (_, options) => {
  it.each([
    ['a rule', tick('aws.events')],
    ['Scheduler', tick('aws.scheduler')],
    ['Scheduler with its own input', ownInput],
  ])('%s: one run for each schedule and time', async (_, at) => {
    const events = [at(1, 0), at(2, 0), at(3, 1), at(4, 1, 'b')];
    expect(await guarded(options).runsOf(...events)).toEqual([1, 1, 2, 3]);
  });

  it('the same change in two buckets is two events', async () => {
    const [here, there] = [s3Notification(), s3Notification()];
    there.Records[0].s3.bucket.name = 'copies';
    expect(await guarded(options).runsOf(here, there, here)).toEqual([1, 2, 1]);
  });
});

describe('the default key', () => {
  const upload = (sequencer: string, n = 1) => s3Notification({ sequencer }, n);
  const uploads = (...all: string[]) => ({ Records: all.flatMap((each) => upload(each).Records) });
  const tagging = (n: number) => s3Notification({ sequencer: undefined }, n);

  it.each([
    [
      'EventBridge',
      busEvent({ a: 1 }),
      busEvent({ a: 1, traceparent: '00' }),
      busEvent({ a: 1 }, 2),
    ],
    ['SNS', snsEvent('hello'), snsEvent('hello'), snsEvent('hello', 2)],
    ['S3', upload('0A1'), upload('0A1', 2), upload('0A2')],
    ['S3, without a sequencer', tagging(1), tagging(1), tagging(2)],
    ['S3, with two records', uploads('1', '2'), uploads('1', '2'), uploads('1', '3')],
  ])('%s: a second delivery replays, and the next event runs', async (_, ...events) => {
    expect(await guarded().runsOf(...events)).toEqual([1, 1, 2]);
  });

  it("never takes other input for a duplicate of a schedule's run", async () => {
    const events = ['invoices', 'reminders'].map((task) => ({ ...ownInput(1, 0), task }));
    expect(await guarded().runsOf(...events)).toEqual([1, 'SEMEL_PAYLOAD_MISMATCH']);
  });

  it.each([
    [{ id: 1 }],
    [undefined],
    [{ Records: [] }],
    [sqsEvent({ body: '' })],
    [busEvent({}, 1, { id: undefined })],
    [{ scheduleArn: 'arn:a', scheduledTime: '<aws.scheduler.scheduled-time>' }],
  ])('refuses an event that has none: %#', async (event) => {
    const { invoke, work } = guarded();
    await expect(invoke(event)).rejects.toThrow('Give a key');
    expect(work).not.toHaveBeenCalled();
  });

  it("replays what run has stored under the event's source and id", async () => {
    const { operation, runsOf } = guarded({ key: eventKey });
    const stored = (scope, key, payload) =>
      operation.run({ scope, key, payload }, () => ({ run: 0 }));
    await stored('shop', 'event-1', { a: 1 });
    await stored('uploads', '["ObjectCreated:Put","a+b.csv",null,"0A1"]', null);
    expect(await runsOf(busEvent({ a: 1 }), s3Notification())).toEqual([0, 0]);
  });
});

describe.each([
  ['EventBridge', busEvent],
  ['SNS', snsEvent],
  ['a direct call', (data, n) => ({ ...data, traceparent: `00-${n}` })],
])('a second send through %s', (_, eventOf) => {
  const events = [eventOf({ a: 1, b: 2 }, 1), eventOf({ b: 2, a: 1 }, 2), eventOf({ a: 2 }, 3)];

  it('replays under a business key, which other content cannot use', async () => {
    const { runsOf } = guarded({ key: () => 'order-1' });
    expect(await runsOf(...events)).toEqual([1, 1, 'SEMEL_PAYLOAD_MISMATCH']);
  });

  it('replays under contentKey, and other content runs', async () => {
    expect(await guarded({ key: contentKey }).runsOf(...events)).toEqual([1, 1, 2]);
  });
});

it.each([undefined, null, {}, { name: undefined }, { traceparent: '00' }])(
  'contentKey refuses %o, which unrelated calls would share',
  (empty) => expect(() => contentKey(empty)).toThrow('nothing to tell'),
);

describe('outcomes', () => {
  const event = busEvent({});

  it.each([
    ['a retryable error', () => Promise.reject(new RetryableError()), ['SEMEL_RETRYABLE', 2]],
    ['a final error', () => Promise.reject(new FinalError()), ['SEMEL_FINAL', 'SEMEL_FINAL']],
    ['any other error', () => Promise.reject({ code: 'OWN' }), ['OWN', 'SEMEL_UNRESOLVED']],
    ['a returned 500', () => ({ statusCode: 500 }), ['SEMEL_INVALID_USE', 'SEMEL_UNRESOLVED']],
  ])('%s fails the invocation', async (_, first, expected) => {
    const { work, runsOf } = guarded();
    work.mockImplementationOnce(first);
    expect(await runsOf(event, event)).toEqual(expected);
  });

  it('a pending event fails until it is confirmed, so that Lambda keeps it', async () => {
    const { operation, work, runsOf } = guarded({}, { safeToRerun: true });
    work.mockRejectedValue(new PendingError());
    expect(await runsOf(event, event)).toEqual(['SEMEL_PENDING', 'SEMEL_PENDING']);
    const operationId = operation.idFor({ scope: 'shop', key: 'event-1' });
    await operation.confirm({ operationId }, { verdict: 'correct', result: { run: 'confirmed' } });
    expect(await runsOf(event)).toEqual(['confirmed']);
    expect(work).toHaveBeenCalledOnce();
  });

  it('an event that is not applicable is no failure', async () => {
    const { work, invoke } = guarded();
    work.mockImplementation((_, attempt) => attempt.notApplicable('cancelled'));
    expect([await invoke(event), await invoke(event)]).toEqual([undefined, undefined]);
    expect(work).toHaveBeenCalledOnce();
  });

  it.each([
    ['cannot be stored', {}, new Map()],
    ['is kept out of the store', { storeResult: false }, 'secret'],
  ])('a result that %s fails only a caller who would read it', async (_, options, result) => {
    const { work, invoke } = guarded({ key: contentKey }, options);
    work.mockResolvedValue(result);
    await invoke(event);
    expect(await invoke(event)).toBeUndefined();
    await invoke({ id: 1 }).catch(() => {});
    await expect(invoke({ id: 1 })).rejects.toMatchObject({ code: 'SEMEL_RESULT_LOST' });
    expect(work).toHaveBeenCalledTimes(2);
  });

  it('two overlapping runs of a schedule are one', async () => {
    const { work, invoke, runsOf } = guarded();
    const { open, opened } = gate();
    work.mockImplementationOnce(() => opened.then(() => ({ run: 1 })));
    const first = invoke(ownInput(1, 0));
    await vi.waitFor(() => expect(work).toHaveBeenCalled());
    expect(await runsOf(ownInput(2, 0))).toEqual(['SEMEL_BUSY']);
    open();
    expect([await first, await runsOf(ownInput(3, 0))]).toEqual([{ run: 1 }, [1]]);
  });

  it('refuses a callback, and declares no third parameter itself', () => {
    const { operation, handler } = guarded();
    expect(() => eventHandler(operation, {}, (_event, _context, done) => done())).toThrow(
      'callback',
    );
    expect(handler.length).toBe(2);
  });
});

describe('an unfinished record says where it came from', () => {
  it.each([
    [busEvent({}), { kind: 'message', source: 'shop', messageId: 'event-1' }],
    [snsEvent('hello'), { kind: 'message', source: 'orders', messageId: 'sns-1' }],
    [s3Notification(), { kind: 'message', source: 'uploads' }],
    [ownInput(1, 0), { kind: 'message', source: 'a' }],
    [{ id: 'private' }, { kind: 'call', source: 'test' }],
  ])('%#', async (event, origin) => {
    const { work, runsOf, harness } = guarded({ key: () => 'order-1' });
    work.mockRejectedValue(new Error('timeout'));
    await runsOf(event);
    expect(harness.store.records().map((record) => record.origin)).toEqual([origin]);
  });
});

it('an operator is shown that a direct caller gets the result as it is', async () => {
  const verify = () => ({ verdict: 'correct', result: { run: 'found' } });
  const { work, runsOf, harness } = guarded({ key: contentKey }, { verify });
  work.mockRejectedValue(new Error('timeout'));
  await runsOf({ id: 1 });
  harness.advance(120);
  expect(await runsOf({ id: 1 })).toEqual(['found']);
  const [record] = harness.store.records();
  expect([record.origin.kind, retryAnswerOf(record, 0)]).toEqual([
    'call',
    { text: 'It gets the result.', body: '{"run":"found"}' },
  ]);
});

describe.each(middies)('inside %s', (_, middy) => {
  it("replays, and passes on Lambda's context", async () => {
    const { handler, harness, work } = guarded();
    const context = harness.context();
    const invoke = () => middy(handler)(busEvent({}), context);
    expect([await invoke(), await invoke()]).toEqual([{ run: 1 }, { run: 1 }]);
    expect(work.mock.calls[0][2]).toBe(context);
  });

  it('aborts the attempt when Middy gives up', async () => {
    const { handler, harness, work } = guarded();
    const { open, opened } = gate();
    work.mockReturnValue(opened);
    const invocation = middy(handler, { timeoutEarlyInMillis: 29_700 })(
      busEvent({}),
      harness.context(),
    );
    await expect(invocation).rejects.toThrow();
    expect(work.mock.calls[0][1].signal.aborted).toBe(true);
    open();
  });
});

it.each([
  [false, 'SEMEL_UNRESOLVED', 1],
  [true, 'SEMEL_INVALID_USE', 2],
])(
  'a returned 404 is an unknown outcome, with safeToRerun: %s',
  async (safeToRerun, code, runs) => {
    const { work, runsOf } = guarded({}, { safeToRerun });
    work.mockResolvedValue({ statusCode: 404 });
    expect(await runsOf(busEvent({}), busEvent({}))).toEqual(['SEMEL_INVALID_USE', code]);
    expect(work).toHaveBeenCalledTimes(runs);
  },
);
