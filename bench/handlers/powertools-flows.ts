// Powertools has none of these features. Each handler is the nearest thing that its user would write.
import { PutItemCommand } from '@aws-sdk/client-dynamodb';
import { SendMessageCommand, SQSClient } from '@aws-sdk/client-sqs';
import type { Context } from 'aws-lambda';
import { sqsEvent } from 'semel/testing';
import { client, idempotent } from './powertools-features.js';
import { HALF_DONE, type Request, reply } from './reply.js';

export { webhook } from './powertools-features.js';
export { handler as worker } from './powertools-sqs.js';

const KEY = 'idempotency-key';
const sqs = new SQSClient({ useQueueUrlAsEndpoint: false });
const send = ({ body }: Request) =>
  sqs.send(new SendMessageCommand({ QueueUrl: process.env.QUEUE_URL, MessageBody: body }));
const save = ({ headers }: Request, status: string) =>
  client.send(
    new PutItemCommand({
      TableName: process.env.ORDERS_TABLE,
      Item: { id: { S: headers[KEY] ?? '' }, status: { S: status } },
    }),
  );

// The payload travels in the message, and the job has no status to ask for.
export const accept = idempotent('accept', KEY, async (event) => ({
  statusCode: 202,
  body: (await send(event)).MessageId,
}));
export const workerSetup = async ({ body = '' }: Request): Promise<object> => sqsEvent({ body });

// A crash between the two loses the message.
export const outbox = idempotent('outbox', KEY, async (event) => {
  await save(event, 'placed');
  await send(event);
  return reply(event);
});

export const confirm = idempotent('confirm', KEY, (event) =>
  save(event, event.reply).then(() => {}),
);

// It forgets a failed attempt, so the retry runs the work again, unchecked.
export const retry = idempotent('retry', KEY, reply);

// The clients retry: each replays its first step, and runs the rest.
let context: Context;
const charge = idempotent('first', KEY, reply);
const parcel = idempotent('parcel', KEY, (event) => charge(event, context).then(() => 'shipped'));
export async function resumeSetup(event: Request, given: Context): Promise<object> {
  const withNewKey = () => ({ ...event, headers: { [KEY]: crypto.randomUUID() } });
  const requests = Array.from({ length: HALF_DONE }, withNewKey);
  await Promise.all(requests.map((request) => charge(request, given)));
  return { requests };
}
export async function resume({ requests }: { requests: Request[] }, given: Context): Promise<void> {
  context = given;
  await Promise.all(requests.map((request) => parcel(request, given)));
}
