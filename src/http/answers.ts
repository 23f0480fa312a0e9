// The response that stands for each way in which a request can end.
import { type Held, type Settled, secondsUntilDue } from '../core/answer.js';
import { parseResult, type State } from '../core/record.js';
import { RESULT_NOT_KEPT } from '../core/unkept-results.js';
import type { Conclusion } from '../operation/run-attempt.js';
import { replayedError } from './http-error.js';
import type { WhenBusy } from './options.js';
import { problem, unavailable } from './problem.js';
import {
  type HttpResponse,
  hasStatus,
  json,
  markedAsReplay,
  REPLAYED,
  strayMemberOf,
} from './response.js';

/** A lease lasts as long as the function may, but most handlers finish far sooner. */
const BUSY_RETRY_SECONDS = 1;

const OTHER_CLAIMS =
  'The key was first used with other credentials, such as another cookie, or under a token with other claims. That request may have succeeded, so check before you use a new key.';

const NO_RESPONSE =
  'The operation finished, but what settled it in place of the handler gave no whole HTTP response.';

export interface AnswerOptions {
  readonly whenBusy?: WhenBusy | undefined;
  /** The status for a busy or unresolved duplicate. Default: 409. */
  readonly heldStatus?: number;
  /** A result without a status is sent as a JSON 200, so its replay may be spelled out as one. */
  readonly sendsBareAsJson?: boolean | undefined;
}

/** A response, or a stored result without a status. A stored HTTP error is thrown again. */
export function answerTo(
  conclusion: Conclusion,
  operationId: string,
  nowMs: number,
  options: AnswerOptions,
): unknown {
  switch (conclusion.kind) {
    case 'settled':
      return settledAnswer(conclusion, operationId, options);
    case 'mismatch':
      return problem('key-reused', { operationId, detail: conclusion.ofCaller && OTHER_CLAIMS });
    case 'released':
      return unavailable(operationId);
    default:
      return heldAnswer(conclusion, operationId, nowMs, options);
  }
}

function settledAnswer(
  settled: Settled & { readonly replayed: boolean },
  operationId: string,
  { sendsBareAsJson }: AnswerOptions,
): unknown {
  const { error } = settled.outcome;
  if (error?.fields) throw replayedError(error, REPLAYED);
  const answer = resultOrProblem(settled, operationId);
  if (!settled.replayed) return answer;
  if (hasStatus(answer)) return markedAsReplay(answer);
  return sendsBareAsJson ? markedAsReplay(spelledOut(answer)) : answer;
}

/**
 * What the handler did not produce is sent only if it is a whole response. Anything else from
 * `verify`, `confirm` or `resume` may be a provider's own object, which no client was meant to see.
 */
export function sendableResultOf({ outcome, secondHand, resumed }: Settled): unknown {
  const result = parseResult(outcome.resultJson);
  if (!secondHand && !resumed) return result;
  return hasStatus(result) && strayMemberOf(result) === undefined ? result : undefined;
}

function resultOrProblem(settled: Settled, operationId: string): unknown {
  const { state, outcome, secondHand, resumed } = settled;
  const result = sendableResultOf(settled);
  if (state === 'failed') return hasStatus(result) ? result : problem('failed', { operationId });
  if (result !== undefined) return result;
  if (state !== 'completed') return problem('closed', { operationId });
  if (outcome.error?.name === RESULT_NOT_KEPT) return problem('already-handled', { operationId });
  const handlerReturnedNothing = !outcome.error && !secondHand && !resumed;
  if (handlerReturnedNothing) return undefined;
  return problem('result-lost', { operationId, detail: outcome.error ? undefined : NO_RESPONSE });
}

/** The response that a value without a status stands for, which can carry the replay's header. */
function spelledOut(value: unknown): HttpResponse {
  return typeof value === 'string' ? { ...json(200, null), body: value } : json(200, value ?? null);
}

function heldAnswer(
  held: Held,
  operationId: string,
  nowMs: number,
  { whenBusy, heldStatus: status }: AnswerOptions,
): HttpResponse {
  const location =
    typeof whenBusy === 'object' && 'location' in whenBusy ? whenBusy.location : undefined;
  if (held.kind === 'unresolved') {
    const retryAfterSeconds = secondsUntilDue(held, nowMs);
    // A sender with its own status for held work would take 202 as leave to forget its event.
    return location || (held.isPending && status === undefined)
      ? accepted(operationId, held.state, location?.(operationId), retryAfterSeconds)
      : problem('outcome-unknown', { operationId, status, retryAfterSeconds });
  }
  if (location || held.state === 'pending')
    return accepted(operationId, held.state, location?.(operationId));
  return problem('in-progress', { operationId, status, retryAfterSeconds: BUSY_RETRY_SECONDS });
}

export function accepted(
  operationId: string,
  state: State,
  location?: string,
  retryAfterSeconds = BUSY_RETRY_SECONDS,
): HttpResponse {
  const headers = {
    'Retry-After': String(retryAfterSeconds),
    ...(location && { Location: location }),
  };
  return json(202, { operationId, state }, headers);
}
