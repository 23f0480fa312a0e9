import { outcomeOf, RESULT_LOST } from '../checks/outcome.js';
import { isPlainObject } from '../checks/returned.js';
import { FinalError, isSemelError, type RetryableError } from '../core/errors.js';
import { parseResult } from '../core/record.js';
import { ALWAYS_SAFE } from '../core/safety.js';
import type { Conclusion, Invocation, RunningAttempt } from '../operation/run-attempt.js';
import type { Attempt } from '../operation/types.js';
import { asResponse, isStream, isTransient, streamingError } from './handler-result.js';
import { fieldsOf, isExposed } from './http-error.js';
import { type HttpResponse, hasStatus } from './response.js';

/** Below this, parsing a stored response costs no more than copying it. */
const LONG_BODY_LENGTH = 2048;

/** How one request is answered. */
export interface Responder {
  /**
   * What is sent for a conclusion. It throws a stored HTTP error, for the app's error handler.
   * `parsed` is the conclusion's result, if that is at hand.
   */
  answer(conclusion: Conclusion, parsed?: HttpResponse): unknown;
  /** What is sent for any other response: a refusal, or a failure that is not stored. */
  pass(response: HttpResponse): unknown;
}

/**
 * A request that holds the claim. An edge that calls the handler uses `run`. One that only sees
 * what came of the handler reports that, once, and sends what the report resolves to.
 */
export class ClaimedRequest {
  readonly kind = 'claimed';
  readonly invocation: Invocation;
  readonly running: RunningAttempt;
  readonly #responder: Responder;

  constructor(invocation: Invocation, running: RunningAttempt, responder: Responder) {
    this.invocation = invocation;
    this.running = running;
    this.#responder = responder;
  }

  /** Calls the handler, and reports what it returned or threw. */
  async run(handler: (attempt: Attempt) => unknown): Promise<unknown> {
    const { running } = this;
    let response: unknown;
    try {
      response = asResponse(await running.call(() => handler(running.attempt)));
      if (response instanceof Promise) response = await response;
    } catch (error) {
      return this.threw(error);
    }
    return this.returned(response);
  }

  isTransient(response: unknown): response is HttpResponse {
    return isTransient(response, this.running.record.safeUntilMs === ALWAYS_SAFE);
  }

  async returned(response: unknown): Promise<unknown> {
    if (this.isTransient(response)) {
      const conclusion = await this.unknown(`HTTP ${Number(response.statusCode)}`);
      return conclusion.kind === 'released'
        ? this.#responder.pass(response)
        : this.#responder.answer(conclusion);
    }
    if (isStream(response) || isStream(Object(response).body)) {
      // The work is done, so the key closes, though only this caller can read the answer.
      const error = streamingError();
      const outcome = { error: { name: RESULT_LOST, message: error.message } };
      await this.#ended(this.running.finish({ kind: 'completed', outcome }, error));
      return response;
    }
    const { running } = this;
    const copy = copyIfLong(response);
    const conclusion = await this.#ended(running.returned(response));
    const isOwn = running.storedOwnResult && !running.hasCommitted;
    return this.#responder.answer(conclusion, isOwn ? copy : undefined);
  }

  /** Resolves to a response, or rejects with the error that the app's error handler should render. */
  async threw(error: unknown): Promise<unknown> {
    const isFinalHttpError = isExposed(error) && !this.isTransient(error);
    const conclusion = await this.#ended(
      isFinalHttpError
        ? this.running.threw(error, { fallback: 'final', fields: fieldsOf(error) })
        : this.running.threw(error),
    );
    const isOwnFailure =
      conclusion.kind === 'settled' && conclusion.state === 'failed' && !conclusion.replayed;
    if (isOwnFailure && isFinalHttpError) throw error;
    if (conclusion.kind !== 'released') return this.#responder.answer(conclusion);
    if (conclusion.state !== 'retryable' || !isSemelError(error, 'SEMEL_RETRYABLE')) throw error;
    const given = await asResponse((error as RetryableError).result);
    return hasStatus(given) ? this.#responder.pass(given) : this.#responder.answer(conclusion);
  }

  /**
   * The handler threw, and a framework has already made `response` of the error. Its status counts
   * only if `isHttpError`, since an error handler may render any failure as a 4xx.
   */
  async rendered(error: Error, response: HttpResponse, isHttpError: boolean): Promise<unknown> {
    if (isHttpError && (response.statusCode < 400 || this.isTransient(response)))
      return this.returned(response);
    const thrown = isHttpError ? new FinalError(error.message, { result: response }) : error;
    return this.threw(thrown).catch((failure: unknown) => {
      if (failure !== error) throw failure;
      return response;
    });
  }

  /** The handler was never called, so a retry may run. */
  notStarted(error: unknown): Promise<Conclusion> {
    return this.running.notStarted('a later middleware turned the request away', error);
  }

  /** The handler may or may not have had its effect. */
  unknown(reason: string, error?: unknown): Promise<Conclusion> {
    return this.#ended(this.running.unknown(reason, error));
  }

  #ended(conclusion: Promise<Conclusion>): Promise<Conclusion> {
    return conclusion.finally(() => this.invocation.end());
  }
}

/** What a replay will parse from the stored response, made without a pass over the body. */
function copyIfLong(response: unknown): HttpResponse | undefined {
  if (!hasStatus(response) || !isPlainObject(response) || 'toJSON' in response) return undefined;
  const { body } = response;
  if (typeof body !== 'string' || body.length < LONG_BODY_LENGTH) return undefined;
  const head = parseResult(outcomeOf({ ...response, body: '' }).resultJson);
  return hasStatus(head) ? { ...head, body } : undefined;
}
