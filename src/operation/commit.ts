import { anyValue, checkOptions, type Rule } from '../checks/options.js';
import { outcomeOf } from '../checks/outcome.js';
import { isFetchResponse } from '../checks/returned.js';
import { commitAttempt } from '../core/commit.js';
import { messageId } from '../core/delivery.js';
import { invalidUse, SemelError } from '../core/errors.js';
import type { Message, Outcome } from '../core/record.js';
import { loggable, sentence } from '../core/sentence.js';
import { deliver } from '../messaging/deliver.js';
import { type Reservations, reserve } from '../messaging/fifo/reserve.js';
import { checkedMessage } from '../messaging/messages.js';
import type { Change, StoreClient } from '../store/client.js';
import { errorFor } from './answer-errors.js';
import type { AttemptWriter } from './attempt-writer.js';
import type { Commit } from './types.js';

export const aList: Rule = { expected: 'an array', accepts: Array.isArray };
const RULES = { result: anyValue, writes: aList, messages: aList };

/**
 * A condition on one of the commit's writes did not hold. Nothing was written.
 *
 * @example
 * if (error instanceof ConditionFailedError) return { statusCode: 409, body: 'Sold out' };
 */
export class ConditionFailedError<TWrite = object> extends SemelError {
  protected static override readonly semelBrand: string = 'ConditionFailedError';
  override name = 'ConditionFailedError';
  /** The position in `writes`. */
  readonly index: number;
  readonly write: TWrite;
  /** The stored data on which the condition failed, if the write asked for it. */
  readonly item: Record<string, unknown> | undefined;

  constructor(index: number, write: TWrite, item?: Record<string, unknown>, description?: string) {
    const which = `writes[${index}]${description ? ` (${description})` : ''}`;
    super('SEMEL_CONDITION_FAILED', sentence`The condition of ${loggable(which)} failed.`);
    this.index = index;
    this.write = write;
    this.item = item;
  }
}

/** Completes the record together with the user's writes and messages, or throws. */
export async function commit(
  writer: AttemptWriter,
  input: Commit<unknown>,
  toStored: (outcome: Outcome) => Outcome,
): Promise<Outcome> {
  checkOptions('attempt.commit', input, RULES);
  const { writes = [] } = input;
  const { outcome, messages } = checkedCompletion('attempt.commit', input);
  const { storeClient, reporter, actingSteps } = writer;
  storeClient.store.checkCommit?.({ writes, messageCount: messages.length });

  const reservations = await reserveFor(writer, storeClient, messages);
  const { change, rejected } = await writer.apply((current, stamp): Change => {
    const outgoing = { messages, reservations: reservations.each, actingSteps };
    const committed = commitAttempt(current, reporter, toStored(outcome), outgoing, stamp);
    if (!committed) return {};
    const { next, outbox: records } = committed;
    return {
      next,
      attachments: writes.length + records.length > 0 ? { writes, records } : undefined,
    };
  });
  if (rejected || !change.next) await reservations.withdraw();
  if (rejected) {
    const { index, item, description } = rejected;
    throw new ConditionFailedError(index, writes[index] ?? {}, item, description);
  }
  if ('beaten' in change) throw errorFor(writer.record.id, change.beaten, storeClient.env.now());
  if (!change.next) throw writer.stoppedError();
  await deliver(storeClient, change.attachments?.records ?? []);
  return outcome;
}

/** What an attempt completes with, once it is known to be fit for storing. */
export interface Completion {
  readonly outcome: Outcome;
  readonly messages: readonly Message[];
}

export function checkedCompletion(where: string, input: Commit<unknown>): Completion {
  const messages = (input.messages ?? []).map((message, index) =>
    checkedMessage(`${where}: messages[${index}]`, message),
  );
  const outcome = outcomeOf(input.result);
  if (!outcome.error) return { outcome, messages };
  if (isFetchResponse(input.result))
    throw invalidUse(
      sentence`${loggable(where)}: the result is a Response, which only an HTTP guard can store. Pass plain JSON. Nothing was written.`,
    );
  throw invalidUse(
    sentence`${loggable(where)}: the result is not plain JSON, or too large. Nothing was written.`,
  );
}

export function reserveFor(
  { record, reporter }: AttemptWriter,
  storeClient: StoreClient,
  messages: readonly Message[],
): Promise<Reservations> {
  return reserve(storeClient, messages, (index) => messageId(record.id, reporter.owner, index));
}
