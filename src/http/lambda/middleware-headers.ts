// A header that an `after` hook sets may be for this request alone, as a token, a session cookie or
// an echoed origin is. So it is sent, and is not stored.
import { isLost } from '../../checks/lost-result.js';
import { isFetchResponse } from '../../checks/returned.js';
import { withBody } from '../fetch-response.js';
import { describesResult, hasStatus, headerLists, withoutHeaders } from '../response.js';

/** By lower-case name: the name as it is spelled, and the values. */
export type OwnHeaders = ReadonlyMap<string, readonly [string, string[]]>;

/** A copy of the headers that a response has now. */
export function headersIn(given: unknown): OwnHeaders {
  if (isLost(given)) return new Map();
  const response = isFetchResponse(given) ? withBody(given, Buffer.alloc(0)) : given;
  const lists = hasStatus(response) ? headerLists(response) : [];
  return new Map(lists.map((list) => [list[0].toLowerCase(), list]));
}

/** What hooks have made of a response, without the headers that they set. What they removed stays out. */
export function withoutHeadersOfHooks(sent: unknown, own: OwnHeaders): unknown {
  if (!hasStatus(sent)) return sent;
  const changed = [...headersIn(sent)].filter(
    ([name, [, values]]) =>
      !describesResult(name) && values.join('\n') !== own.get(name)?.[1].join('\n'),
  );
  if (changed.length === 0) return sent;
  const names = new Set(changed.map(([name]) => name));
  const stored = withoutHeaders(sent, (name) => names.has(name));
  for (const [name, [, values]] of changed) {
    const [spelling, ownValues = []] = own.get(name) ?? [];
    const cookies = name === 'set-cookie' && ownValues.filter((each) => values.includes(each));
    if (cookies && cookies.length > 0) stored.cookies = cookies;
    if (!cookies && spelling)
      stored.headers = { ...stored.headers, [spelling]: ownValues.join(', ') };
  }
  return stored;
}
