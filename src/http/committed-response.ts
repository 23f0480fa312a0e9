// A commit stores its result before the handler can answer, so that result is the response.
import { isFetchResponse } from '../checks/returned.js';
import { invalidUse } from '../core/errors.js';
import { loggable, sentence } from '../core/sentence.js';
import { fromResponse } from './fetch-response.js';
import { hasStatus, strayMemberOf } from './response.js';

/** For a handler whose own return value would be sent as it is. */
export function anyResponse(_where: string, result: unknown): unknown {
  return isFetchResponse(result) ? fromResponse(result) : result;
}

/** For a framework, whose status, schema and serializer never see the result. A row would leak. */
export function wholeResponse(where: string, result: unknown): unknown {
  if (isFetchResponse(result)) return fromResponse(result);
  if (isWhole(result)) return result;
  throw invalidUse(
    sentence`${loggable(where)}: result must be the whole response, since it is sent in place of the route's own, to this request and its retries. Pass result: Response.json(body, { status }), or { statusCode, headers, body } with the body as text. Nothing was written.`,
  );
}

function isWhole(result: unknown): boolean {
  return (
    hasStatus(result) &&
    result.statusCode >= 200 &&
    result.statusCode <= 599 &&
    typeof (result.body ?? '') === 'string' &&
    strayMemberOf(result) === undefined
  );
}
