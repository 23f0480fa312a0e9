import { between, checkOptions } from '../checks/options.js';
import { invalidUse } from '../core/errors.js';
import { environment } from '../runtime/environment.js';
import type { ReconcileOptions } from './options.js';
import { passOf } from './pass.js';
import { reconcile } from './reconcile.js';

/** A pass ends within the 30 seconds that ECS and Kubernetes give a process to stop. */
const TIME_LIMIT_SECONDS = 25;
/** The pause after a pass that ran out of time with records still due. */
const BACKLOG_PAUSE_MS = 1000;

export interface StartReconcilerOptions extends Omit<ReconcileOptions, 'context'> {
  /** The pause between passes. Default: 60. */
  readonly intervalSeconds?: number;
}

/**
 * Runs the reconciler in a server's own process: one pass now, and then one after each pause. Every
 * instance may do so. `stop` resolves once the pass in hand has ended, and no other starts.
 *
 * @example
 * const reconciler = startReconciler({ store, operations: [createOrder] });
 * process.once('SIGTERM', () => server.close(() => reconciler.stop()));
 */
export function startReconciler(given: StartReconcilerOptions): { stop(): Promise<void> } {
  const { intervalSeconds = 60, ...rest } = { ...given };
  checkOptions('startReconciler', { intervalSeconds }, { intervalSeconds: between(0.001, 86_400) });
  const options = { ...rest, timeLimitSeconds: rest.timeLimitSeconds ?? TIME_LIMIT_SECONDS };
  // Checks the options now, so that a mistake stops the server's start and not some later pass.
  const { storeClient } = passOf(options);
  const env = environment();
  if (env.host().kind === 'sandbox')
    throw invalidUse(
      'startReconciler is for servers. Lambda would freeze it in the middle of a pass. Schedule a function with reconcilerHandler.',
    );

  let isStopped = false;
  let cancelPause: (() => void) | undefined;
  let pass = runPass();

  async function runPass(): Promise<void> {
    let pauseMs = intervalSeconds * 1000;
    try {
      const { stopAtMs, lastResumeAtMs } = passOf(options);
      const { finished } = await reconcile(options);
      // A pass that ends early and unfinished has spared a provider, which the next would call again.
      const ranOutOfTime = !finished && env.now() >= Math.min(stopAtMs, lastResumeAtMs);
      // A pass that only observes leaves the backlog as it is, and the next would ask the same again.
      if (ranOutOfTime && !options.observeOnly) pauseMs = Math.min(pauseMs, BACKLOG_PAUSE_MS);
    } catch (error) {
      // The store is down. The server lives on, and the next pass finds the same records.
      storeClient.emit({ type: 'store-failed', operation: '', operationId: '', error });
    }
    if (isStopped) return;
    cancelPause = env.timer(() => {
      pass = runPass();
    }, pauseMs);
  }

  return {
    stop() {
      isStopped = true;
      cancelPause?.();
      return pass;
    },
  };
}
