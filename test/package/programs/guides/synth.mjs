// Usage: synth.mjs FOLDER. Puts the compiled construct example in a stack, and prints what it made.
import { createRequire } from 'node:module';

const require = createRequire(import.meta.url);
const { assertions, aws_kinesis, aws_lambda, Stack } = require('aws-cdk-lib');
const { Idempotency } = require('semel/cdk');

const stack = new Stack();
// The guide only declares these.
globalThis.stack = stack;
globalThis.props = {
  idempotency: new Idempotency(stack, 'Semel'),
  handler: new aws_lambda.Function(stack, 'Worker', {
    code: aws_lambda.Code.fromAsset(process.argv[2]),
    handler: 'streams.onRecord',
    runtime: aws_lambda.Runtime.NODEJS_24_X,
  }),
  stream: new aws_kinesis.Stream(stack, 'Stream'),
};
require(`./${process.argv[2]}/consumer.js`);
const template = assertions.Template.fromStack(stack);
const all = (type) => Object.values(template.findResources(type)).map((each) => each.Properties);
console.log(
  JSON.stringify({
    mappings: all('AWS::Lambda::EventSourceMapping'),
    alarmMetrics: all('AWS::CloudWatch::Alarm').map(({ MetricName }) => MetricName),
  }),
);
