import {
  contentKey,
  defineOperation,
  eventHandler,
  eventKey,
  idempotent,
  RetryableError,
} from 'semel';
import { memoryStore, testHarness } from 'semel/testing';
import { afterEach, describe, expect, it, onTestFinished, vi } from 'vitest';
import { busEvent, s3Notification, snsNotification } from '../batch/sqs/samples.js';
import { failuresOf, gate, setUp } from '../batch/sqs/support.js';
import { idOf, kinds } from '../batch/streams/support.js';

afterEach(() => vi.unstubAllEnvs());

const REFUSED = {
  code: 'SEMEL_INVALID_USE',
  logText: expect.stringMatching(/give each its own operation.*name as asFunction/),
};

const schedule = { scheduleArn: 'arn:nightly', scheduledTime: '2027-01-01T00:00:00Z' };
const edges = [
  ['EventBridge', eventHandler, {}, busEvent({})],
  ['SNS', eventHandler, {}, { Records: [{ Sns: snsNotification('a') }] }],
  ['S3', eventHandler, {}, s3Notification()],
  ['a schedule', eventHandler, {}, schedule],
  ['contentKey', eventHandler, { key: contentKey }, { order: 1 }],
  ['a business key', eventHandler, { key: ({ order }) => order }, { order: 1 }],
  ...kinds.flatMap(([name, handler, recordOf]) => [
    [name, handler, {}, { Records: [recordOf('a1')] }],
    [`${name} with a key`, handler, { key: idOf }, { Records: [recordOf('a1')] }],
  ]),
];

describe.each(edges)('two functions with one operation: %s', (_, edge, options, event) => {
  function functions(operationOptions = {}) {
    const { operation, harness } = setUp(operationOptions);
    const work = vi.fn();
    const handler = (more = {}) =>
      edge(operation, { ...options, ...more }, (_, attempt) => work(attempt));
    const invoke = (functionName, more = {}, context = {}) =>
      handler(more)(structuredClone(event), { ...harness.context(), functionName, ...context });
    return { invoke, handler, work };
  }

  it('refuses the second, and still replays for the first, under any version', async () => {
    const { invoke, work } = functions();
    await invoke('email');
    await expect(invoke('sms')).rejects.toMatchObject(REFUSED);
    const invokedFunctionArn = 'arn:aws:lambda:us-east-1:123456789012:function:email:live';
    await invoke('email', {}, { functionVersion: '2', invokedFunctionArn });
    expect(work).toHaveBeenCalledOnce();
  });

  it('refuses the second while the first is running', async () => {
    const { invoke, work } = functions();
    const { open, opened } = gate();
    work.mockReturnValue(opened);
    const first = invoke('email');
    await vi.waitFor(() => expect(work).toHaveBeenCalled());
    await expect(invoke('sms')).rejects.toMatchObject(REFUSED);
    open();
    await first;
  });

  it('refuses the second at its commit, where nothing is claimed first', async () => {
    const { invoke, work } = functions({ safeToRerun: true, commitOnly: true });
    work.mockImplementation((attempt) => attempt.commit({ result: 'done' }));
    await invoke('email');
    await expect(invoke('sms')).rejects.toMatchObject(REFUSED);
  });

  it('replays for a renamed function that gives its old name', async () => {
    const { invoke, work } = functions();
    await invoke('old');
    await invoke('new', { asFunction: 'old' });
    expect(work).toHaveBeenCalledOnce();
  });

  it('lets it finish what the old one left undone, and only under its name', async () => {
    const { invoke, work } = functions();
    work.mockRejectedValueOnce(new RetryableError());
    await expect(invoke('old')).rejects.toThrow();
    await expect(invoke('new')).rejects.toMatchObject(REFUSED);
    await invoke('new', { asFunction: 'old' });
    expect(work.mock.calls.map(([attempt]) => attempt.number)).toEqual([1, 2]);
  });

  it.each([
    ['before', ['sms'], ['new', { asFunction: 'old' }]],
    ['after', ['new', { asFunction: 'old' }], ['sms']],
  ])('keeps apart a third function that comes %s a renamed one', async (_, first, second) => {
    const { invoke } = functions();
    await invoke(...first);
    await expect(invoke(...second)).rejects.toMatchObject(REFUSED);
  });

  it("does not take a scope of the user's own for a wish to share", async () => {
    const { invoke, work } = functions();
    await invoke('blue', { scope: 'shop' });
    await expect(invoke('green', { scope: 'shop' })).rejects.toMatchObject(REFUSED);
    await invoke('green', { scope: 'shop', asFunction: 'blue' });
    expect(work).toHaveBeenCalledOnce();
  });

  it("replays in a script, and goes by Lambda's variable where no context is passed on", async () => {
    const { invoke, handler, work } = functions();
    await invoke('email');
    await handler()(event);
    vi.stubEnv('AWS_LAMBDA_FUNCTION_NAME', 'sms');
    await expect(handler()(event)).rejects.toMatchObject(REFUSED);
    expect(work).toHaveBeenCalledOnce();
  });
});

it.each(kinds)('%s parks nothing of another function, and stops', async (_, edge, recordOf) => {
  const { operation, harness } = setUp();
  const [ran, park] = [[], vi.fn(async () => {})];
  const deliver = (functionName, ids, more = {}) =>
    edge(operation, { park, reportBatchItemFailures: true, ...more }, (record) => {
      ran.push(idOf(record));
    })({ Records: ids.map((id) => recordOf(id)) }, { ...harness.context(), functionName });
  await deliver('old', ['a1']);
  await expect(deliver('new', ['a1', 'a2'])).rejects.toMatchObject(REFUSED);
  expect([ran, park.mock.calls]).toEqual([['a1'], []]);
  expect(failuresOf(await deliver('new', ['a1', 'a2'], { asFunction: 'old' }))).toEqual([]);
  expect(ran).toEqual(['a1', 'a2']);
});

it.each([
  ['eventKey', eventKey],
  ['contentKey', contentKey],
  ['a business key', (event) => event.detail.order],
])(
  'a method with %s is refused in a second function whose class is called the same',
  async (_, key) => {
    const { operation, harness } = setUp();
    const value = vi.fn(async () => 'sent');
    const invoke = (functionName, more = {}) =>
      idempotent(operation, { scope: 'shop', key, ...more })(class Lambda {}.prototype, 'handler', {
        value,
      }).value(busEvent({ order: 1 }), { ...harness.context(), functionName });
    await invoke('email');
    await expect(invoke('sms')).rejects.toMatchObject(REFUSED);
    expect(await invoke('renamed', { asFunction: 'email' })).toBe('sent');
    expect(value).toHaveBeenCalledOnce();
  },
);

it("lets resume go on with a method's key that the handler's function claimed", async () => {
  const store = memoryStore();
  const mail = defineOperation({ name: 'mail', store, safeToRerun: false });
  const value = vi.fn(async () => 'sent');
  const send = idempotent(mail, { scope: 'shop', key: () => 'a' })({}, 'send', { value }).value;
  const ship = vi.fn().mockRejectedValueOnce(new RetryableError());
  async function place(attempt) {
    await attempt.step('charge', () => 'paid');
    await send('receipt');
    await ship();
  }
  const steps = { charge: { safeToRerun: false } };
  const order = defineOperation({ name: 'order', store, safeToRerun: true, steps, resume: place });
  const harness = testHarness({ operations: [order, mail] });
  onTestFinished(() => harness.close());
  const input = { scope: 'shop', key: 'a', payload: null };

  vi.stubEnv('AWS_LAMBDA_FUNCTION_NAME', 'api');
  await expect(order.run(input, place)).rejects.toThrow();
  vi.stubEnv('AWS_LAMBDA_FUNCTION_NAME', 'reconciler');
  harness.advance(120);
  await harness.reconcile();

  expect((await harness.record(order.idFor(input))).state).toBe('completed');
  expect(value).toHaveBeenCalledOnce();
  await expect(send('receipt')).rejects.toMatchObject(REFUSED);
});
