import { defineOperation, eventKey } from 'semel';
import { kinesisHandler } from 'semel/streams';
import { memoryStore } from 'semel/testing';
import { expect, it } from 'vitest';

it('names what an SNS event lacks', () => {
  const Sns = { MessageId: 'a', TopicArn: 'arn:aws:sns:us-east-1:1:t', Message: 'm' };
  expect(() => eventKey({ Records: [{ Sns }] })).toThrow("needs Type: 'Notification'");
});

it.each(['eventID', 'eventSourceARN'])('names the %s that a Kinesis record lacks', async (name) => {
  const errors = [];
  const onEvent = (event) => event.type === 'refused' && errors.push(event.error.message);
  const store = memoryStore();
  const operation = defineOperation({ name: 'count', store, safeToRerun: true, onEvent });
  const kinesis = { sequenceNumber: '1', data: '' };
  const record = { eventID: 'a', eventSourceARN: 'b', kinesis, [name]: undefined };
  const handler = kinesisHandler(operation, { reportBatchItemFailures: true }, () => {});
  expect(await handler({ Records: [record] })).toEqual({
    batchItemFailures: [{ itemIdentifier: '1' }],
  });
  expect(errors).toEqual([
    expect.stringContaining(`The record has no ${name}`),
    expect.stringContaining('blocks its shard'),
  ]);
});
