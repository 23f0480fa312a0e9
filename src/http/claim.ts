// The guard's second half, for a request that has been identified. Webhooks and job endpoints read
// their requests in their own way, and join here.
import type { Mismatch } from '../core/answer.js';
import type { State } from '../core/record.js';
import type { Identity } from '../core/same-request.js';
import type {
  ClaimOptions,
  Conclusion,
  Invocation,
  RunningAttempt,
} from '../operation/run-attempt.js';
import { ClaimedRequest, type Responder } from './claimed-request.js';
import { declines } from './handler-result.js';
import { problem, problemFor } from './problem.js';
import { type HttpResponse, markedAsReplay } from './response.js';

/** API Gateway gives up after 29 s and CloudFront after 30. A cold start may have used some. */
const CLIENT_WAIT_MS = 25_000;

export interface KeyedRequest {
  readonly identity: Identity;
  /** The identity to try next if other content holds the key. Without it, the answer is 422. */
  ifTaken?(mismatch: Mismatch): Promise<Identity>;
}

/** The handler does not run. The response is a replay or a problem. */
export interface Answered {
  readonly kind: 'answered';
  readonly response: unknown;
}

interface HttpClaimOptions extends ClaimOptions {
  /** What is sent for a conclusion. */
  answer(conclusion: Conclusion, operationId: string, parsed?: HttpResponse): unknown;
  /** What is sent for any other response. Default: the response as it is. */
  pass?(response: HttpResponse): unknown;
}

export async function claimRequest(
  invocation: Invocation,
  request: KeyedRequest,
  { answer, pass = (response) => response, ...given }: HttpClaimOptions,
): Promise<ClaimedRequest | Answered> {
  const options = { ...given, declines, callerLeavesAtMs: invocation.startedAtMs + CLIENT_WAIT_MS };
  let { identity } = request;
  let claimed: RunningAttempt | Conclusion;
  try {
    claimed = await invocation.claim(identity, options);
    if (claimed.kind === 'mismatch' && request.ifTaken) {
      identity = await request.ifTaken(claimed);
      claimed = await invocation.claim(identity, options);
    }
  } catch (error) {
    return { kind: 'answered', response: pass(problemFor(error)) };
  }
  const responder: Responder = {
    answer: (conclusion, parsed) => answer(conclusion, identity.id, parsed),
    pass,
  };
  return claimed.kind === 'claimed'
    ? new ClaimedRequest(invocation, claimed, responder)
    : { kind: 'answered', response: responder.answer(claimed) };
}

/** Records the request as a job. `receipt` makes the response, which a duplicate gets too. */
export async function enqueueRequest(
  invocation: Invocation,
  request: KeyedRequest,
  job: Parameters<Invocation['enqueue']>[1],
  receipt: (operationId: string, state: State) => HttpResponse,
): Promise<HttpResponse> {
  const { identity } = request;
  const { answer, replayed } = await invocation.enqueue(identity, job);
  if (answer.kind === 'mismatch') {
    if (!request.ifTaken) return problem('key-reused', { operationId: identity.id });
    return enqueueRequest(invocation, { identity: await request.ifTaken(answer) }, job, receipt);
  }
  const response = receipt(identity.id, answer.state);
  return replayed ? markedAsReplay(response) : response;
}
