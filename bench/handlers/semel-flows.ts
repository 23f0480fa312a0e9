import type { Context } from 'aws-lambda';
import { type Attempt, defineOperation, PendingError } from 'semel';
import { dynamoStore } from 'semel/dynamodb';
import { httpHandler } from 'semel/http';
import { acceptJob, jobWorker } from 'semel/jobs';
import { reconcilerHandler } from 'semel/reconciler';
import { sqsEvent } from 'semel/testing';
import { HALF_DONE, type Request, reply } from './reply.js';

export { webhook } from './semel-features.js';

const store = dynamoStore();
const scope = 'caller';
const { QUEUE_URL: queueUrl = '', ORDERS_TABLE } = process.env;
const newRequest = () => ({ scope: 'bench', key: crypto.randomUUID(), payload: null });

const job = defineOperation({ name: 'job', store, safeToRerun: true });
export const accept = acceptJob(job, {
  scope,
  queueUrl,
  payload: (event: Request) => JSON.parse(event.body ?? ''),
  location: (operationId) => `/jobs/${operationId}`,
});

export const worker = jobWorker(job, async () => 'done');
export async function workerSetup(event: Request, context: Context): Promise<object> {
  const { operationId } = JSON.parse(Object(await accept(event, context)).body);
  return sqsEvent({ body: JSON.stringify({ operationId }) });
}

const order = defineOperation({ name: 'outbox', store, safeToRerun: true, commitOnly: true });
export const outbox = httpHandler(order, { scope }, async (event: Request, { attempt }) =>
  attempt.commit({
    result: await reply(event),
    writes: [{ Put: { TableName: ORDERS_TABLE, Item: { id: attempt.operationId } } }],
    messages: [{ queueUrl, body: event.body ?? '' }],
  }),
);

function decideLater(): never {
  throw new PendingError();
}
const idOfPending = (error: unknown): string => {
  if (error instanceof PendingError && error.operationId) return error.operationId;
  throw error;
};

const debit = defineOperation({ name: 'debit', store, safeToRerun: false });
export async function confirmSetup({ reply }: Request): Promise<object> {
  return { reply, operationId: await debit.run(newRequest(), decideLater).catch(idOfPending) };
}
export async function confirm({ operationId, reply }: Request & { operationId: string }) {
  const { state } = await debit.confirm({ operationId }, { verdict: 'correct', result: reply });
  if (state !== 'completed') throw new Error(`The confirmation left it ${state}`);
}

let found = '';
const verify = () => ({ verdict: 'correct', result: { statusCode: 201, body: found } }) as const;
const charge = defineOperation({ name: 'charge', store, safeToRerun: false, verify });
const charging = httpHandler(charge, { scope }, async (_event: Request) => {
  throw new Error('The provider timed out');
});
export async function retrySetup(event: Request, context: Context): Promise<object> {
  await Promise.allSettled([charging(event, context)]);
  return event;
}
export function retry(event: Request, context: Context): Promise<unknown> {
  found = event.reply;
  return charging(event, context);
}

let unshipped = 0;
async function ship(attempt: Attempt): Promise<string> {
  await attempt.step('charge', decideLater);
  unshipped--;
  return 'shipped';
}
const steps = { charge: { safeToRerun: false } };
const parcel = defineOperation({ name: 'parcel', store, safeToRerun: true, steps, resume: ship });
const pass = reconcilerHandler({ store, operations: [parcel] });
export async function resumeSetup({ reply: result }: Request): Promise<object> {
  const halfDo = async (): Promise<void> => {
    const operationId = await parcel.run(newRequest(), ship).catch(idOfPending);
    await parcel.confirm({ operationId, step: 'charge' }, { verdict: 'correct', result });
    unshipped++;
  };
  await Promise.all(Array.from({ length: HALF_DONE }, halfDo));
  return {};
}
export async function resume(event: object, context: Context): Promise<void> {
  await pass(event, context);
  if (unshipped > 0) throw new Error(`The pass left ${unshipped} half done`);
}
