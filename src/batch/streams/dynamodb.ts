import type { DynamoDBBatchResponse, DynamoDBRecord, DynamoDBStreamEvent } from 'aws-lambda';
import { fingerprint } from '../../core/fingerprint.js';
import type {
  Attempt,
  BackgroundResult,
  InvocationContext,
  NoInfer,
  Operation,
} from '../../operation/types.js';
import { streamHandler } from './handler.js';
import type { StreamOptions } from './options.js';
import type { StreamKind } from './source.js';

const DYNAMODB: StreamKind<DynamoDBRecord> = {
  handlerName: 'dynamoStreamHandler',
  serviceName: 'DynamoDB Streams',
  sequenceNumberOf: ({ dynamodb }) => dynamodb?.SequenceNumber,
  // The two attributes of a key may come in either order.
  partitionOf: ({ dynamodb }) => fingerprint(dynamodb?.Keys ?? null),
  payloadOf: () => null,
  contentOf: ({ eventName, dynamodb }) => ({
    eventName,
    keys: dynamodb?.Keys,
    // Only the old image tells two removals of one key apart.
    item: dynamodb?.NewImage ?? dynamodb?.OldImage,
  }),
};

/**
 * A Lambda handler that runs each change in a DynamoDB stream once. Items run side by side, each in
 * order, and the shard resumes at the earliest record that is not done.
 *
 * @example
 * export const handler = dynamoStreamHandler(notify, {}, ({ dynamodb }, attempt) =>
 *   send(dynamodb?.NewImage, attempt.operationId),
 * );
 */
export function dynamoStreamHandler<TResult, TSubject, TSteps, TStore>(
  operation: Operation<TResult, TSubject, TSteps, TStore>,
  options: StreamOptions<DynamoDBRecord, NoInfer<TSubject>>,
  handler: NoInfer<
    (
      record: DynamoDBRecord,
      attempt: Attempt<TResult, TSubject, TSteps, TStore>,
    ) => BackgroundResult<TResult>
  >,
): (event: DynamoDBStreamEvent, context?: InvocationContext) => Promise<DynamoDBBatchResponse> {
  return streamHandler(DYNAMODB, operation, options, handler);
}
