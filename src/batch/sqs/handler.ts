import type { SQSBatchResponse, SQSEvent, SQSRecord } from 'aws-lambda';
import { checkHandler } from '../../checks/options.js';
import type {
  Attempt,
  BackgroundResult,
  InvocationContext,
  NoInfer,
  Operation,
} from '../../operation/types.js';
import { batchHandler } from '../handler.js';
import { oneRecordGuard } from '../one-record.js';
import { sqsConsumer } from './consumer.js';
import type { SqsOptions } from './options.js';

/**
 * A Lambda handler that runs each SQS message once, and acknowledges it when its work is settled.
 *
 * @example
 * export const handler = sqsHandler(
 *   sendReceipt,
 *   { key: (record) => JSON.parse(record.body).orderId },
 *   (record, attempt) => mail(record.body, attempt.operationId),
 * );
 */
export function sqsHandler<TResult, TSubject, TSteps, TStore>(
  operation: Operation<TResult, TSubject, TSteps, TStore>,
  options: SqsOptions<NoInfer<TSubject>>,
  handler: NoInfer<
    (
      record: SQSRecord,
      attempt: Attempt<TResult, TSubject, TSteps, TStore>,
    ) => BackgroundResult<TResult>
  >,
): (event: SQSEvent, context?: InvocationContext) => Promise<SQSBatchResponse> {
  const consumer = { ...sqsConsumer('sqsHandler', operation, options), handler };
  checkHandler('sqsHandler', handler, 2);
  const asOne = oneRecordGuard('sqsHandler');
  return batchHandler(consumer, (record, { attempt }) => handler(asOne(record), attempt as never));
}
