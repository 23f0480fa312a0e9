// What the edges for web frameworks share: each may run on a server or behind a Lambda adapter.
import type { HttpCall } from './guard.js';
import { type LambdaArguments, lambdaArgumentsOf, noteEventBehind } from './lambda/adapters.js';
import { EventCaller } from './lambda/caller.js';
import { type HttpRequest, pairsOf } from './request.js';
import { parseFields } from './urlencoded.js';

/** A request in the few terms that every framework has. */
export interface FrameworkRequest {
  readonly method: string;
  /** The path and the query, as sent. */
  readonly target: string;
  header(lowerCaseName: string): string | readonly string[] | null | undefined;
  readonly headers: HttpRequest['headers'];
  readBody(): unknown;
  /** Where this framework's Lambda adapters leave the event and the context. */
  readonly fromAdapter?: Partial<LambdaArguments> | undefined;
  readonly outerAttempt?: unknown;
}

/** `source` is the framework's own request, which the user's option functions are given. */
export function frameworkCall<TSource extends object>(
  source: TSource,
  { method, target, header, headers, readBody, fromAdapter, outerAttempt }: FrameworkRequest,
): HttpCall<TSource> {
  const lambda = lambdaArgumentsOf(header, fromAdapter);
  if (lambda) noteEventBehind(source, lambda.event);
  const queryAt = target.indexOf('?');
  const request: HttpRequest = {
    method: method.toUpperCase(),
    path: queryAt < 0 ? target : target.slice(0, queryAt),
    query: queryAt < 0 ? [] : pairsOf(parseFields(target.slice(queryAt + 1))),
    header(name) {
      const given = header(name) ?? [];
      return typeof given === 'string' ? [given] : [...given];
    },
    headers,
    body: undefined,
    readBody,
    ...(lambda && { caller: new EventCaller(lambda.event) }),
  };
  return {
    request,
    event: source,
    context: lambda?.context,
    outerAttempt,
    sendsBareAsJson: true,
    isInFramework: true,
  };
}
