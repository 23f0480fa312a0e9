import type {
  KinesisStreamBatchResponse,
  KinesisStreamEvent,
  KinesisStreamRecord,
} from 'aws-lambda';
import { untracedPayload } from '../../checks/trace-fields.js';
import { isUtf8 } from '../../core/builtins.js';
import { parseExactly } from '../../core/exact-json.js';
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

const KINESIS: StreamKind<KinesisStreamRecord> = {
  handlerName: 'kinesisHandler',
  serviceName: 'Kinesis',
  sequenceNumberOf: ({ kinesis }) => kinesis?.sequenceNumber,
  partitionOf: ({ kinesis }) => kinesis.partitionKey ?? '',
  payloadOf: ({ kinesis }) => kinesis.data,
  contentOf({ kinesis: { data } }) {
    const json = jsonIn(data);
    return json === undefined ? { data } : { json: untracedPayload(json).payload };
  },
};

/**
 * A Lambda handler that runs each Kinesis record once. Partition keys run side by side, each in
 * order, and the shard resumes at the earliest record that is not done.
 *
 * @example
 * export const handler = kinesisHandler(notify, {}, ({ kinesis }, attempt) =>
 *   send(Buffer.from(kinesis.data, 'base64'), attempt.operationId),
 * );
 */
export function kinesisHandler<TResult, TSubject, TSteps, TStore>(
  operation: Operation<TResult, TSubject, TSteps, TStore>,
  options: StreamOptions<KinesisStreamRecord, NoInfer<TSubject>>,
  handler: NoInfer<
    (
      record: KinesisStreamRecord,
      attempt: Attempt<TResult, TSubject, TSteps, TStore>,
    ) => BackgroundResult<TResult>
  >,
): (event: KinesisStreamEvent, context?: InvocationContext) => Promise<KinesisStreamBatchResponse> {
  return streamHandler(KINESIS, operation, options, handler);
}

/** `undefined` for data that is not JSON. Middy's event normaliser may have parsed it already. */
function jsonIn(data: unknown): unknown {
  if (typeof data !== 'string') return data;
  const bytes = Buffer.from(data, 'base64');
  return isUtf8(bytes) ? parseExactly(bytes.toString()) : undefined;
}
