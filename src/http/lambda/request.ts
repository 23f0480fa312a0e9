import { invalidUse } from '../../core/errors.js';
import { refuseDurable } from '../../runtime/context.js';
import { type HttpRequest, type Pair, pairsOf, textsOf } from '../request.js';
import { parseFields, percentDecode } from '../urlencoded.js';
import { EventCaller } from './caller.js';

/** The AWS service that sent the event. A Function URL's events are those of an HTTP API. */
export type HttpTrigger = 'rest' | 'http-api' | 'alb' | 'alb-multi-value' | 'lattice';

export interface LambdaRequest extends HttpRequest {
  readonly trigger: HttpTrigger;
}

type RawEvent = Readonly<Record<string, unknown>>;

/** The members that each trigger keeps in a place of its own. */
type RequestLine = readonly [trigger: HttpTrigger, method: unknown, path: unknown, query: Pair[]];

/** Recognises the event of any trigger, and refuses every other event. */
export function readRequest(input: unknown): LambdaRequest {
  const event: RawEvent = Object(input);
  const [trigger, method, path, query] = requestLineOf(event);
  if (typeof method !== 'string' || typeof path !== 'string') {
    refuseDurable(input);
    throw invalidUse(
      'The event is not an HTTP request from API Gateway, a Function URL, a load balancer or VPC Lattice. Use semel/sqs for queues, or operation.run.',
    );
  }
  return {
    trigger,
    method: method.toUpperCase(),
    path,
    query,
    header: (name) => headerValues(event, name),
    headers: () =>
      [event.multiValueHeaders, event.headers]
        .flatMap(pairsOf)
        .map(([name, value]) => [name.toLowerCase(), value]),
    cookies: event.cookies,
    body: event.body,
    isBase64: (event.isBase64Encoded ?? event.is_base64_encoded) === true,
    caller: new EventCaller(event),
  };
}

function requestLineOf(event: RawEvent): RequestLine {
  const { http, elb, serviceArn } = Object(event.requestContext);
  const { rawQueryString, queryStringParameters } = event;
  if (http) {
    const raw = rawQueryString && typeof rawQueryString === 'string';
    const query = pairsOf(raw ? parseFields(rawQueryString) : queryStringParameters);
    return ['http-api', http.method, event.rawPath ?? http.path, query];
  }
  if (serviceArn || event.raw_path) {
    const target = event.raw_path ?? event.path;
    // The path may carry the query, which then has the repeats that the map has lost.
    const [path, raw] = typeof target === 'string' ? target.split(/\?(.*)/s) : [];
    const fields = raw
      ? parseFields(raw)
      : (queryStringParameters ?? event.query_string_parameters);
    return ['lattice', event.method, path, pairsOf(fields)];
  }
  const query = pairsOf({
    ...Object(queryStringParameters),
    ...Object(event.multiValueQueryStringParameters),
  });
  if (!elb) return ['rest', event.httpMethod, event.path, query];
  const decode = (text: string): string => percentDecode(text.replaceAll('+', ' '));
  return [
    event.multiValueHeaders ? 'alb-multi-value' : 'alb',
    event.httpMethod,
    event.path,
    query.map(([name, value]) => [decode(name), decode(value)]),
  ];
}

function headerValues({ headers, multiValueHeaders }: RawEvent, name: string): string[] {
  const found = new Set<string>();
  for (const values of [multiValueHeaders, headers] as RawEvent[]) {
    for (const key in values) {
      if (key.length !== name.length || key.toLowerCase() !== name) continue;
      for (const value of textsOf(values[key])) found.add(value);
    }
  }
  return [...found];
}
