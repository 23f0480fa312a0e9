// Usage: deliver.mjs FOLDER. Calls each compiled example twice, and prints what they sent.
import { createRequire } from 'node:module';
import { withDurableExecution } from '@aws/durable-execution-sdk-js';
import { LocalDurableTestRunner } from '@aws/durable-execution-sdk-js-testing';
import { lambdaContext } from 'semel/testing';

const load = (name) => createRequire(import.meta.url)(`./${process.argv[2]}/${name}.js`);
const sent = [];
// One guide only declares `send`, and the other's logs.
globalThis.send = async (message) => void sent.push(message);
load('notify').send = globalThis.send;

const mailer = new (load('mailer').Mailer)();
const batchOf = (record) => ({ Records: [{ eventSourceARN: 'arn:stream', ...record }] });
const kinesis = { sequenceNumber: '1', partitionKey: 'a', data: btoa('record') };
const dynamodb = { SequenceNumber: '2', Keys: { pk: { S: 'item' } } };
const event = { id: '1', source: 'shop', 'detail-type': 'Placed', detail: 'event' };
const handlerFunction = withDurableExecution(load('durable').workflow);

const calls = [
  (context) => load('streams').onRecord(batchOf({ eventID: '1', kinesis }), context),
  (context) => load('streams').onChange(batchOf({ eventID: '2', dynamodb }), context),
  (context) => load('notify').handler(event, context),
  async (context) => sent.push(await load('marked').handler({ id: 'marked' }, context)),
  (context) => mailer.handler({ id: 'method' }, context),
  async () => {
    const runner = new LocalDurableTestRunner({ handlerFunction });
    // This throws if the execution has failed.
    (await runner.run({ payload: { id: 'durable' } })).getResult();
  },
];
await LocalDurableTestRunner.setupTestEnvironment({ skipTime: true });
for (const call of [...calls, ...calls]) await call(lambdaContext());
await LocalDurableTestRunner.teardownTestEnvironment();
console.log(JSON.stringify(sent));
