// One Lambda environment: a process that takes one invocation at a time, behind its own proxies.
import { type Drop, startDroppingProxy } from '../../infra/local/dropping-proxy.js';
import { type FunctionOptions, startFunction } from '../../infra/local/function.js';
import type { Fault } from './plan.js';

/** What really happened, as against what was planned. A signal counts only during an invocation. */
export const noHits = () => ({
  faults: 0,
  kills: 0,
  pauses: 0,
  freezes: 0,
  storeDrops: 0,
  providerDrops: 0,
  /** Killed at the timeout, whether frozen or just slow. */
  timeouts: 0,
});
export type Hits = ReturnType<typeof noHits>;

/** Where a fault waits. It is taken out when it strikes, so it strikes once. */
export type Slot = { fault?: Fault | undefined };

export interface VictimOptions extends FunctionOptions {
  dynamoUrl: string;
  providerUrl: string;
  hits: Hits;
  /** Asked at each call to the provider. */
  slotOfCall(body: string): Slot | undefined;
}

interface Invocation {
  /** Faults that wait for the next DynamoDB call. */
  readonly armed: Slot[];
  blackout?: true;
  killed?: true;
}

const CONDITIONAL_WRITE = /"ConditionExpression"|"Statement":"(INSERT|UPDATE) /;

type Service = 'storeDrops' | 'providerDrops';
type Interference = { drop?: Drop; beforeReply?(): void };

export async function startVictim(options: VictimOptions) {
  const { hits } = options;
  let current: Invocation | undefined;
  const isRunning = (invocation: Invocation) => invocation === current && !invocation.killed;

  function kill(invocation: Invocation): void {
    if (!isRunning(invocation)) return;
    invocation.killed = true;
    void lambda.killBusyWorkers().then((count) => {
      hits.kills += count;
      hits.faults += count;
    });
  }

  function stop(invocation: Invocation, resumeAfterMs?: number): void {
    if (!isRunning(invocation)) return;
    for (const resume of lambda.pauseBusyWorkers()) {
      hits.faults++;
      hits[resumeAfterMs === undefined ? 'freezes' : 'pauses']++;
      // If the timeout comes first, its SIGKILL leaves nothing to resume.
      if (resumeAfterMs !== undefined) setTimeout(resume, resumeAfterMs).unref();
    }
  }

  function strike(invocation: Invocation, slot: Slot): Interference {
    const { moment, action, delayMs } = slot.fault as Fault;
    slot.fault = undefined;
    if (moment === 'anytime') {
      setTimeout(kill, delayMs, invocation).unref();
      return {};
    }
    switch (action) {
      case 'kill-before':
        kill(invocation);
        return { drop: 'request' };
      case 'kill-after':
        return { beforeReply: () => kill(invocation) };
      case 'pause':
        return { beforeReply: () => stop(invocation, delayMs) };
      case 'freeze':
        return { beforeReply: () => stop(invocation) };
      case 'blackout':
        invocation.blackout = true;
    }
    hits.faults++;
    return { drop: action === 'drop-request' ? 'request' : 'response' };
  }

  function onStoreCall(invocation: Invocation, body: Buffer): Interference {
    const slot = invocation.armed.find(
      ({ fault }) => fault && (fault.moment !== 'write' || CONDITIONAL_WRITE.test(body.toString())),
    );
    const interference = slot ? strike(invocation, slot) : {};
    return invocation.blackout ? { drop: 'response', ...interference } : interference;
  }

  function onProviderCall(invocation: Invocation, body: Buffer): Interference {
    const slot = options.slotOfCall(body.toString());
    if (slot?.fault?.moment === 'provider') return strike(invocation, slot);
    if (slot?.fault?.moment === 'report') return { beforeReply: () => invocation.armed.push(slot) };
    return {};
  }

  function proxy(url: string, service: Service, onCall: typeof onProviderCall) {
    const waiting = new Map<number, () => void>();
    return startDroppingProxy(
      url,
      (index, body) => {
        // What a dead process sent before it died still arrives.
        if (!current || current.killed) return undefined;
        const { drop, beforeReply } = onCall(current, body);
        if (drop && !current.killed) hits[service]++;
        if (beforeReply) waiting.set(index, beforeReply);
        return drop;
      },
      (index) => waiting.get(index)?.(),
    );
  }

  const store = await proxy(options.dynamoUrl, 'storeDrops', onStoreCall);
  const provider = await proxy(options.providerUrl, 'providerDrops', onProviderCall);
  const lambda = await startFunction({
    ...options,
    environment: {
      ...options.environment,
      AWS_LAMBDA_FUNCTION_NAME: options.name,
      AWS_ENDPOINT_URL_DYNAMODB: store.endpoint,
      PROVIDER_URL: provider.endpoint,
    },
  });

  return {
    providerExchanges: provider.exchanges,
    /** `slots` hold the faults of the orders in the event. */
    async invoke<Result>(event: unknown, slots: Slot[] = []): Promise<Result> {
      const early = ({ fault }: Slot) => ['claim', 'write', 'anytime'].includes(fault?.moment);
      const invocation: Invocation = { armed: slots.filter(early) };
      current = invocation;
      try {
        return await lambda.invoke<Result>(event);
      } catch (error) {
        if (!invocation.killed && String(error).includes('SIGKILL')) hits.timeouts++;
        else if (!invocation.killed) console.error(String(error));
        throw error;
      } finally {
        current = undefined;
      }
    },
    async stop() {
      await lambda.stop();
      await Promise.all([store.stop(), provider.stop()]);
    },
  };
}
