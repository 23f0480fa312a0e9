import { outcomeOf } from '../checks/outcome.js';
import { isFetchResponse } from '../checks/returned.js';
import type { Json, StoredError } from '../core/record.js';

/** An error meant for the client, as `http-errors` and Middy's `createError` make it. */
export interface ExposedError extends Error {
  readonly statusCode: number;
  readonly headers?: Record<string, unknown>;
}

/** A provider's SDK error may have a 4xx `statusCode` too, but it says nothing of this handler. */
export function isExposed(error: unknown): error is ExposedError {
  const { statusCode, expose } = Object(error) as { statusCode?: unknown; expose?: unknown };
  return expose === true && typeof statusCode === 'number' && statusCode >= 400 && statusCode < 500;
}

/** What an error handler may read from the error, kept so that it renders a replay alike. */
export function fieldsOf(error: ExposedError): Record<string, Json> {
  const { statusCode, headers } = error;
  const essentials = { statusCode, expose: true, headers };
  const { resultJson } = outcomeOf({ ...error, ...essentials });
  return JSON.parse(
    resultJson ?? outcomeOf(essentials).resultJson ?? JSON.stringify({ statusCode, expose: true }),
  );
}

/** The headers that an error asks for, by lower-case name. Hono's `HTTPException` has them in `res`. */
export function headersOfError(error: unknown): Record<string, string> {
  const { headers, res } = Object(error);
  const given = isFetchResponse(res) ? [...res.headers] : Object.entries(Object(headers));
  return Object.fromEntries(given.map(([name, value]) => [name.toLowerCase(), String(value)]));
}

export function replayedError(
  { name, message, fields }: StoredError,
  headers: Record<string, string>,
): Error {
  return Object.assign(new Error(message), { name }, fields, {
    headers: { ...Object(fields?.headers), ...headers },
  });
}

export function isReplayedError(error: unknown): boolean {
  return Object(error).headers?.['Idempotent-Replayed'] !== undefined;
}
