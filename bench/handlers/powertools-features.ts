import { IdempotencyConfig, makeIdempotent } from '@aws-lambda-powertools/idempotency';
import { DynamoDBPersistenceLayer } from '@aws-lambda-powertools/idempotency/dynamodb';
import { DynamoDBClient, PutItemCommand } from '@aws-sdk/client-dynamodb';
import { verify } from '@octokit/webhooks-methods';
import type { Context } from 'aws-lambda';
import { type Request, reply } from './reply.js';

export const client = new DynamoDBClient({});
const keyOf = (event: Request): string => event.headers['idempotency-key'] ?? '';

export function idempotent<T>(
  keyPrefix: string,
  header: string,
  work: (event: Request) => Promise<T>,
) {
  const tableName = process.env.PEER_TABLE ?? '';
  return makeIdempotent((event: Request, _context: Context) => work(event), {
    keyPrefix,
    persistenceStore: new DynamoDBPersistenceLayer({ tableName, awsSdkV3Client: client }),
    config: new IdempotencyConfig({
      eventKeyJmesPath: `headers."${header}"`,
      payloadValidationJmesPath: 'powertools_json(body)',
    }),
  });
}

// Powertools has no steps. The nearest thing is an idempotent function for each, inside another.
const reserve = idempotent('reserve', 'idempotency-key', async () => 'reserved');
const charge = idempotent('charge', 'idempotency-key', async () => 'charged');
let context: Context;
const order = idempotent('steps', 'idempotency-key', async (event) => {
  await reserve(event, context);
  await charge(event, context);
  return reply(event);
});
export function steps(event: Request, given: Context): Promise<unknown> {
  context = given;
  return order(event, given);
}

export const commit = idempotent('commit', 'idempotency-key', async (event) => {
  const Item = { id: { S: keyOf(event) } };
  await client.send(new PutItemCommand({ TableName: process.env.ORDERS_TABLE, Item }));
  return reply(event);
});

const hook = idempotent('hook', 'x-github-delivery', async () => ({ statusCode: 200 }));
export async function webhook(event: Request, given: Context): Promise<unknown> {
  const signed = await verify(
    'bench',
    event.body ?? '',
    event.headers['x-hub-signature-256'] ?? '',
  );
  return signed ? hook(event, given) : { statusCode: 401 };
}
