import {
  BatchExecuteStatementCommand,
  BatchGetItemCommand,
  DynamoDBClient,
  GetItemCommand,
  PutItemCommand,
  QueryCommand,
} from '@aws-sdk/client-dynamodb';
import { mockClient } from 'aws-sdk-client-mock';
import { defineOperation } from 'semel';
import { dynamoStore } from 'semel/dynamodb';
import { reconcile } from 'semel/reconciler';
import { lambdaContext } from 'semel/testing';
import { describe, expect, it, vi } from 'vitest';
import { encode } from '../../../src/stores/dynamodb/item.js';
import { gather } from '../../../src/stores/gather.js';
import { keys, runAll } from '../../fixtures/dynamo.js';
import { claimed, inState } from '../../fixtures/records.js';
import { failureOf, idle, request } from '../../fixtures/world.js';

const named = (name) => Object.assign(new Error(name), { name });

function mocked(tableName = 'semel') {
  const client = new DynamoDBClient({});
  const dynamo = mockClient(client);
  const store = dynamoStore({ tableName, client });
  return { dynamo, store, pay: defineOperation({ name: 'pay', store, safeToRerun: false }) };
}

describe('throttling', () => {
  it('of the claim runs nothing', async () => {
    const { dynamo, pay } = mocked();
    dynamo.rejects(named('ProvisionedThroughputExceededException'));
    const handler = vi.fn();
    expect(await failureOf(pay.run(request, handler))).toMatchObject({
      code: 'SEMEL_STORE_UNAVAILABLE',
      message: expect.stringContaining('ProvisionedThroughputExceededException'),
    });
    expect(handler).not.toHaveBeenCalled();
  });

  it('of the result returns it anyway, and deletes nothing', async () => {
    const { dynamo, pay } = mocked();
    dynamo.on(PutItemCommand).resolvesOnce({}).rejects(named('ThrottlingException'));
    expect(await pay.run({ ...request, context: lambdaContext(1) }, () => 'paid')).toBe('paid');
    expect(dynamo.calls().length).toBeGreaterThan(3);
    expect(dynamo.commandCalls(PutItemCommand)).toHaveLength(dynamo.calls().length);
  });

  it.each([
    ['throttled', [{}, { Error: { Code: 'ThrottlingError' } }]],
    ['left unanswered', [{}]],
  ])('repeats alone the one statement of a batch that was %s', async (_, Responses) => {
    const { dynamo, store } = mocked();
    dynamo.on(BatchExecuteStatementCommand).resolves({ Responses });
    dynamo.on(PutItemCommand).rejects(named('ThrottlingException'));
    const writes = ['aa', 'bb'].map((id) => store.create(claimed(false, { id })));
    expect(await Promise.allSettled(writes)).toMatchObject([
      { value: { kind: 'written' } },
      { reason: { name: 'ThrottlingException' } },
    ]);
    expect(dynamo.commandCalls(PutItemCommand).map(({ args }) => args[0].input.Item.pk.S)).toEqual([
      'bb',
    ]);
  });

  it('of a batched read does not make a record look absent', async () => {
    const { dynamo, store } = mocked();
    const { item } = encode(inState.completed);
    dynamo
      .on(BatchGetItemCommand)
      .resolves({ UnprocessedKeys: { semel: { Keys: [{ pk: item.pk }] } } });
    dynamo.on(GetItemCommand, { ConsistentRead: true }).resolves({ Item: item });
    const [absent, found] = await Promise.all([store.get('aa'), store.get(item.pk.S)]);
    expect(absent).toBeUndefined();
    expect(found.state).toBe('completed');
    const [{ args }] = dynamo.commandCalls(BatchGetItemCommand);
    expect(args[0].input.RequestItems.semel.ConsistentRead).toBe(true);
  });
});

it('a write that meets a transaction is repeated', async () => {
  const { dynamo, store } = mocked();
  dynamo.on(PutItemCommand).rejectsOnce(named('TransactionConflictException')).resolves({});
  expect(await store.create(claimed())).toEqual({ kind: 'written' });
});

it('a failed condition that returns no item is followed by a read', async () => {
  const { dynamo, store } = mocked();
  dynamo.on(PutItemCommand).rejects(named('ConditionalCheckFailedException'));
  dynamo.on(GetItemCommand).resolves({ Item: encode(inState.completed).item });
  expect(await store.create(claimed())).toMatchObject({ current: { state: 'completed' } });
});

it("a table given by ARN is never written by name, which could be another account's", async () => {
  const arn = 'arn:aws:dynamodb:us-east-1:111122223333:table/semel';
  const { dynamo, pay } = mocked(arn);
  dynamo.resolves({});
  await runAll(pay, keys(3));
  expect(dynamo.calls().map(({ args }) => args[0].input.TableName)).toEqual(Array(6).fill(arn));
});

it('a pass follows empty pages to the rows behind them', async () => {
  const { dynamo, store } = mocked();
  const { item } = encode(inState.awaiting_confirmation);
  dynamo.on(QueryCommand).callsFake(({ ExpressionAttributeValues, ExclusiveStartKey }) => {
    if (ExpressionAttributeValues[':shard'].S !== item.dueShard.S) return { Items: [] };
    const page = Number(ExclusiveStartKey?.pk.S ?? 0);
    return page < 3
      ? { Items: [], LastEvaluatedKey: { pk: { S: `${page + 1}` } } }
      : { Items: [item] };
  });
  dynamo.on(GetItemCommand).resolves({ Item: item });
  dynamo.on(PutItemCommand).resolves({});
  expect(await reconcile({ store })).toMatchObject({ examined: 1, escalated: 1, finished: true });
});

it.each(['abc', 'cba', 'bac'])(
  'a batch is cancelled only when all its callers have given up: %s',
  async (order) => {
    const flush = vi.fn(() => new Promise(() => {}));
    const send = gather({ maxCount: 25 }, flush);
    const callers = {
      a: new AbortController(),
      b: new AbortController(),
      c: new AbortController(),
    };
    for (const [key, { signal }] of Object.entries(callers)) send({ key, signal });
    await idle();
    const [[, signal]] = flush.mock.calls;
    for (const key of order) {
      expect(signal.aborted).toBe(false);
      callers[key].abort();
    }
    expect(signal.aborted).toBe(true);
  },
);
