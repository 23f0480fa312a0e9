// What a handler's result says about its work.
import { isLost } from '../checks/lost-result.js';
import { isFetchResponse, returnedFailure } from '../checks/returned.js';
import { invalidUse } from '../core/errors.js';
import { fromResponse } from './fetch-response.js';
import { type HttpResponse, hasStatus, headerLists } from './response.js';

/** Clients retry these, so none can be the stored answer. Nor does one prove that nothing was done. */
const RETRIED_STATUSES = [408, 425, 429];
/** A client may renew its credentials and come back. */
const CREDENTIAL_STATUSES = [401, 403];

/** Stands for a step's lost result, which throws when it is looked at. This cannot be stored either. */
class LostStepResult {}

/** What a handler returned, in the form that is stored. An error that it returned is thrown. */
export function asResponse(returned: unknown): unknown {
  if (isLost(returned)) return new LostStepResult();
  if (isFetchResponse(returned)) return fromResponse(returned);
  const failure = returnedFailure(returned);
  if (failure) throw failure;
  return returned;
}

/** True for a failure that a retry may not meet. It is not stored, and leaves the outcome unknown. */
export function isTransient(response: unknown, rerunIsHarmless: boolean): response is HttpResponse {
  if (isLost(response)) return false;
  // A handler that answers `statusCode: error.statusCode`, for an error that has none, has failed.
  if (!hasStatus(response)) return typeof response === 'object' && 'statusCode' in Object(response);
  const status = Number(response.statusCode);
  if (status === 409) return headerLists(response).some(([name]) => /^retry-after$/i.test(name));
  if (CREDENTIAL_STATUSES.includes(status)) return rerunIsHarmless;
  return !(status < 500) || RETRIED_STATUSES.includes(status);
}

/** A few words for the history, if the response tells the caller that the work was not done. */
export function declines(response: unknown): string | undefined {
  return hasStatus(response) && response.statusCode >= 400
    ? `HTTP ${response.statusCode}`
    : undefined;
}

export function isStream(value: unknown): boolean {
  const { pipe, pipeTo, write } = Object(value);
  return typeof (pipe ?? pipeTo ?? write) === 'function';
}

export function streamingError(): Error {
  return invalidUse(
    'A streamed response cannot be stored for a replay. Return the whole body, or guard the effect alone with operation.run.',
  );
}

/** The response is not the route's, and so says nothing of its work. */
export function answeredTooSoon(): Error {
  return new Error('Something else, such as a timeout, answered before the route had ended.');
}
