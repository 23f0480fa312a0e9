import type { SQSBatchResponse, SQSEvent, SQSRecord } from 'aws-lambda';
import { batchHandler } from '../batch/handler.js';
import type { Identified } from '../batch/source.js';
import { QUEUE_RULES, type QueueOptions } from '../batch/sqs/options.js';
import { sqsSource } from '../batch/sqs/source.js';
import { checkHandler, checkOptions } from '../checks/options.js';
import { holdsJob } from '../core/claim.js';
import { invalidInput } from '../core/errors.js';
import { isOperationId } from '../core/identity.js';
import { parseResult } from '../core/record.js';
import { loggable, sentence } from '../core/sentence.js';
import { definitionOf, type Invocation, type JobMessage } from '../operation/run-attempt.js';
import type {
  Attempt,
  BackgroundResult,
  InvocationContext,
  NoInfer,
  Operation,
  Stored,
} from '../operation/types.js';
import type { Store } from '../store/port.js';

type JobHandler<TPayload, TAttempt, TResult> = (
  payload: TPayload,
  attempt: TAttempt,
) => BackgroundResult<TResult>;

/**
 * An SQS handler that runs the jobs that `acceptJob` or `operation.enqueue` recorded. The payload
 * has the type given to `operation.withJobPayload`, or else the one that `handler` declares.
 *
 * @example
 * export const handler = jobWorker(report, ({ month }: { month: string }, attempt) =>
 *   writeReport(month, attempt.operationId),
 * );
 */
export function jobWorker<
  TResult,
  TSubject,
  TSteps,
  TPayload = unknown,
  TStore = Store,
  TJobPayload = unknown,
>(
  operation: Operation<TResult, TSubject, TSteps, TStore, TJobPayload>,
  handler: unknown extends TJobPayload
    ? JobHandler<TPayload, NoInfer<Attempt<TResult, TSubject, TSteps, TStore>>, NoInfer<TResult>>
    : NoInfer<JobHandler<Stored<TJobPayload>, Attempt<TResult, TSubject, TSteps, TStore>, TResult>>,
  options: QueueOptions = {},
): (event: SQSEvent, context?: InvocationContext) => Promise<SQSBatchResponse> {
  const definition = definitionOf(operation, 'jobWorker');
  checkHandler('jobWorker', handler, 2);
  checkOptions('jobWorker', options, QUEUE_RULES);
  const consumer = { definition, options, source: sqsSource(options), identify: findJob, handler };
  return batchHandler(consumer, (_message, { record, attempt }) =>
    handler(parseResult(record.delivery?.payloadJson) as never, attempt as never),
  );
}

/** A job's message only names it. Its identity and its payload are in the store. */
async function findJob(message: SQSRecord, invocation: Invocation): Promise<Identified> {
  const { name } = invocation.definition;
  const known = await invocation.read(jobIdOf(message));
  if (!known)
    throw invalidInput(
      sentence`The message names no job of ${loggable(name)} that is still recorded.`,
    );
  // Once the job is evicted, its key may go to a direct call, which stores no payload to run with.
  if (!holdsJob(known, invocation.env.now()))
    throw invalidInput(sentence`The message names a call of ${loggable(name)} that is not a job.`);
  const { id, scopeDigest, fingerprint = '', noPayload } = known;
  return { identity: { id, scopeDigest, fingerprint, noPayload }, known };
}

function jobIdOf({ body }: SQSRecord): string {
  let message: Partial<JobMessage> | undefined;
  try {
    // Middy's event normaliser may have parsed the body already.
    message = typeof body === 'string' ? JSON.parse(body) : body;
  } catch {
    // Refused below, with the same words as any other foreign message.
  }
  if (isOperationId(message?.operationId)) return message.operationId;
  throw invalidInput('The message is not a job. Give jobs a queue of their own.');
}
