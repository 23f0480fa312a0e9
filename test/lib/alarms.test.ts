import { readFileSync } from 'node:fs';
import { Duration, Stack } from 'aws-cdk-lib';
import { Template } from 'aws-cdk-lib/assertions';
import { Topic } from 'aws-cdk-lib/aws-sns';
import { Idempotency, IdempotentConsumer } from 'semel/cdk';
import { expect, test } from 'vitest';
import { datapointsOf, loggedWorld, playEverything, seriesOf } from '../telemetry/support.js';
import { newFunction, newStack } from './stacks.js';

function synthesise(propsOf = (_stack) => ({})) {
  const stack = newStack();
  const idempotency = new Idempotency(stack, 'Idempotency', propsOf(stack));
  const handler = newFunction(stack, 'Worker');
  const consumer = new IdempotentConsumer(stack, 'Receipts', { idempotency, handler });
  const template = Template.fromStack(stack);
  const all = (type) => Object.values(template.findResources(type)).map((one) => one.Properties);
  const alarms = Object.fromEntries(
    all('AWS::CloudWatch::Alarm').map((alarm) => [alarm.AlarmDescription.split('#')[1], alarm]),
  );
  // The functions' SEMEL_TABLE, and only that, stands for the name of the store in the test's world.
  const table = JSON.stringify(all('AWS::Lambda::Function')[0].Environment.Variables.SEMEL_TABLE);
  const deployed = (value) =>
    typeof value === 'string' ? value : JSON.stringify(value) === table ? 'memory' : 'other';
  return { stack, idempotency, consumer, alarms, all, deployed };
}

async function emittedSeries(setting) {
  const world = loggedWorld(setting);
  await playEverything(world);
  return [...new Set(datapointsOf(world.lines()).map(({ series }) => series))].sort();
}

test.each(['', 'alarms'])(
  'with SEMEL_LOG=%j, the runtime emits what each alarm reads',
  async (setting) => {
    const { alarms, deployed } = synthesise();
    const watched = Object.values(alarms)
      .filter(({ Namespace }) => Namespace !== 'AWS/SQS')
      .map(({ Namespace, MetricName, Dimensions }) =>
        seriesOf(
          Namespace,
          MetricName,
          Dimensions.map(({ Name, Value }) => [Name, deployed(Value)]),
        ),
      );
    expect(watched).toHaveLength(4);
    expect(await emittedSeries(setting)).toEqual(expect.arrayContaining(watched));
  },
);

test('the dashboard draws exactly what the runtime emits, and both dead-letter queues', async () => {
  const { all, deployed } = synthesise(() => ({ dashboard: true }));
  const [{ DashboardBody }] = all('AWS::CloudWatch::Dashboard');
  const { widgets } = JSON.parse(DashboardBody['Fn::Join'][1].map(deployed).join(''));
  const drawn = widgets
    .flatMap(({ properties }) => properties.metrics)
    .map((row) => row.filter((cell) => typeof cell === 'string'))
    .map(([namespace, name, ...rest]) =>
      seriesOf(
        namespace,
        name,
        rest.flatMap((key, at) => (at % 2 ? [] : [[key, rest[at + 1]]])),
      ),
    );
  const depth = 'AWS/SQS ApproximateNumberOfMessagesVisible QueueName=other';
  expect(drawn.sort()).toEqual([depth, depth, ...(await emittedSeries(''))]);
});

test('by default there are six alarms, each with its entry in the runbook', () => {
  const { alarms, all } = synthesise();
  const rules = Object.entries(alarms).map(([anchor, alarm]) => {
    const sign = { LessThanThreshold: '<', GreaterThanOrEqualToThreshold: '>=' }[
      alarm.ComparisonOperator
    ];
    const minutes = ((alarm.DatapointsToAlarm ?? alarm.EvaluationPeriods) * alarm.Period) / 60;
    return `${anchor}: ${alarm.Statistic} ${sign} ${alarm.Threshold}, ${minutes} min, ${alarm.TreatMissingData}`;
  });
  expect(rules.sort()).toEqual([
    'dead-letters: Maximum >= 1, 15 min, notBreaching',
    'failed-passes: Maximum >= 5, 15 min, notBreaching',
    'oldest-unresolved: Minimum >= 7200, 15 min, ignore',
    'possible-duplicate: Sum >= 1, 5 min, notBreaching',
    'review-backlog: Minimum >= 10, 15 min, ignore',
    'silent-reconciler: Sum < 1, 15 min, breaching',
  ]);
  const runbook = readFileSync(new URL('../../docs/runbook.md', import.meta.url), 'utf8');
  const anchors = runbook
    .match(/(?<=^## ).*/gm)
    .map((title) => title.toLowerCase().replaceAll(' ', '-'));
  expect(anchors).toEqual(expect.arrayContaining(Object.keys(alarms)));
  expect(all('AWS::CloudWatch::Dashboard')).toEqual([]);
});

test('each depth alarm watches its own dead-letter queue', () => {
  const { stack, alarms, idempotency, consumer } = synthesise();
  const of = (queue) => [{ Name: 'QueueName', Value: stack.resolve(queue.queueName) }];
  expect(alarms['dead-letters'].Dimensions).toEqual(of(consumer.deadLetterQueue));
  expect(alarms['failed-passes'].Dimensions).toEqual(of(idempotency.reconcilerDeadLetterQueue));
  expect(consumer.metricDeadLetters().dimensions).toEqual({
    QueueName: consumer.deadLetterQueue.queueName,
  });
});

test('every alarm notifies the topic, and thresholds can be set', () => {
  const { alarms, idempotency } = synthesise((stack) => ({
    alarms: {
      topic: new Topic(stack, 'OnCall'),
      reviewBacklog: 1,
      oldestUnresolved: Duration.days(1),
    },
  }));
  expect(idempotency.alarms).toHaveLength(6);
  for (const { AlarmActions } of Object.values(alarms)) {
    expect(AlarmActions).toEqual([{ Ref: expect.stringContaining('OnCall') }]);
  }
  expect(alarms['review-backlog'].Threshold).toBe(1);
  expect(alarms['oldest-unresolved'].Threshold).toBe(86_400);
});

test.each([
  [true, [['cloudwatch.amazonaws.com']]],
  [false, []],
])(
  'with enforceSSL: %s, the alarms may publish and a default policy is kept',
  (enforceSSL, services) => {
    const { all } = synthesise((stack) => ({
      alarms: { topic: new Topic(stack, 'OnCall', { enforceSSL }) },
    }));
    const allowed = all('AWS::SNS::TopicPolicy').map(({ PolicyDocument: { Statement } }) =>
      Statement.filter(({ Effect }) => Effect === 'Allow').map(
        ({ Principal }) => Principal.Service,
      ),
    );
    expect(allowed).toEqual(services);
  },
);

test('a reconciler that runs rarely is not taken for a silent one', () => {
  const { alarms } = synthesise(() => ({ reconcileEvery: Duration.minutes(30) }));
  expect(alarms['silent-reconciler']).toMatchObject({ Period: 1800, EvaluationPeriods: 3 });
});

test('alarms: false creates none', () => {
  expect(synthesise(() => ({ alarms: false })).alarms).toEqual({});
});

test.each([
  [{ alarms: { reviewBacklog: 1001 } }, /reviewBacklog is 1001. Use 1 to 1000/],
  [{ alarms: { reviewBacklog: 0 } }, /reviewBacklog is 0/],
  [{ reconcileEvery: Duration.days(3) }, /too rare for the alarms/],
])('an alarm that could not work is refused: %#', (props, message) => {
  expect(() => synthesise(() => props)).toThrow(message);
});

test('a consumer and a reconciler in another stack keep their alarms there', () => {
  const stack = newStack();
  const other = new Stack(stack.node.root, 'Workers');
  const reconciler = newFunction(other, 'Reconciler');
  const idempotency = new Idempotency(stack, 'Idempotency', { reconciler, dashboard: true });
  new IdempotentConsumer(other, 'Receipts', { idempotency, handler: newFunction(other, 'Worker') });
  Template.fromStack(other).resourceCountIs('AWS::CloudWatch::Alarm', 2);
  expect(stack.dependencies).toEqual([]);
});
