import type { Attempt } from '../../operation/types.js';
import { attemptOf } from './serve.js';

/**
 * The requests whose routes one guard is running. A caller that has timed out may try again with
 * the very same `Request`. That is a duplicate, and must not pass for a guard inside another.
 */
export class RunningRequests {
  readonly #requests = new Set<Request>();

  /** The attempt that some other guard has given this request. */
  outerAttemptOf(request: Request): Attempt | undefined {
    return this.#requests.has(request) ? undefined : attemptOf(request);
  }

  during<T>(request: Request, run: () => Promise<T>): Promise<T> {
    this.#requests.add(request);
    return run().finally(() => this.#requests.delete(request));
  }
}
