// Claim, run and report: all that an edge needs to guard a handler. A minimal edge:
//
//   export function topicHandler(operation, options, handler) {
//     const definition = definitionOf(operation, 'topicHandler');
//     const reader = { scope: 'topic', ...options, content: (event) => ({ payload: event.body }) };
//     return async (event, context) => {
//       const invocation = await startInvocation(definition, context);
//       const { identity } = await invocation.identify(event, reader);
//       const conclusion = await invocation.run(identity, (attempt) => handler(event, attempt));
//       return answerTo(conclusion);   // settled, busy, unresolved, mismatch or released
//     };
//   }
//
// `invocation.run` is `claim`, the claimed attempt's `run`, and `end`. A batch takes those steps
// itself, and ends once. A middleware, which does not call the handler, tells the claimed attempt
// what happened: `returned`, `threw`, `unknown` or `notStarted`.
//
// Helpers that only look at a value, such as `returnedFailure` and `outcomeOf`, are in src/checks.

import type { Answer } from '../core/answer.js';
import { holdsKey } from '../core/claim.js';
import { raiseConcern } from '../core/concern.js';
import type { Conclusion } from '../core/conclusion.js';
import { scopeDigest } from '../core/identity.js';
import type { Concern, OperationRecord } from '../core/record.js';
import { belongsTo, type Identity } from '../core/same-request.js';
import { refuseDurable } from '../runtime/context.js';
import { type ClaimOptions, claimKey } from './claim.js';
import type { Definition } from './definition.js';
import { enqueue, type JobInput } from './enqueue.js';
import { digestOf, identify, type RequestFacts } from './identify.js';
import type { RunningAttempt } from './running-attempt.js';
import { type RequestReader, readFacts } from './select.js';
import { endProcess, StrayWork } from './stray-work.js';
import { Timing } from './timing.js';
import type { Attempt, InvocationContext } from './types.js';

export { type Definition, definitionOf } from './definition.js';
export type { JobMessage } from './enqueue.js';
export { type RequestReader, type Selectors, select } from './select.js';
export type { ClaimOptions, Conclusion, RunningAttempt };

export interface IdentifiedRequest {
  readonly identity: Identity;
  /** What the selectors gave. Unlike the identity, it must not be stored or logged. */
  readonly facts: RequestFacts;
}

/** For a call that will run the user's work. Await its `end` before answering. */
export async function startInvocation(
  definition: Definition,
  context: InvocationContext | undefined,
): Promise<Invocation> {
  refuseDurable(context);
  const invocation = new Invocation(definition, context);
  const { storeClient, host } = invocation;
  // Only a sandbox freezes work that is left running.
  if (host.kind !== 'sandbox' || !definition.hasUnsafeWork) return invocation;
  // Lets Middy set its timer first, which would otherwise look like the handler's.
  await undefined;
  invocation.strayWork = new StrayWork(storeClient, host, definition.name);
  return invocation;
}

/** For a call that only reads or enqueues, and so needs no `end`. */
export function invocationOf(
  definition: Definition,
  context: InvocationContext | undefined,
): Invocation {
  return new Invocation(definition, context);
}

/** Identifies a request outside any invocation, as a tool does that only looks up its record. */
export async function identifyRequest<TSource>(
  operationName: string,
  source: TSource,
  reader: RequestReader<TSource>,
): Promise<IdentifiedRequest> {
  const facts = await readFacts(source, reader);
  return { identity: identify(operationName, facts), facts };
}

/** One call of an edge for one operation: a Lambda invocation, or elsewhere one request. */
export class Invocation extends Timing {
  readonly definition: Definition;
  readonly context: InvocationContext | undefined;
  /** Set by `startInvocation`, where work that is left running could do harm. */
  strayWork: StrayWork | undefined;
  /** Once a `verify` has timed out, the rest of a batch does not spend its time on more. */
  readonly verifyHealth = { isHanging: false };

  constructor(definition: Definition, context: InvocationContext | undefined) {
    super(definition, context);
    this.definition = definition;
    this.context = context;
  }

  /**
   * Calls the selectors. If the request cannot be used, this reports that (unless `quiet`) and
   * throws. An edge's own `scope` or `key` refuses with a `SemelError`, which passes unchanged.
   */
  async identify<TSource>(
    source: TSource,
    reader: RequestReader<TSource>,
    { messageId, quiet }: { readonly messageId?: string; readonly quiet?: boolean } = {},
  ): Promise<IdentifiedRequest> {
    try {
      return await identifyRequest(this.definition.name, source, reader);
    } catch (error) {
      if (!quiet) this.reportRefusal(error, messageId);
      throw error;
    }
  }

  /** The same request under another key. */
  withKey({ facts }: IdentifiedRequest, key: string): Identity {
    return identify(this.definition.name, { ...facts, key });
  }

  /** Claims the key, or says why the work does not run. If this throws, nothing may run. */
  claim(identity: Identity, options?: ClaimOptions): Promise<RunningAttempt | Conclusion> {
    return claimKey(this, identity, options);
  }

  /** Claims, runs the work if the claim is won, reports, and ends the invocation. */
  async run(
    identity: Identity,
    work: (attempt: Attempt) => unknown,
    options?: ClaimOptions,
  ): Promise<Conclusion> {
    const claimed = await this.claim(identity, options);
    return claimed.kind === 'claimed' ? claimed.run(work).finally(() => this.end()) : claimed;
  }

  /** For each record of a batch. Without a shared deadline, each gets a lease that starts now. */
  forRecord(): Invocation {
    if (this.timed) return this;
    const { definition, strayWork, verifyHealth } = this;
    return Object.assign(new Invocation(definition, undefined), { strayWork, verifyHealth });
  }

  /** Records the work as a job and sends it to its queue. A duplicate sends nothing. */
  enqueue(identity: Identity, job: JobInput): Promise<{ answer: Answer; replayed: boolean }> {
    return enqueue(this.definition, identity, this.storeClient, job);
  }

  /** This operation's record, while it holds its key. With `asker`, only if it is theirs. */
  async read(
    id: string,
    asker?: { readonly scope: string; readonly caller?: unknown },
  ): Promise<OperationRecord | undefined> {
    // An asker only polls the state, and may do so every second.
    const record = await this.storeClient.get(id, { withoutPayload: asker !== undefined });
    if (!holdsKey(record, this.env.now()) || record.operation !== this.definition.name)
      return undefined;
    if (!asker) return record;
    const digests = {
      scopeDigest: scopeDigest(id, asker.scope),
      callerDigest: digestOf(id, asker.caller),
    };
    return belongsTo(record, digests) ? record : undefined;
  }

  /** Lists a settled record for a person to see. Resolves to the record, settled or not. */
  async raiseConcern(id: string, concern: Concern): Promise<OperationRecord | undefined> {
    const { record } = await this.storeClient.update(
      await this.storeClient.get(id),
      (current, stamp) => ({ next: current && raiseConcern(current, concern, stamp) }),
    );
    return record;
  }

  /** For a request that the edge turns away by itself, before any claim. */
  reportRefusal(error: unknown, messageId?: string): void {
    const operation = this.definition.name;
    this.storeClient.emit({ type: 'refused', operation, ...(messageId && { messageId }), error });
  }

  /** Where no answer would be safe. Outside a Lambda sandbox it does nothing. */
  endProcess(): void {
    if (this.host.kind === 'sandbox') endProcess(this.storeClient, this.host, this.definition.name);
  }

  /** Gives work that a failed handler left running a moment to end, before Lambda freezes it. */
  end(): Promise<void> | undefined {
    return this.strayWork?.drain(this.deadlineMs);
  }
}
