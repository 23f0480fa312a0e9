import { BatchProcessor, EventType, processPartialResponse } from '@aws-lambda-powertools/batch';
import { IdempotencyConfig, idempotent, makeIdempotent } from '@aws-lambda-powertools/idempotency';
import { DynamoDBPersistenceLayer } from '@aws-lambda-powertools/idempotency/dynamodb';
import type { Context, DynamoDBStreamEvent, KinesisStreamEvent } from 'aws-lambda';
import type { BusEvent } from '../trigger-events.js';

/** Each compares what Semel's counterpart does. A persistence layer keeps its first config. */
function guard(eventKeyJmesPath: string, payloadValidationJmesPath?: string) {
  return {
    persistenceStore: new DynamoDBPersistenceLayer({ tableName: process.env.PEER_TABLE ?? '' }),
    config: new IdempotencyConfig({
      eventKeyJmesPath,
      ...(payloadValidationJmesPath && { payloadValidationJmesPath }),
    }),
  };
}

function streamHandler(
  type: keyof typeof EventType,
  processInParallel: boolean,
  payloadPath?: string,
) {
  const processor = new BatchProcessor(EventType[type]);
  const options = guard('eventID', payloadPath);
  const each = makeIdempotent(async (_record: unknown) => 'done', options);
  return (event: KinesisStreamEvent | DynamoDBStreamEvent, context: Context) => {
    options.config.registerLambdaContext(context);
    return processPartialResponse(event, each, processor, { context, processInParallel });
  };
}

async function answer({ reply }: BusEvent, _context: Context): Promise<object> {
  return { body: reply };
}

export const kinesis = streamHandler('KinesisDataStreams', true, 'kinesis.data');
export const dynamodb = streamHandler('DynamoDBStreams', true);
// One record after another is its only way to keep a key's order.
export const kinesisInOrder = streamHandler('KinesisDataStreams', false, 'kinesis.data');
export const dynamodbInOrder = streamHandler('DynamoDBStreams', false);
export const event = makeIdempotent(answer, guard('id', 'detail'));
// Its decorator needs `experimentalDecorators`, so this calls it as that mode would.
export const method = idempotent(guard('id', 'detail'))({}, 'handler', { value: answer }).value;
