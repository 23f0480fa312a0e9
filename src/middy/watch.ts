// How a request goes through Middy, and why Semel's middlewares need more than their three hooks.
//
//   before hooks, in order  ->  Promise.race([handler, timer])  ->  after hooks, in reverse
//   a throw anywhere  ->  response = undefined, error = thrown  ->  onError hooks, in reverse
//   in the end:  return request.response
//
// A hook that returns a value makes it the response, and skips the hooks behind it. So ours may
// never run, and when they do, other hooks may have changed the response or the error already, or
// may do so afterwards. Yet Semel must know what the handler did, and what the caller was sent.
//
// Middy keeps all its state on the `request` object. `RequestWatch` turns three of its members into
// accessors, and so learns five things:
//
// 1. The handler is about to start: Middy reads `context` to call it. (handler-turn.ts)
// 2. What the handler gave: Middy writes that to `response`, or to `error`, before any hook runs.
// 3. Whether that came from Middy's timer instead, while the handler runs on. (race.ts)
// 4. That a hook has ended the chain. Middy 6 and 7 mark this with `request.earlyResponse`. Middy 5
//    does not, so there any response from a hook may be the last, until our own hook has run.
// 5. What is sent: returning the response from an async function calls its `then`. (last-word.ts)
//
// A wrapper such as `httpHandler` calls the handler itself, and needs only early-timeout.ts.
import { invalidUse } from '../core/errors.js';
import { type HandlerEnd, HandlerTurn, type TurnListener } from './handler-turn.js';
import { canTakeLastWord, dropLastWord, ownCopyOf, withLastWord } from './last-word.js';
import { observeRace } from './race.js';
import type { MiddyRequest } from './types.js';

/** What Semel does once every hook has run. */
export interface Ending {
  /** Turns the response that has passed every hook into the one that is sent. */
  readonly finish: (response: unknown) => Promise<unknown>;
  /** Takes the place of a response that is not an object, so that `finish` is still called. */
  readonly standIn?: (() => object) | undefined;
}

export interface Listener extends TurnListener {
  /** Called before Middy can call the handler, and perhaps earlier. It may throw to prevent that. */
  handlerMayStart?(getContext: () => unknown): void;
  /** Middy has caught the request's first error. The `onError` hooks get what this returns. */
  failed?(error: unknown, setError: (error: unknown) => void): unknown;
  /** Another hook has, or may have, ended the chain with this response before ours could run. */
  endedEarly?(response: unknown): Ending | undefined;
  /** A hook has replaced the response with a value on which no `finish` can follow. */
  escaped?(response: unknown): void;
  errorHookThrew?(): void;
}

/** Follows one request through Middy, from the end of our `before` hook on. */
export class RequestWatch {
  readonly #request: MiddyRequest;
  readonly #listener: Listener;
  readonly #turn: HandlerTurn;
  #response: unknown;
  #ending: Ending | undefined;
  #ourHookRan = false;
  #hasFailed = false;
  /** Middy 4 and 5 look at the response before they call the handler. Later ones do not. */
  #mayBeMiddy5 = false;
  /** The response may be one with which a hook has ended the chain, unmarked. */
  #mayBeLast = false;
  #finishedUnstarted = false;

  constructor(request: MiddyRequest, listener: Listener) {
    this.#request = request;
    this.#listener = listener;
    this.#turn = new HandlerTurn(listener);
    this.#response = request.response;
    let { context, error } = request;
    const getContext = (): unknown => {
      if (!this.#turn.isOver) listener.handlerMayStart?.(getContext);
      this.#noteContextRead();
      return context;
    };
    const setError = (value: unknown): void => {
      error = listener.failed && !this.#hasFailed ? listener.failed(value, setError) : value;
      this.#noteError(error);
    };
    Object.defineProperties(request, {
      response: accessor(
        () => this.#readResponse(),
        (value) => this.#writeResponse(value),
      ),
      context: accessor(getContext, (value) => {
        context = value;
      }),
      error: accessor(() => error, setError),
    });
  }

  get handlerEnd(): HandlerEnd | undefined {
    return this.#turn.end;
  }

  /** False if a later `before` hook is known to have kept Middy from calling the handler. */
  get handlerMayHaveRun(): boolean {
    return this.#turn.mayHaveRun;
  }

  /** What looks like the handler's result may yet turn out to be a `before` hook's response. */
  get handlerEndIsInDoubt(): boolean {
    return this.#turn.isInDoubt;
  }

  /** Lets `ending` have the last word, after every hook. Our hooks first call it without one. */
  endWith(ending: Ending | undefined): void {
    this.#ending = ending;
    this.#ourHookRan = true;
    this.#turn.confirm();
    dropLastWord(this.#response);
  }

  #noteContextRead(): void {
    if (this.#finishedUnstarted && !this.#turn.isOver) {
      throw invalidUse(
        "A before hook has set and awaited the response, so Semel has given up its claim. Register Semel's middleware last.",
      );
    }
    this.#turn.noteContextRead();
  }

  #noteError(error: unknown): void {
    if (this.#hasFailed) this.#listener.errorHookThrew?.();
    this.#hasFailed = true;
    this.#turn.noteError(error);
  }

  #writeResponse(value: unknown): void {
    dropLastWord(this.#response);
    const turn = this.#turn;
    const endsTurn = turn.noteResponse(value, 'earlyResponse' in this.#request);
    // Other requests may be given the same object, and must not meet this one's `then`.
    const mayBeShared = endsTurn || this.#hasFailed || !Object.isExtensible(value);
    this.#response = mayBeShared && value !== this.#response ? ownCopyOf(value) : value;
    this.#mayBeLast = value !== undefined && (!turn.wasRaced || (this.#mayBeMiddy5 && !endsTurn));
    if (this.#ending && value !== undefined && !canTakeLastWord(this.#response))
      this.#listener.escaped?.(value);
  }

  #readResponse(): unknown {
    if (!this.#turn.isOver) {
      this.#mayBeMiddy5 = true;
      // Middy 4 looks `Promise.race` up after this, but before it reads the context.
      observeRace();
    }
    const ending = this.#ending ?? this.#earlyEnding();
    if (!ending) return this.#response;
    const shown = canTakeLastWord(this.#response) ? this.#response : ending.standIn?.();
    if (!shown) return this.#response;
    // After an early end that was only possible, our own hook must still find the real response.
    if (ending === this.#ending) this.#response = shown;
    return withLastWord(shown, () => {
      this.#finishedUnstarted = !this.#turn.mayHaveRun;
      return ending.finish(shown);
    });
  }

  #earlyEnding(): Ending | undefined {
    const mayHaveEnded = 'earlyResponse' in this.#request || (this.#mayBeLast && !this.#ourHookRan);
    return mayHaveEnded ? this.#listener.endedEarly?.(this.#response) : undefined;
  }
}

function accessor(get: () => unknown, set: (value: unknown) => void): PropertyDescriptor {
  return { configurable: true, enumerable: true, get, set };
}
