import { outcomeOf } from '../../checks/outcome.js';
import { canTakeLastWord } from '../../middy/last-word.js';
import type { MiddyRequest } from '../../middy/types.js';
import { type Ending, RequestWatch } from '../../middy/watch.js';
import type { ClaimedRequest } from '../claimed-request.js';
import { asResponse, isStream } from '../handler-result.js';
import { hasStatus } from '../response.js';
import { endingWith } from './middleware-answer.js';
import { headersIn, type OwnHeaders, withoutHeadersOfHooks } from './middleware-headers.js';
import { readRequest } from './request.js';
import { withinLimitOf } from './response.js';

/** Reports, once, how a claimed request ended in Middy. See middleware.ts for the whole path. */
export class MiddyReporter {
  readonly #request: MiddyRequest;
  readonly #claimed: ClaimedRequest;
  readonly #watch: RequestWatch;
  #hasReported = false;
  /** The response in the record, if that is this attempt's own. */
  #storedJson: string | undefined;
  /** The handler's or its commit's, from before any hook could change them. */
  #ownHeaders: OwnHeaders = new Map();
  /** The handler returned a failure, which counts as if it had thrown it. */
  #returnedFailure: { readonly error: unknown } | undefined;

  constructor(request: MiddyRequest, claimed: ClaimedRequest) {
    this.#request = request;
    this.#claimed = claimed;
    this.#watch = new RequestWatch(request, {
      trail: claimed.running.middlewareTrail,
      handlerStopped: () => {
        const end = this.#watch.handlerEnd;
        if (end?.kind === 'returned') this.#ownHeaders = headersIn(end.value);
        claimed.running.handlerStopped();
      },
      endedEarly: (response) => this.#earlyEnding(response),
      // Nothing can wait for this write any more, but it is still the best chance of a replay.
      escaped: (response) => void this.#store(response).catch(() => {}),
    });
  }

  async after(): Promise<void> {
    const request = this.#request;
    this.#watch.endWith(undefined);
    if (await this.#reportIfOvertaken()) return;
    try {
      request.response = await asResponse(request.response);
    } catch (error) {
      this.#returnedFailure = { error };
      throw error;
    }
    const { response } = request;
    if (!this.#canWaitForOtherHooks(response)) request.response = await this.#store(response);
    this.#watch.endWith({ finish: (sent) => this.#store(sent) });
  }

  async onError(): Promise<void> {
    const request = this.#request;
    this.#watch.endWith(undefined);
    try {
      const answer = await this.#reportFailure();
      if (!canTakeLastWord(answer)) return;
      request.response = undefined;
      this.#watch.endWith(endingWith(request, answer));
    } catch (thrown) {
      request.error = thrown;
    }
  }

  /** A commit has stored a response already, and no hook may change what a failure or stream means. */
  #canWaitForOtherHooks(response: unknown): boolean {
    return (
      canTakeLastWord(response) &&
      !this.#claimed.isTransient(response) &&
      !isStream(response) &&
      !this.#claimed.running.hasCommitted
    );
  }

  /** Does the work of our hooks, which another hook has skipped by answering with `response`. */
  #earlyEnding(response: unknown): Ending | undefined {
    // It may be a hook's refusal, which must not be stored. If our hooks never run, the key is held.
    if (this.#watch.handlerEndIsInDoubt) return undefined;
    const fail = async (): Promise<unknown> =>
      (await this.#reportFailure().catch(() => undefined)) ?? response;
    if (!this.#watch.handlerMayHaveRun) return { finish: fail, standIn: () => ({}) };
    if (this.#request.error !== undefined) return { finish: fail };
    return {
      finish: async () =>
        (await this.#reportIfOvertaken()) ? response : this.#store(await asResponse(response)),
    };
  }

  /** Resolves to Semel's own answer to the failure, if it has one. */
  async #reportFailure(): Promise<unknown> {
    if (this.#hasReported || (await this.#reportIfOvertaken())) return undefined;
    this.#hasReported = true;
    const end = this.#watch.handlerEnd;
    const own = end?.kind === 'threw' ? end : this.#returnedFailure;
    if (!this.#watch.handlerMayHaveRun) await this.#claimed.notStarted(this.#request.error);
    else if (own) return this.#claimed.threw(own.error);
    // Another middleware's error says nothing of what the handler did.
    else await this.#claimed.unknown('an after hook threw', this.#request.error);
    return undefined;
  }

  /** Resolves to whether Middy's timer has answered in the place of a handler that is still running. */
  async #reportIfOvertaken(): Promise<boolean> {
    const end = this.#watch.handlerEnd;
    if (end?.kind !== 'overtaken') return false;
    if (!this.#hasReported) {
      this.#hasReported = true;
      await this.#claimed.running.abandon(end.work, this.#request.error);
    }
    return true;
  }

  /** Stores the response, and resolves to what is sent. */
  async #store(response: unknown): Promise<unknown> {
    if (this.#hasReported) return this.#amend(response);
    this.#hasReported = true;
    const claimed = this.#claimed;
    const end = this.#watch.handlerEnd;
    // A hook may dress the handler's failure up as a success.
    if (
      end?.kind === 'returned' &&
      claimed.isTransient(end.value) &&
      !claimed.isTransient(response)
    ) {
      await claimed.unknown(`HTTP ${end.value.statusCode}`);
      return response;
    }
    const own = claimed.isTransient(response)
      ? response
      : withoutHeadersOfHooks(response, this.#ownHeaders);
    const answer = await claimed.returned(own);
    if (claimed.running.storedOwnResult) {
      this.#storedJson = outcomeOf(answer).resultJson ?? '';
      if (claimed.running.hasCommitted) this.#ownHeaders = headersIn(answer);
      // Otherwise the hooks' headers are missing from the answer, and this caller is to get them.
      if (own === response || claimed.running.hasCommitted || !hasStatus(response)) return answer;
      if (Object(answer).statusCode === response.statusCode) {
        const { trigger } = readRequest(this.#request.event);
        return withinLimitOf(trigger, response, claimed.running.attempt.operationId);
      }
    }
    // Semel answers with something else, which takes over the headers that hooks have added.
    return hasStatus(answer) && hasStatus(response)
      ? endingWith(this.#request, answer).finish(response)
      : answer;
  }

  /** Hooks may change a response after it was stored: by a commit, or for a hook that awaited it. */
  async #amend(response: unknown): Promise<unknown> {
    if (this.#storedJson === undefined) return response;
    const own = withoutHeadersOfHooks(response, this.#ownHeaders);
    const json = outcomeOf(own).resultJson;
    if (json === undefined || json === this.#storedJson || this.#claimed.isTransient(response))
      return response;
    this.#storedJson = json;
    await this.#claimed.running.amend(own);
    return response;
  }
}
