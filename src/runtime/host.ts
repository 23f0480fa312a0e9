import { createHook } from '../core/builtins.js';

/**
 * An ordinary Lambda environment. It serves one invocation at a time, is frozen as soon as the
 * handler has answered, and is thawed for the next invocation with all unfinished work in it.
 */
export interface Sandbox {
  readonly kind: 'sandbox';
  endProcess(): void;
  /** Calls `check` before any other callback can run. Returns a function that stops that. */
  beforeEachCallback(check: () => void): () => void;
  /** The kinds of the timers, sockets and requests that are waiting for something. */
  activeResources(): readonly string[];
}

export type Host =
  | Sandbox
  /** Lambda Managed Instances: many invocations share the process, and a timeout stops nothing. */
  | { readonly kind: 'shared' }
  /** A server, a script or a test. */
  | { readonly kind: 'other' };

const sandbox: Sandbox = {
  kind: 'sandbox',
  endProcess: () => process.exit(1),
  beforeEachCallback(check) {
    // A timer would not do: after a thaw, sockets and earlier timers get their turn first.
    const hook = createHook({ before: check }).enable();
    return () => void hook.disable();
  },
  activeResources: () => process.getActiveResourcesInfo(),
};

/** Goes by the two variables that Lambda's own runtime client goes by. */
export function currentHost(): Host {
  if (process.env.AWS_LAMBDA_MAX_CONCURRENCY !== undefined) return { kind: 'shared' };
  return process.env.AWS_LAMBDA_RUNTIME_API ? sandbox : { kind: 'other' };
}
