import type { OutgoingHttpHeaders, ServerResponse } from 'node:http';
import { MAX_RESPONSE_BYTES, storedBody, type WrittenBody } from '../bodies.js';
import { joined } from '../chunks.js';
import { headersOfError } from '../http-error.js';
import { describesResult, type HttpResponse } from '../response.js';
import { cookiesIn, measured, type Outgoing, outgoing, setHead } from './send.js';

/** These describe one connection, and Node sets them anew for each. */
const NOT_STORED = ['connection', 'content-length', 'date', 'keep-alive', 'transfer-encoding'];

type Method = (...args: unknown[]) => unknown;
type Methods = Record<'writeHead' | 'flushHeaders' | 'setHeader' | 'write' | 'end', Method>;

/**
 * Keeps back what is written to a response, so that it can be stored before it is sent. To the code
 * that writes, the response looks as if it had been sent. Middleware that wrapped the response
 * earlier, as compression does, sees only what is sent in the end.
 */
export class HeldResponse {
  /** Resolves once it is whole, or to `undefined` if it never will be. */
  readonly ended: Promise<HttpResponse | undefined>;
  hasStarted = false;
  hasEnded = false;
  readonly #raw: ServerResponse;
  readonly #original: Methods;
  /** Those of earlier middleware, such as CORS. They belong to this request, and are not stored. */
  readonly #earlierHeaders: OutgoingHttpHeaders;
  readonly #earlierFinishListeners: number;
  /** The headers as the route left them, if the framework's hooks come after it. */
  #routeHeaders: OutgoingHttpHeaders | undefined;
  /** What those hooks have set. It too is sent to this request, and not stored. */
  readonly #laterHeaders: OutgoingHttpHeaders = {};
  #routeCookies: string[] | undefined;
  #laterCookies: string[] = [];
  #resolve!: (response: HttpResponse | undefined) => void;
  #head: HttpResponse = { statusCode: 0 };
  #chunks: Buffer[] = [];
  #length = 0;
  #written: WrittenBody | undefined;
  #isReleased = false;
  #isDismissed = false;

  constructor(raw: ServerResponse, earlierHeaders: OutgoingHttpHeaders) {
    this.#raw = raw;
    this.#earlierHeaders = { ...earlierHeaders };
    // A framework may add to this very array.
    if (earlierHeaders['set-cookie'])
      this.#earlierHeaders['set-cookie'] = cookiesIn(earlierHeaders);
    this.#earlierFinishListeners = raw.listenerCount('finish');
    this.ended = new Promise((resolve) => {
      this.#resolve = resolve;
    });
    const methods = raw as unknown as Methods;
    const { writeHead, flushHeaders, setHeader, write, end } = methods;
    this.#original = { writeHead, flushHeaders, setHeader, write, end };
    methods.writeHead = this.#whileHeld(writeHead, (...args) => this.#writeHead(args));
    methods.flushHeaders = this.#whileHeld(flushHeaders, () => this.#start());
    methods.setHeader = this.#whileHeld(setHeader, (...args) => this.#setHeader(args));
    methods.write = this.#whileHeld(write, (...args) => this.#write(args));
    // Not a function literal. V8 keeps one that is assigned to a property until its next full
    // collection, and with it the whole request.
    methods.end = this.#end.bind(this);
    // A stream that is piped here stops once the client has hung up, and never calls `end`.
    const abandonIfGone = (): unknown => raw.destroyed && this.abandon();
    raw.on('pipe', abandonIfGone).on('unpipe', abandonIfGone);
  }

  /** Somebody waits until the response has been delivered, as `pipeline` does. */
  get isAwaited(): boolean {
    return this.#raw.listenerCount('finish') > this.#earlierFinishListeners;
  }

  /** The route has set these headers. Any change from here on is not its own. */
  routeHasSet(headers: OutgoingHttpHeaders): void {
    this.#routeHeaders ??= headers;
  }

  /** The same for its cookies too, where no later hook is needed to write those. */
  routeHasEnded(error?: unknown): void {
    this.#routeHeaders ??= { ...this.#raw.getHeaders(), ...headersOfError(error) };
    this.#routeCookies ??= cookiesIn(this.#routeHeaders);
  }

  abandon(): void {
    this.#resolve(undefined);
  }

  /** The answer is known without the route. What that writes later is dropped, and does not throw. */
  dismiss(): void {
    this.#isDismissed = true;
    this.#resolve({ statusCode: 204 });
  }

  /** Sends this in place of what was written, unless that was too long to hold, and has gone out. */
  send(answer: unknown): void {
    if (this.#isReleased) return;
    const sent = outgoing(answer, this.#written);
    // An error page has set the words for its own status.
    if (sent.status !== this.#raw.statusCode && this.#raw.statusMessage)
      this.#raw.statusMessage = '';
    this.#release(sent);
    this.#original.end.call(this.#raw, measured(this.#raw, sent));
  }

  #whileHeld(original: Method, held: Method): Method {
    return (...args) => {
      if (!this.#isReleased) return held(...args);
      const isDropped = this.#isDismissed && this.#raw.headersSent;
      return isDropped ? this.#raw : original.apply(this.#raw, args);
    };
  }

  #setHeader(args: unknown[]): unknown {
    if (!this.hasStarted) return this.#original.setHeader.apply(this.#raw, args);
    // As Node does. This is what stops a route that has forgotten to return after it answered.
    const error = new Error('Cannot set headers after they are sent to the client');
    throw Object.assign(error, { code: 'ERR_HTTP_HEADERS_SENT' });
  }

  #writeHead([status, ...rest]: unknown[]): ServerResponse {
    const raw = this.#raw;
    if (this.hasStarted) return raw;
    const statusCode = Number(status);
    if (!(statusCode >= 100 && statusCode <= 999))
      throw new RangeError(`Invalid status code: ${statusCode}`);
    setHeaders(
      raw,
      rest.find((each) => typeof each === 'object'),
    );
    raw.statusCode = statusCode;
    this.#head = { statusCode, ...this.#ownHeaders() };
    this.hasStarted = true;
    Object.defineProperty(raw, 'headersSent', { configurable: true, value: true });
    return raw;
  }

  /** Through the response's own method, so that later middleware can add its headers. */
  #start(): void {
    if (!this.hasStarted) this.#raw.writeHead(this.#raw.statusCode);
  }

  #ownHeaders(): Pick<HttpResponse, 'headers' | 'cookies'> {
    const all = this.#raw.getHeaders();
    const headers: OutgoingHttpHeaders = {};
    for (const name in all) {
      if (name === 'set-cookie' || NOT_STORED.includes(name)) continue;
      const own = (this.#routeHeaders && !describesResult(name) ? this.#routeHeaders : all)[name];
      if (own !== all[name]) this.#laterHeaders[name] = all[name];
      if (own !== undefined && own !== this.#earlierHeaders[name]) headers[name] = own;
    }
    const earlierCookies = cookiesIn(this.#earlierHeaders);
    const added = cookiesIn(all).filter((cookie) => !earlierCookies.includes(cookie));
    const cookies = added.filter((cookie) => this.#routeCookies?.includes(cookie) ?? true);
    this.#laterCookies = added.filter((cookie) => !cookies.includes(cookie));
    return { headers, ...(cookies.length > 0 && { cookies }) };
  }

  #write(args: unknown[]): boolean {
    if (this.hasEnded) return false;
    this.#keep(args);
    const callback = args.at(-1);
    if (typeof callback === 'function') process.nextTick(callback);
    return true;
  }

  #keep([chunk, encoding]: unknown[]): void {
    this.#start();
    if (!chunk || typeof chunk === 'function') return;
    // A copy, since the writer may use its buffer again.
    const bytes = Buffer.from(
      chunk as string,
      typeof encoding === 'string' ? (encoding as BufferEncoding) : undefined,
    );
    this.#chunks.push(bytes);
    this.#length += bytes.length;
    if (this.#length <= MAX_RESPONSE_BYTES) return;
    this.#release(outgoing(this.#head));
    this.#original.write.call(this.#raw, Buffer.concat(this.#chunks.splice(0)));
  }

  #end(...args: unknown[]): unknown {
    const raw = this.#raw;
    if (this.#isReleased) return this.#isDismissed ? raw : this.#endUnheld(args);
    if (this.hasEnded) return raw;
    // A route that writes in parts may have stopped early, because the client has hung up.
    if (raw.destroyed && this.#length > 0) this.abandon();
    const text = this.#wholeTextIn(args);
    this.#keep(text === undefined ? args : []);
    const callback = args.find((each) => typeof each === 'function');
    if (callback) raw.once('finish', callback as Method);
    if (this.#isReleased) return this.#endUnheld([]);
    this.hasEnded = true;
    Object.defineProperty(raw, 'writableEnded', { configurable: true, value: true });
    const body = text === undefined ? this.#keptBody() : { body: text, isBase64Encoded: false };
    this.#resolve({ ...this.#head, ...body });
    return raw;
  }

  /** A body that comes as one text can be stored as it is. */
  #wholeTextIn([chunk, encoding]: unknown[]): string | undefined {
    if (typeof chunk !== 'string' || this.#length > 0) return undefined;
    const isUtf8 = typeof encoding !== 'string' || encoding === 'utf8';
    // No character takes more than three bytes.
    return isUtf8 && chunk.length * 3 <= MAX_RESPONSE_BYTES ? chunk : undefined;
  }

  #keptBody(): ReturnType<typeof storedBody> {
    const bytes = joined(this.#chunks.splice(0));
    const stored = storedBody(bytes);
    this.#written = { stored, bytes };
    return stored;
  }

  /** A stream in the body's place tells the guard that there is nothing to store. */
  #endUnheld(args: unknown[]): unknown {
    this.hasEnded = true;
    this.#resolve({ ...this.#head, body: this.#raw });
    return this.#original.end.apply(this.#raw, args);
  }

  #release(sent: Outgoing): void {
    const raw = this.#raw;
    this.#isReleased = true;
    Reflect.deleteProperty(raw, 'writableEnded');
    Reflect.deleteProperty(raw, 'headersSent');
    for (const name of raw.getHeaderNames()) {
      const earlier = this.#earlierHeaders[name];
      if (earlier === undefined) raw.removeHeader(name);
      else if (earlier !== raw.getHeader(name)) raw.setHeader(name, earlier);
    }
    setHead(raw, sent);
    setHeaders(raw, this.#laterHeaders);
    if (this.#laterCookies.length > 0)
      raw.setHeader('Set-Cookie', [...cookiesIn(raw.getHeaders()), ...this.#laterCookies]);
  }
}

/** `writeHead` takes an object, a flat list of names and values, or a list of pairs. */
function setHeaders(raw: ServerResponse, headers: unknown): void {
  if (!Array.isArray(headers)) {
    for (const [name, value] of Object.entries(headers ?? {})) raw.setHeader(name, value as string);
    return;
  }
  const list = Array.isArray(headers[0]) ? headers.flat() : headers;
  for (let index = 0; index < list.length; index += 2) raw.removeHeader(list[index]);
  for (let index = 0; index < list.length; index += 2)
    raw.appendHeader(list[index], list[index + 1]);
}
