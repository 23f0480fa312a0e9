import { eventHandler, eventKey, idempotent } from 'semel';
import { jobWorker } from 'semel/jobs';
import { sqsHandler } from 'semel/sqs';
import { sqsEvent } from 'semel/testing';
import { afterEach, describe, expect, it, vi } from 'vitest';
import { busEvent } from '../batch/sqs/samples.js';
import { key, message, setUp } from '../batch/sqs/support.js';
import { kinds } from '../batch/streams/support.js';

afterEach(() => vi.unstubAllEnvs());

const REFUSED = 'Give each its own operation';
const partial = { reportBatchItemFailures: true };

describe.each([
  ['eventHandler', eventHandler, {}, () => busEvent({})],
  ['sqsHandler', sqsHandler, { ...partial, key }, () => sqsEvent(message('a'))],
  ...kinds.map(([name, edge, of]) => [name, edge, partial, () => ({ Records: [of('a1')] })]),
])('two handlers with one operation in one invocation: %s', (_, edge, options, newEvent) => {
  function invocation() {
    const { operation, harness } = setUp();
    const sent: string[] = [];
    const handlerOf = (work, more = {}) => edge(operation, { ...options, ...more }, work);
    const notifier = (channel, more = {}) => handlerOf(() => void sent.push(channel), more);
    return { handlerOf, notifier, sent, args: [newEvent(), harness.context()], harness };
  }

  it('refuses the second, unless it has a scope of its own', async () => {
    const { handlerOf, notifier, sent, args } = invocation();
    const sms = () => void sent.push('sms');
    await notifier('email')(...args);
    await expect(handlerOf(sms)(...args)).rejects.toThrow(REFUSED);
    expect(sent).toEqual(['email']);
    await handlerOf(sms, { scope: 'sms' })(...args);
    expect(sent).toEqual(['email', 'sms']);
  });

  it('refuses the second from one factory on Lambda, but replays in a later invocation', async () => {
    // The one kind of Lambda host that the harness does not hide.
    vi.stubEnv('AWS_LAMBDA_MAX_CONCURRENCY', '4');
    const { notifier, sent, args, harness } = invocation();
    const email = notifier('email');
    for (const _ of [1, 2]) await email(...args);
    await expect(notifier('sms')(...args)).rejects.toThrow(REFUSED);
    await notifier('email')(args[0], harness.context());
    expect(sent).toEqual(['email']);
  });

  it('replays in a test that builds one handler twice and reuses its context', async () => {
    const { notifier, sent, args } = invocation();
    for (const _ of [1, 2]) await notifier('email')(...args);
    expect(sent).toEqual(['email']);
  });
});

it('refuses a second worker of one job, which would be skipped', async () => {
  const { operation, harness } = setUp();
  const job = { scope: 'shop', key: 'a', payload: 1, queueUrl: 'https://sqs.example/1/jobs' };
  await operation.enqueue(job);
  const [event, context] = [
    sqsEvent({ body: harness.store.sent[0].message.body }),
    harness.context(),
  ];
  await jobWorker(operation, () => 'mailed')(event, context);
  await expect(jobWorker(operation, () => 'texted')(event, context)).rejects.toThrow(
    'Two handlers',
  );
});

it('refuses a second instance of a decorated class on Lambda, and replays for the first', async () => {
  vi.stubEnv('AWS_LAMBDA_MAX_CONCURRENCY', '4');
  const { operation, harness } = setUp();
  class Sender {
    constructor(readonly channel) {}
    async send(_event, _context) {
      return this.channel;
    }
  }
  const guard = idempotent(operation, { scope: 'shop', key: eventKey });
  const { prototype } = Sender;
  prototype.send = guard(prototype, 'send', { value: prototype.send }).value;
  const [email, args] = [new Sender('email'), [busEvent({}), harness.context()]];
  for (const _ of [1, 2]) expect(await email.send(...args)).toBe('email');
  await expect(new Sender('sms').send(...args)).rejects.toThrow(REFUSED);
});
