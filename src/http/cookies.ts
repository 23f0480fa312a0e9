// A cookie is often a credential, and several callers may share a scope. So a cookie is replayed
// only to whoever sent the first request, and under the public scope it is not even stored.
import type { Outcome } from '../core/record.js';
import { withoutHeaders } from './response.js';

export function withoutCookies<T>(response: T): T {
  return withoutHeaders(response, (name) => name === 'set-cookie');
}

/** The same for a stored result, and for the headers of a stored HTTP error. */
export function outcomeWithoutCookies(outcome: Outcome): Outcome {
  const { resultJson, error } = outcome;
  const mayHaveCookies = resultJson !== undefined && /"(?:set-)?cookies?":/i.test(resultJson);
  return {
    resultJson: mayHaveCookies
      ? JSON.stringify(withoutCookies(JSON.parse(resultJson)))
      : resultJson,
    error: error?.fields ? { ...error, fields: withoutCookies(error.fields) } : error,
  };
}
