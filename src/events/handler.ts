import type { Context } from 'aws-lambda';
import { checkHandler, checkOptions } from '../checks/options.js';
import { untracedPayload } from '../checks/trace-fields.js';
import { definitionOf, type RequestReader } from '../operation/run-attempt.js';
import type {
  Attempt,
  BackgroundResult,
  InvocationContext,
  NoInfer,
  Operation,
  Selector,
  Stored,
  SubjectOption,
} from '../operation/types.js';
import { runOnce } from './call.js';
import { deliveryOf, eventContent, eventKey, originOf } from './keys.js';
import { type CallOptions, EVENT_RULES, type Key } from './options.js';

interface SelectorOptions<TEvent> {
  /** A business key, or `contentKey`. Default: `eventKey`. */
  readonly key?: Selector<TEvent, Key>;
  /** Default: the event's source, bucket, topic or schedule. With your own `key` it is `event`. */
  readonly scope?: string | Selector<TEvent, string | undefined>;
  /** What must match for a duplicate. Default: the event, less its source's ids, times and traces. */
  readonly fingerprint?: (event: TEvent) => unknown;
}

export type EventOptions<TEvent, TResult = unknown, TSubject = unknown> = SelectorOptions<TEvent> &
  CallOptions<TResult> &
  SubjectOption<TSubject, Selector<TEvent, TSubject>>;

/**
 * A Lambda handler that runs each event once: from EventBridge, S3, SNS, a schedule or a direct
 * invocation. Use it alone, or as a Middy handler.
 *
 * @example
 * export const handler = eventHandler(notify, {}, (event: SNSEvent, attempt) =>
 *   send(event.Records[0]?.Sns.Message, attempt.operationId),
 * );
 */
export function eventHandler<
  TEvent,
  TResult,
  TSubject,
  TSteps,
  TStore,
  TReturned extends Awaited<BackgroundResult<TResult>>,
>(
  operation: Operation<TResult, TSubject, TSteps, TStore>,
  options: EventOptions<TEvent, NoInfer<Stored<TResult>>, NoInfer<TSubject>>,
  handler: (
    event: TEvent,
    attempt: NoInfer<Attempt<TResult, TSubject, TSteps, TStore>>,
    context: Context,
  ) => TReturned | Promise<TReturned>,
): (event: TEvent, context?: InvocationContext) => Promise<Stored<TReturned>> {
  const definition = definitionOf(operation, 'eventHandler');
  checkOptions('eventHandler', options, EVENT_RULES);
  // A third parameter may be the context, or a callback. Only an async function rules that out.
  checkHandler('eventHandler', handler, 2);
  const reader = readerOf(options as EventOptions<unknown>);
  // Node 24 refuses a handler that declares a third parameter, and Middy passes one.
  return (event, context, ...[middy]: unknown[]) =>
    runOnce(definition, options as never, {
      event,
      reader,
      context,
      middy,
      handler,
      work: (attempt) => handler(event, attempt as never, context as Context),
      origin: originOf(event) ?? { kind: 'call', source: Object(context).functionName },
    }) as Promise<never>;
}

function readerOf(options: EventOptions<unknown>): RequestReader<unknown> {
  const { key = eventKey, scope, fingerprint, subject } = options;
  const given = { key, fingerprint, subject };
  if (key !== eventKey) return { ...given, scope: scope ?? 'event', content: eventContent };
  const content = (event: unknown) => untracedPayload(deliveryOf(event).payload);
  if (scope !== undefined) return { ...given, scope, content };
  return {
    ...given,
    scope: (event) => deliveryOf(event).scope,
    key: (event) => deliveryOf(event).key,
    content,
  };
}
