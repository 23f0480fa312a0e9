import { readFileSync } from 'node:fs';
import { Duration } from 'aws-cdk-lib';
import { Template } from 'aws-cdk-lib/assertions';
import { AttributeType, StreamViewType, Table } from 'aws-cdk-lib/aws-dynamodb';
import { Stream } from 'aws-cdk-lib/aws-kinesis';
import { Idempotency, IdempotentStreamConsumer } from 'semel/cdk';
import { expect, test } from 'vitest';
import { allowedActions, newFunction, newStack } from './stacks.js';

const partitionKey = { name: 'pk', type: AttributeType.STRING };
const stack = newStack();
const handler = newFunction(stack, 'Worker');
const idempotency = new Idempotency(stack, 'Idempotency', {
  reconciler: newFunction(stack, 'Pass'),
});
const streams = {
  table: new Table(stack, 'Table', { partitionKey, stream: StreamViewType.NEW_IMAGE }),
  week: new Stream(stack, 'Week', { retentionPeriod: Duration.days(7) }),
  year: new Stream(stack, 'Year', { retentionPeriod: Duration.days(365) }),
  imported: Stream.fromStreamArn(stack, 'Old', 'arn:aws:kinesis:us-east-1:123456789012:stream/old'),
};
const consumers = Object.entries(streams).map(
  ([id, stream]) => new IdempotentStreamConsumer(stack, id, { idempotency, handler, stream }),
);
const arns = Object.values(streams).map((stream) => stream.streamArn ?? stream.tableStreamArn);
const template = Template.fromStack(stack);
const all = (type: string) => Object.values(template.findResources(type));

test('each mapping heeds failures, and keeps a batch in its bucket before the stream drops it', () => {
  const mappings = all('AWS::Lambda::EventSourceMapping').map(({ Properties }) => Properties);
  expect(mappings).toMatchObject(
    [23, 167, 168, 23].map((hours, index) => ({
      EventSourceArn: stack.resolve(arns[index]),
      FunctionResponseTypes: ['ReportBatchItemFailures'],
      StartingPosition: 'TRIM_HORIZON',
      MaximumRecordAgeInSeconds: hours * 3600,
      DestinationConfig: {
        OnFailure: { Destination: stack.resolve(consumers[index].failureBucket.bucketArn) },
      },
    })),
  );
  expect(mappings.filter((mapping) => 'MaximumRetryAttempts' in mapping)).toEqual([]);
  expect(all('AWS::S3::Bucket').map((bucket) => bucket.DeletionPolicy)).toEqual(
    Array(4).fill('Retain'),
  );
});

test('the handler is told of every stream, reads them, and can only add to the bucket', () => {
  template.hasResourceProperties('AWS::Lambda::Function', {
    Environment: { Variables: { SEMEL_PARTIAL_BATCH_STREAMS: stack.resolve(arns.join(',')) } },
  });
  expect(allowedActions(handler, arns[0])).toContain('dynamodb:GetRecords');
  expect(allowedActions(handler, arns[1])).toContain('kinesis:GetRecords');
  const bucket = consumers[0].failureBucket;
  expect(allowedActions(handler, bucket.bucketArn)).toEqual(['s3:ListBucket']);
  expect(allowedActions(handler, bucket.arnForObjects('*'))).toEqual(['s3:PutObject']);
});

test('a blocked shard and a discarded batch each raise an alarm, which the runbook explains', () => {
  const runbook = readFileSync('docs/runbook.md', 'utf8');
  const alarms = all('AWS::CloudWatch::Alarm').map(({ Properties }) => Properties);
  const alarmAt = (anchor) => alarms.find((alarm) => alarm.AlarmDescription.endsWith(anchor));
  expect(alarmAt('#blocked-stream')).toMatchObject({
    MetricName: 'IteratorAge',
    Statistic: 'Maximum',
    Threshold: 300_000,
    AlarmActions: [stack.resolve(idempotency.alarmTopic.topicArn)],
  });
  expect(alarmAt('#discarded-records')).toMatchObject({ Threshold: 1, DatapointsToAlarm: 1 });
  expect(alarmAt('#discarded-records').OKActions).toBeUndefined();
  expect(runbook).toMatch(/^## Blocked stream$[\s\S]*^## Discarded records$/m);
});

test('a table without a stream is refused', () => {
  const other = newStack();
  const props = {
    idempotency: new Idempotency(other, 'Idempotency', { reconciler: 'deferred' }),
    handler: newFunction(other, 'Worker'),
    stream: new Table(other, 'Table', { partitionKey }),
  };
  expect(() => new IdempotentStreamConsumer(other, 'Changes', props)).toThrow('has no stream');
});
