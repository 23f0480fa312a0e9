// The checker's own books: what really happened under each key.
import type { OperationRecord } from 'semel';
import type { Invocation } from '../process.js';
import type { Act, Release } from '../programs.js';

/** What a client wants done. Two intents with one scope and key, but not one amount, reuse a key. */
export interface Intent {
  readonly scope: string;
  readonly key: string;
  readonly amount: number;
  readonly version?: number;
}

/** One attempt, from the write of its claim. A compensation has one too. */
export interface Run {
  readonly account: Account;
  readonly by: Invocation;
  readonly claim: OperationRecord;
  readonly claimedAtMs: number;
  readonly calls: Call[];
  /** The end of its latest stored lease, or the moment at which it gave the record up. */
  heldUntilMs: number;
  /** The first moment at which somebody acted as if it were over. */
  overtakenAtMs?: number;
  hasBegun?: boolean;
  hasReported?: boolean;
  /** Its own report settled the record. */
  closedIt?: boolean;
  endedAtMs?: number;
  /** What its handler said. `not done` is a final error or a 4xx. */
  ending?: 'done' | 'not done' | 'failure';
}

export interface Order {
  readonly run: Run;
  readonly act: Act;
  /** The id that Semel gave the handler for it. */
  readonly reference: string;
  /** Whether the handler has gone on without waiting for it. */
  readonly left: () => boolean;
  /** It is the act's compensation. */
  readonly undoes?: boolean;
}

export interface Call extends Order {
  readonly atMs: number;
  /** When the caller got a reply or an error. */
  endedAtMs?: number;
  /** The provider told the caller that it did nothing. */
  refused?: boolean;
  succeeded?: boolean;
  /** The handler had gone on without it by then. */
  wasLeft?: boolean;
}

/** Why nothing could keep an effect from landing after its attempt was taken for over. */
export type Excuse = 'process paused' | 'request on the wire' | 'declared safe';

export interface Effect {
  readonly call: Call;
  readonly sentAtMs: number;
  readonly atMs: number;
  readonly excuse: Excuse | undefined;
  /** Its record had been closed as failed, compensated or not applicable by then. */
  readonly wasDisowned: boolean;
}

/** One call of `verify`. It has no verdict while the provider has not answered. */
export interface Lookup {
  readonly act: Act;
  verdict?: 'correct' | 'absent' | 'pending' | 'divergent' | 'not_applicable';
  /** The request was undecided, and the provider shows only finished work. */
  saidAbsent?: boolean;
  /** Of a callback: it had ended before any eviction, so the key's next life never heard it. */
  endedInTime?: boolean;
}

/** One life of a key. An eviction ends it, and the key's next claim opens another. */
export class Account {
  readonly intent: Intent;
  /** The key's life before this one. */
  readonly former: Account | undefined;
  /** The latest write, read only as the data that docs/record-format.md describes. */
  record: OperationRecord;
  writer: Invocation | undefined;
  readonly runs: Run[] = [];
  readonly calls: Call[] = [];
  readonly effects: Effect[] = [];
  /** By reference, when the provider last said that it had no such effect. */
  readonly absentAtMs = new Map<string, number>();
  /** Each invocation's question since its last write. */
  readonly lookups = new Map<Invocation, Lookup>();
  /** What the provider's callbacks have said. */
  readonly confirmations: Lookup[] = [];

  lookedUpAtMs = 0;
  settledAtMs = 0;
  commits = 0;
  hasCompleted = false;
  /** It has been marked as a possible duplicate. */
  wasFlagged = false;
  /** When a person's latest decision on it was sent, and when it was stored. */
  askedAtMs = 0;
  decidedAtMs = 0;
  /** When a person last asked for it to be verified afresh. That vouches for nothing. */
  sentBackAtMs = 0;
  /** A person closed it, and so answers for every effect up to then. */
  isClosedByHand = false;
  isEvicted = false;
  /** The first final answer that a caller got. */
  answer: string | undefined;
  /** Why its latest review was called for. */
  review: string | undefined;

  constructor(record: OperationRecord, former: Account | undefined) {
    this.former = former;
    this.intent = record.subject as unknown as Intent;
    this.record = record;
  }

  has(goal: string): boolean {
    return this.effects.some(({ call }) => call.act.goal === goal && !call.undoes);
  }
}

export const nameOf = ({ scope, key }: Intent): string => `${scope}/${key}`;

export const isSettled = ({ state }: OperationRecord): boolean =>
  ['completed', 'compensated', 'not_applicable', 'failed'].includes(state);

/** A stored 4xx is `completed` too, but tells its callers that the work was not done. */
export function isSuccess({ state, outcome }: OperationRecord): boolean {
  return state === 'completed' && !outcome?.resultJson?.startsWith('{"statusCode":4');
}

export function hasFailedStep({ steps = {} }: OperationRecord): boolean {
  return Object.values(steps).some(({ state }) => state === 'failed');
}

/** What a release must have done before it reports success. */
export function goalsOf({ acts }: Release): string[] {
  return acts.filter(({ optional }) => !optional).map(({ goal }) => goal);
}
