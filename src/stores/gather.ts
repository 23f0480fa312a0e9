import type { BatchLimits } from '../runtime/batches.js';

export interface Request {
  /** Two requests for one key never share a batch: DynamoDB refuses that. */
  readonly key: string;
  readonly signal: AbortSignal | undefined;
}

/** Sends a batch, and gives each request its own outcome. */
export type Flush<TRequest, TResult> = (
  batch: readonly TRequest[],
  signal: AbortSignal | undefined,
) => Promise<(TResult | Promise<TResult>)[]>;

interface Waiting<TRequest, TResult> {
  readonly request: TRequest;
  readonly resolve: (result: TResult | Promise<TResult>) => void;
  readonly reject: (error: unknown) => void;
}

/**
 * Groups the requests made in one turn of the event loop. Nothing waits for a timer or for a
 * neighbour, so a request that is alone leaves at once.
 */
export function gather<TRequest extends Request, TResult>(
  { maxCount, size }: BatchLimits<TRequest>,
  flush: Flush<TRequest, TResult>,
): (request: TRequest) => Promise<TResult> {
  let batches: Map<string, Waiting<TRequest, TResult>>[] = [];
  let lastBatchBytes = 0;

  function send(batch: Waiting<TRequest, TResult>[]): void {
    const requests = batch.map(({ request }) => request);
    flush(requests, whenAllAbort(requests)).then(
      (results) => {
        for (const [index, result] of results.entries()) batch[index]?.resolve(result);
      },
      (error: unknown) => {
        for (const { reject } of batch) reject(error);
      },
    );
  }

  function sendAll(): void {
    const ready = batches;
    batches = [];
    for (const batch of ready) send([...batch.values()]);
  }

  return (request) =>
    new Promise((resolve, reject) => {
      if (batches.length === 0) setImmediate(sendAll);
      let batch = batches.at(-1);
      const bytes = size?.bytesOf(request) ?? 0;
      const overflows = size !== undefined && lastBatchBytes + bytes > size.maxBytes;
      if (!batch || batch.size >= maxCount || overflows || batch.has(request.key)) {
        batch = new Map();
        batches.push(batch);
        lastBatchBytes = 0;
      }
      lastBatchBytes += bytes;
      batch.set(request.key, { request, resolve, reject });
    });
}

/** A caller that is short of time must not cancel its neighbours' requests. */
function whenAllAbort(requests: readonly Request[]): AbortSignal | undefined {
  const first = requests[0]?.signal;
  if (requests.every(({ signal }) => signal === first)) return first;
  const controller = new AbortController();
  // While any one caller waits, the others do not matter, so one listener at a time is enough.
  const check = (): void => {
    const waiting = requests.find(({ signal }) => !signal?.aborted);
    if (waiting) waiting.signal?.addEventListener('abort', check, { once: true });
    else controller.abort();
  };
  check();
  return controller.signal;
}
