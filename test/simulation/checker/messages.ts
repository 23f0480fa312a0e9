// No committed event is lost or counted twice, and those of one FIFO group keep their order.
import type { Message, OperationRecord } from 'semel/store';
import type { Invocation } from '../process.js';
import { SECOND, type Simulator } from '../simulator.js';
import type { Excuse } from './account.js';
import type { Checker } from './checker.js';
import { PATIENCE_MS } from './progress.js';

/** An outbox message or a job, from the write that stores it. */
interface Stored {
  readonly body: string;
  readonly by: Invocation;
  readonly storedAtMs: number;
  /** The queue in whose one FIFO group it is. */
  readonly group: string | undefined;
  record: OperationRecord;
  hasArrived?: boolean;
}

/** A place in a group is kept for a commit for at least this long. */
const PLACE_KEPT_MS = 80 * SECOND;

function excuseFor({ by, storedAtMs }: Stored): Excuse | undefined {
  if (storedAtMs - by.startedAtMs < PLACE_KEPT_MS) return undefined;
  if (by.process.host !== 'sandbox' && by.process.pauses.length > 0) return 'process paused';
  return by.wasCutOff ? 'request on the wire' : undefined;
}

function isSameCommit(a: Stored, b: Stored): boolean {
  const parentOf = ({ record }: Stored): unknown => Object(record.subject).operationId ?? record.id;
  return a.by === b.by && parentOf(a) === parentOf(b);
}

export class Messages {
  readonly #checker: Checker;
  readonly #simulator: Simulator;
  /** In the order in which they were stored. */
  readonly #stored: Stored[] = [];
  readonly #counted = new Set<string>();
  readonly #deadLetters = new Set<string>();

  constructor(checker: Checker, simulator: Simulator) {
    this.#checker = checker;
    this.#simulator = simulator;
  }

  stored(record: OperationRecord, by: Invocation): void {
    const { nowMs } = this.#simulator;
    const known = this.#find(record.id);
    const { event } = record.history.at(-1) ?? {};
    if (record.delivery && (event === 'committed' || event === 'accepted')) {
      const { body, groupId, queueUrl } = record.delivery.message as Extract<
        Message,
        { body: string }
      >;
      const group = groupId === 'g' ? queueUrl : undefined;
      const isOutbox = record.operation === 'semel:outbox';
      this.#checker.expect(!known || !isOutbox, 'two commits share a message id');
      this.#stored.push({ body, by, storedAtMs: nowMs, group, record });
    } else if (known) {
      const escalates = record.state === 'manual_review' && known.record.state !== record.state;
      if (escalates && record.operation === 'semel:outbox') {
        const hasWaited = nowMs - known.by.startedAtMs >= PATIENCE_MS;
        this.#checker.expect(hasWaited, 'a message went to review before its hour was up');
        this.#checker.count('reviews: the queue was down for an hour');
      }
      known.record = record;
    }
  }

  /** The queue has taken a message. Only the first copy counts for the order. */
  arrived(id: string, body: string): void {
    this.#simulator.trace?.(`queue: takes ${id.slice(0, 6)} ${body}`);
    const message = this.#find(id);
    this.#checker.expect(message?.body === body, 'a message was sent that nobody had stored');
    if (!message || message.hasArrived) return;
    message.hasArrived = true;
    if (!message.group) return;
    for (const earlier of this.#stored.slice(0, this.#stored.indexOf(message))) {
      // Commits that overlap may go in either order.
      const isAhead = earlier.storedAtMs < message.by.startedAtMs || isSameCommit(earlier, message);
      if (earlier.group !== message.group || !isAhead || earlier.hasArrived) continue;
      const isWithdrawn = !earlier.record.delivery || earlier.record.compensation;
      if (isWithdrawn) continue;
      const excuse = excuseFor(earlier);
      if (excuse) this.#checker.count(`messages out of order: ${excuse}`);
      this.#checker.expect(excuse, 'a message overtook another of its FIFO group');
    }
  }

  /** The consumer of events has written its own row for one. */
  counted(body: string): void {
    this.#checker.expect(!this.#counted.has(body), 'an event was counted twice');
    this.#counted.add(body);
  }

  acknowledged(body: string): void {
    this.#checker.expect(this.#counted.has(body), 'an event was acknowledged, but not counted');
  }

  deadLettered(body: string): void {
    this.#deadLetters.add(body);
  }

  /** A message behind one that waits for a person keeps coming due. */
  isBehindReview(id: string): boolean {
    const message = this.#find(id);
    if (!message?.group) return false;
    const { state, history } = message.record;
    // A job that has run is `waiting` too, while its provider decides.
    if (history.at(-1)?.event !== 'waiting' || state === 'awaiting_confirmation') return false;
    return this.#stored.some(
      ({ group, record }) => group === message.group && record.state === 'manual_review',
    );
  }

  finish(): void {
    for (const { body, record, hasArrived, group } of this.#stored) {
      if (record.operation !== 'semel:outbox') continue;
      const isListed = record.due?.lane === 'review' || this.isBehindReview(record.id);
      const isTaken = group ? hasArrived : this.#counted.has(body) || this.#deadLetters.has(body);
      this.#checker.expect(isListed || isTaken, 'a committed event was lost');
      this.#checker.expect(isListed || !record.due, `a message was left ${record.state}`);
    }
  }

  #find(id: string): Stored | undefined {
    return this.#stored.findLast(({ record }) => record.id === id);
  }
}
