// An adapter turns Lambda's event into a framework's request. This finds the way back to the event.

import { checkHandler } from '../../checks/options.js';
import { randomUUID } from '../../core/builtins.js';
import type { InvocationContext } from '../../operation/types.js';
import { processWide } from '../../runtime/process-wide.js';

/** Headers are all that every adapter passes on. This one holds a random ticket, and no facts. */
const TICKET_HEADER = 'x-semel-invocation';

export interface LambdaArguments {
  readonly event: unknown;
  readonly context: InvocationContext | undefined;
}

const shared = processWide('lambda-adapters', () => ({
  byTicket: new Map<unknown, LambdaArguments>(),
  eventsByRequest: new WeakMap<object, unknown>(),
}));

/**
 * Lets the guarded routes of an app find Lambda's event and context, under an adapter that does not
 * put them on the request, such as `@codegenie/serverless-express`.
 *
 * @example
 * export const handler = withLambdaEvent(serverlessExpress({ app }));
 */
export function withLambdaEvent<THandler extends (event: never, ...rest: never[]) => unknown>(
  handler: THandler,
): THandler {
  checkHandler('withLambdaEvent', handler);
  // Node 24 refuses a handler that declares a third parameter.
  const wrapped = async (event: unknown, context?: InvocationContext, ...rest: unknown[]) => {
    const ticket = randomUUID();
    shared.byTicket.set(ticket, { event, context });
    try {
      return await Reflect.apply(handler, undefined, [withTicket(event, ticket), context, ...rest]);
    } finally {
      shared.byTicket.delete(ticket);
    }
  };
  return wrapped as unknown as THandler;
}

function withTicket(event: unknown, ticket: string): unknown {
  const { headers, multiValueHeaders } = Object(event);
  if (!headers && !multiValueHeaders) return event;
  return {
    ...Object(event),
    ...(headers && { headers: { ...headers, [TICKET_HEADER]: ticket } }),
    ...(multiValueHeaders && {
      multiValueHeaders: { ...multiValueHeaders, [TICKET_HEADER]: [ticket] },
    }),
  };
}

/** The invocation that a request belongs to, or `undefined` on a server. */
export function lambdaArgumentsOf(
  header: (lowerCaseName: string) => unknown,
  fromAdapter?: Partial<LambdaArguments>,
): LambdaArguments | undefined {
  const { event, context } = fromAdapter ?? {};
  // Older adapters parse both from headers, which a client can send. JSON cannot hold a function.
  if (event && typeof context?.getRemainingTimeInMillis === 'function') return { event, context };
  return shared.byTicket.get(header(TICKET_HEADER));
}

/** From now on the scope helpers, such as `iamRole`, take this request in place of its event. */
export function noteEventBehind(request: object, event: unknown): void {
  shared.eventsByRequest.set(request, event);
}

export function eventBehind(eventOrRequest: unknown): unknown {
  return shared.eventsByRequest.get(eventOrRequest as object) ?? eventOrRequest;
}
