/** A response as it is stored. An edge may give its headers and cookies in any of these places. */
export interface HttpResponse {
  statusCode: number;
  headers?: Record<string, unknown>;
  multiValueHeaders?: Record<string, unknown>;
  cookies?: readonly string[];
  body?: unknown;
  isBase64Encoded?: boolean;
}

export const REPLAYED = { 'Idempotent-Replayed': 'true' } as const;

/** Tells a response from a bare value. API Gateway takes `'201'` as well as `201`. */
export function hasStatus(response: unknown): response is HttpResponse {
  const { statusCode } = Object(response);
  return typeof statusCode === 'string'
    ? /^\d{3}$/.test(statusCode)
    : typeof statusCode === 'number';
}

const MEMBERS = [
  ...['statusCode', 'statusDescription', 'headers', 'multiValueHeaders'],
  ...['cookies', 'body', 'isBase64Encoded'],
];

/** A member that no response has, which shows some other object that has a `statusCode`. */
export function strayMemberOf(response: HttpResponse): string | undefined {
  return Object.keys(response).find((name) => !MEMBERS.includes(name));
}

export function json(
  statusCode: number,
  value: unknown,
  headers: Record<string, string> = {},
): HttpResponse {
  return {
    statusCode,
    headers: { 'Content-Type': 'application/json', ...headers },
    body: JSON.stringify(value),
  };
}

export function markedAsReplay(response: HttpResponse): HttpResponse {
  return { ...response, headers: { ...response.headers, ...REPLAYED } };
}

export function isReplay(response: unknown): boolean {
  return hasStatus(response) && response.headers?.['Idempotent-Replayed'] !== undefined;
}

/** An answer that takes the place of the app's own needs its CORS headers, or a browser hides it. */
export function withCorsOf(replaced: HttpResponse, answer: unknown): unknown {
  if (!hasStatus(answer) || answer.statusCode === replaced.statusCode) return answer;
  const cors = withoutHeaders(replaced, (name) => !/^(access-control-|vary$)/.test(name)).headers;
  const own = withoutHeaders(answer, (name) => name in Object(cors));
  return { ...own, headers: { ...own.headers, ...cors } };
}

/** Such a header is true only of the very bytes that it came with. */
export function describesBytes(lowerCaseName: string): boolean {
  return ['content-encoding', 'content-length', 'transfer-encoding'].includes(lowerCaseName);
}

/** Such a header is part of the result, whoever has set it, and a replay needs it too. */
export function describesResult(lowerCaseName: string): boolean {
  return /^(content-(type|encoding|length|language|disposition|range)|etag|last-modified|location|retry-after)$/.test(
    lowerCaseName,
  );
}

/** All of a response's headers, each name once, in the spelling in which it first appears. */
export function headerLists({
  headers,
  multiValueHeaders,
  cookies,
}: HttpResponse): [string, string[]][] {
  const lists = new Map<string, [string, string[]]>();
  const add = (name: string, given: unknown): void => {
    if (given === undefined || given === null) return;
    const lowerCaseName = name.toLowerCase();
    const known = lists.get(lowerCaseName)?.[1];
    const values = Array.isArray(given) ? given.map(String) : [String(given)];
    if (known) known.push(...values.filter((value) => !known.includes(value)));
    else if (values.length > 0) lists.set(lowerCaseName, [name, values]);
  };
  for (const source of [multiValueHeaders, headers])
    for (const name of Object.keys(source ?? {})) add(name, source?.[name]);
  add('Set-Cookie', cookies);
  return [...lists.values()];
}

/** A response, or anything else with headers, without those whose lower-case names match. */
export function withoutHeaders<T>(response: T, matches: (name: string) => boolean): T {
  if (typeof response !== 'object' || response === null || Array.isArray(response)) return response;
  const kept: Record<string, unknown> = { ...(response as object) };
  for (const place of ['headers', 'multiValueHeaders']) {
    if (typeof kept[place] !== 'object' || kept[place] === null) continue;
    const all = Object.entries(kept[place]);
    kept[place] = Object.fromEntries(all.filter(([name]) => !matches(name.toLowerCase())));
  }
  if ('statusCode' in kept && matches('set-cookie')) delete kept.cookies;
  return kept as T;
}
