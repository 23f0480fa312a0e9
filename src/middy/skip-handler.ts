// Middy can be kept from calling the handler, with every hook still run, only by an error that is
// thrown as it reads `request.context` for that call. But a `before` hook may read the context too,
// and is then cut short, perhaps before it could turn the request away. The two are told apart by
// who reads: Middy calls the handler and catches errors in one function.
import { callerOf } from './call-site.js';
import type { MiddyRequest } from './types.js';
import { RequestWatch } from './watch.js';

/** How far the `before` hooks behind ours have come. With `none`, none has looked at the request. */
export type LaterHooks = 'none' | 'passed' | 'cut-short';

interface SkipListener {
  /** Gives the error for the `onError` hooks. It is not called if a hook has thrown its own. */
  skipped(laterHooks: LaterHooks, watch: RequestWatch): unknown;
  errorHookThrew(): void;
}

/** Lets the remaining `before` hooks run, and then throws `signal` in the handler's place. */
export function skipHandler(request: MiddyRequest, signal: Error, listener: SkipListener): void {
  let firstReader: { readonly name: string | undefined } | undefined;
  let reads = 0;
  for (const name of ['event', 'internal']) onRead(request, name, () => reads++);
  const watch: RequestWatch = new RequestWatch(request, {
    handlerMayStart(getContext) {
      firstReader ??= { name: callerOf(getContext) };
      throw signal;
    },
    failed(error, setError) {
      if (error !== signal) return error;
      const wasMiddy = firstReader?.name !== undefined && firstReader.name === callerOf(setError);
      // Middy itself reads the event once.
      return listener.skipped(wasMiddy ? (reads > 1 ? 'passed' : 'none') : 'cut-short', watch);
    },
    errorHookThrew: listener.errorHookThrew,
  });
}

function onRead(request: object, name: string, listener: () => void): void {
  let value: unknown = Reflect.get(request, name);
  Object.defineProperty(request, name, {
    get() {
      listener();
      return value;
    },
    set(next) {
      value = next;
    },
  });
}
