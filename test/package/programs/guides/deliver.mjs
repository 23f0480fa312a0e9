// Usage: deliver.mjs FOLDER. Calls each compiled example twice, and prints what they sent.
import { createRequire } from 'node:module';
import { lambdaContext } from 'semel/testing';

const load = (name) => createRequire(import.meta.url)(`./${process.argv[2]}/${name}.js`);
const sent = [];
// The guides only declare it.
globalThis.send = async (message) => void sent.push(message);

const mailer = new (load('mailer').Mailer)();
const batchOf = (record) => ({ Records: [{ eventSourceARN: 'arn:stream', ...record }] });
const kinesis = { sequenceNumber: '1', partitionKey: 'a', data: btoa('record') };
const dynamodb = { SequenceNumber: '2', Keys: { pk: { S: 'item' } } };
const event = { id: '1', source: 'shop', 'detail-type': 'Placed', detail: 'event' };
// The runtime suite has AWS's own durable context, whose runner needs a newer Node.
const durable = (context) => ({ lambdaContext: context, step: (_name, work) => work() });

const calls = [
  (context) => load('streams').onRecord(batchOf({ eventID: '1', kinesis }), context),
  (context) => load('streams').onChange(batchOf({ eventID: '2', dynamodb }), context),
  (context) => load('notify').handler(event, context),
  async (context) => sent.push(await load('marked').handler({ id: 'marked' }, context)),
  (context) => mailer.handler({ id: 'method' }, context),
  (context) => load('durable').workflow({ id: 'durable' }, durable(context)),
];
for (const call of [...calls, ...calls]) await call(lambdaContext());
console.log(JSON.stringify(sent));
