export type Pair = readonly [name: string, value: string];

/** A request as the guard reads it, whichever platform or framework it came through. */
export interface HttpRequest {
  /** In upper case. */
  readonly method: string;
  /** Without the query. */
  readonly path: string;
  /** Decoded. The values of a repeated name keep their order. */
  readonly query: readonly Pair[];
  /** Every value sent under this name, in any letter case. */
  header(lowerCaseName: string): string[];
  /** All of them, with names in lower case. */
  headers(): Iterable<readonly [name: string, value: unknown]>;
  /** Authentication may be yet to come, so a retry must repeat the credentials. */
  readonly mayBeUnauthenticated?: boolean;
  /** The cookies, where the platform has taken them out of the headers. */
  readonly cookies?: unknown;
  /** Text, a `Buffer`, or whatever a body parser has made of it. */
  readonly body: unknown;
  readonly isBase64?: boolean;
  /** In place of `body`, where that has yet to be read. It is not called unless it is compared. */
  readBody?(): unknown;
  /** Absent where nothing in front of the handler authenticates, as on a plain server. */
  readonly caller?: VerifiedCaller;
}

/** What the platform in front of the handler has verified. A header is never enough for these. */
export interface VerifiedCaller {
  /** The value of `scope: 'caller'`. It throws, with advice, unless that is one caller's. */
  scope(): string;
  /** What the caller's token says beyond that scope, such as a tenant. */
  claims(): unknown;
  /** The signed-in user, named in a way that outlasts a token. */
  user(): unknown;
  /** Who signed the request, which a signature that is new each time does not show. */
  signer(): unknown;
  /** The client certificate's names, if there is one. */
  certificate(): unknown;
}

/** The fields of a query, or the headers, with one pair for each value. */
export function pairsOf(fields: unknown): Pair[] {
  return Object.entries(Object(fields)).flatMap(([name, values]) =>
    textsOf(values).map((value): Pair => [name, value]),
  );
}

/** A validator may have turned a value into a number, or a parser into an object. */
export function textsOf(values: unknown): string[] {
  return (Array.isArray(values) ? values : [values ?? []].flat()).map((value) =>
    typeof value === 'object' ? JSON.stringify(value) : String(value),
  );
}
