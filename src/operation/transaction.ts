import { anyValue, checkHandler, checkOptions } from '../checks/options.js';
import { commitAttempt, holdAfterEarlyCommit } from '../core/commit.js';
import { invalidUse } from '../core/errors.js';
import { fenceCommit, hasLanded } from '../core/fence.js';
import type { OperationRecord, Outcome } from '../core/record.js';
import { deliver } from '../messaging/deliver.js';
import { type Begun, begin } from '../store/begin.js';
import type { StoreClient } from '../store/client.js';
import { limitingWaits } from '../store/connection-waits.js';
import { errorFor } from './answer-errors.js';
import type { AttemptWriter } from './attempt-writer.js';
import { aList, type Completion, checkedCompletion, reserveFor } from './commit.js';
import type { Commit } from './types.js';

const WHERE = 'attempt.transaction';
const RULES = { result: anyValue, messages: aList };
/** What is kept for the attempt's report, when the database cannot be reached. */
const REPORT_MARGIN_MS = 1000;
const SLOW_MS = 5000;
const SLOW_HINT =
  "attempt.transaction: the callback is slow to end. If it uses the pool, it may be waiting for its own transaction's connection or locks. Run every statement on tx, and steps before the transaction.";

export interface TransactionHooks {
  /** What the attempt completes with. Throws if what the work has returned will not do. */
  readonly check: (input: Commit<unknown>) => Commit<unknown> | Promise<Commit<unknown>>;
  /** Told of an error that says nothing about the request, and so cannot be its answer. */
  readonly onFault: (error: unknown) => void;
  /** Told when rows may stand without the completion, so that no second try repeats them. */
  readonly onHeld: (error: Error) => void;
}

/** The completion as it was sent, and so as it may have been committed. */
interface Sent {
  readonly next: OperationRecord;
  readonly outbox: readonly OperationRecord[];
}

/** Runs the user's statements and completes the record, in one transaction of their database. */
export async function transaction(
  writer: AttemptWriter,
  work: (tx: unknown) => unknown,
  hooks: TransactionHooks,
): Promise<Outcome> {
  checkHandler(WHERE, work, 1);
  const { storeClient } = writer;
  if (!storeClient.store.transaction) {
    throw invalidUse(
      'attempt.transaction: this store has no transactions. Use postgresStore or mysqlStore, and in tests pass it to testHarness as store. On DynamoDB, use attempt.commit.',
    );
  }
  const untilMs = writer.claimed ? storeClient.endsAtMs - REPORT_MARGIN_MS : undefined;
  const begun = await begin(storeClient, untilMs, !writer.claimed);
  let completion: Completion;
  try {
    const input = (await watched(writer, () => work(begun.tx))) as Commit<unknown> | undefined;
    checkReturned(input);
    completion = checkedCompletion(WHERE, await hooks.check(input ?? {}));
  } catch (error) {
    await begun.rollBack(error);
    await holdIfRowsMayStand(writer, begun, error, hooks);
    if (begun.isFault) hooks.onFault(error);
    throw error;
  }

  const { next, outbox } = await complete(writer, begun, completion, hooks);
  await writer.adopt(next);
  await deliver(storeClient, outbox);
  return completion.outcome;
}

/** Not every wait can be seen, such as one for a lock, so slow work also gets a hint. */
async function watched(writer: AttemptWriter, work: () => unknown): Promise<unknown> {
  const { storeClient } = writer;
  const whenSlow = (act: () => void): (() => void) =>
    storeClient.env.timer(act, storeClient.budgetMs(SLOW_MS), true);
  const cancel = whenSlow(() => writer.hint(SLOW_HINT));
  try {
    return await limitingWaits(whenSlow, work);
  } finally {
    cancel();
  }
}

function checkReturned(input: unknown): void {
  if (input === undefined) return;
  if (typeof input !== 'object' || input === null || Array.isArray(input))
    throw invalidUse('attempt.transaction: the callback must return { result }, or nothing.');
  checkOptions('attempt.transaction, in what the callback returned', input, RULES);
}

async function complete(
  writer: AttemptWriter,
  begun: Begun,
  { outcome, messages }: Completion,
  hooks: TransactionHooks,
): Promise<Sent> {
  const { reporter, storeClient, actingSteps } = writer;
  let sent: Sent | undefined;
  let lostRecord: (() => Promise<Error>) | undefined;

  // All of it goes through the transaction, since the pool may have no second connection to give.
  async function write(inside: StoreClient): Promise<void> {
    const { each: reservations } = await reserveFor(writer, inside, messages);
    const stored = writer.toStored(outcome);
    const { change, record } = await writer.applyInside(inside, (current, stamp) => {
      const outgoing = { messages, reservations, actingSteps };
      sent = commitAttempt(current, reporter, stored, outgoing, stamp);
      return { next: sent?.next, attachments: { writes: [], records: sent?.outbox ?? [] } };
    });
    if (change.next) return;
    lostRecord = async () => {
      if ('beaten' in change)
        return errorFor(writer.record.id, change.beaten, storeClient.env.now());
      if (writer.claimed && record) await writer.adopt(record);
      return writer.stoppedError();
    };
    throw new Error('The attempt may not complete the record');
  }

  try {
    await begun.commitAfter(write);
    return sent as Sent;
  } catch (error) {
    await holdIfRowsMayStand(writer, begun, error, hooks);
    if (lostRecord) throw await lostRecord();
    if (sent && (await wasCommitted(writer, sent))) return sent;
    if (begun.isFault) hooks.onFault(error);
    throw error;
  }
}

async function holdIfRowsMayStand(
  writer: AttemptWriter,
  begun: Begun,
  cause: unknown,
  { onHeld }: TransactionHooks,
): Promise<void> {
  if (!begun.mayHaveCommitted) return;
  const error = invalidUse(
    'attempt.transaction: a statement on tx may have committed by itself, as a procedure can, so rows may stand. The key is held for review. Leave COMMIT and ROLLBACK to Semel.',
    { cause },
  );
  onHeld(error);
  await writer.applyOrReport((record, stamp) =>
    holdAfterEarlyCommit(record, writer.reporter, stamp),
  );
  throw error;
}

async function wasCommitted(writer: AttemptWriter, { next }: Sent): Promise<boolean> {
  const { record } = await writer.apply((current, stamp) => ({
    next: fenceCommit(current, writer.reporter, stamp),
  }));
  return hasLanded(record, next.revision);
}
