// One contestant's process: it loads a bundle, and calls a handler in it when told to.
import { lambdaContext } from 'semel/testing';
import { eventOf, type Workload } from './workload.js';

export interface Order {
  readonly handler: string;
  readonly workload: Workload;
  readonly calls: number;
  /** Afterwards, proves that the last call's result was stored. That takes requests of its own. */
  readonly check?: boolean;
}

/** Each is for one call. The CPU is that of the whole process, its collector and compiler included. */
export interface Timing {
  readonly cpuMs: number;
  readonly wallMs: number;
  readonly heapBytes: number;
  readonly peakBytes: number;
  /** The last call's, without its body. */
  readonly result: unknown;
  readonly error?: string;
}

type Handler = (event: object, context: object) => Promise<unknown>;

const handlers: Record<string, Handler> = await import(process.argv[2] ?? '');
let sent = 0;

async function call(handler: Handler, event: object): Promise<unknown> {
  const result = await handler(event, lambdaContext(900));
  const { statusCode = 200, batchItemFailures = [] } = Object(result);
  if (statusCode >= 300 || batchItemFailures.length > 0)
    throw new Error(`status ${statusCode}, ${batchItemFailures.length} failed messages`);
  return result;
}

/** Semel answers even when it cannot store the result, so a good answer alone proves nothing. */
async function checkReplay(handler: Handler, event: object, first: unknown): Promise<void> {
  const again = await call(handler, { ...event, reply: 'The work ran again' });
  if (Object(again).body !== Object(first).body) throw new Error('The result was not replayed');
}

async function time({ handler: name, workload, calls, check }: Order): Promise<Timing> {
  const handler = handlers[name] as Handler;
  const events = Array.from({ length: calls }, () => eventOf(workload, sent++));
  // A bundle's `<name>Setup` does what must have happened before, and gives the event to measure.
  const setup = handlers[`${name}Setup`];
  if (setup)
    for (const [index, event] of events.entries())
      events[index] = (await setup(event, lambdaContext(900))) as object;
  if (workload.replay) for (const event of events) await call(handler, event);
  let result: unknown;
  const [cpu, startedAtMs] = [process.cpuUsage(), performance.now()];
  for (const event of events) result = await call(handler, event);
  const wallMs = (performance.now() - startedAtMs) / calls;
  const { user, system } = process.cpuUsage(cpu);
  if (check) await checkReplay(handler, events.at(-1) as object, result);
  events.length = 0;
  globalThis.gc?.();
  return {
    cpuMs: (user + system) / 1000 / calls,
    wallMs,
    heapBytes: process.memoryUsage().heapUsed,
    peakBytes: process.resourceUsage().maxRSS * 1024,
    result: { ...Object(result), body: undefined },
  };
}

process.on('message', (order: Order) =>
  time(order).then(
    (timing) => process.send?.(timing),
    (error: Error) => process.send?.({ error: `${error.name}: ${error.message}` }),
  ),
);
process.send?.('ready');
