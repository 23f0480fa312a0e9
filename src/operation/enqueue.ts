import { anyValue, checkOptions, type Rule } from '../checks/options.js';
import { type Answer, answerFrom } from '../core/answer.js';
import type { ClaimResult } from '../core/claim.js';
import { type Job, recordJob } from '../core/delivery.js';
import { invalidInput } from '../core/errors.js';
import type { Identity } from '../core/same-request.js';
import { loggable, sentence } from '../core/sentence.js';
import { reserve } from '../messaging/fifo/reserve.js';
import { aGroupId, checkedMessage } from '../messaging/messages.js';
import type { Applied, StoreClient } from '../store/client.js';
import { emitAnswer } from './claim.js';
import type { Definition } from './definition.js';
import { inputJson } from './identify.js';
import { sendForDuplicate, sendJob } from './send-job.js';
import type { EnqueueInput } from './types.js';

/** Lambda's 6 MB, with room for JSON escapes. */
const MAX_PAYLOAD_BYTES = 16 * 1024 * 1024;

/** A misspelt `payload` would run the job without one, so unknown names are refused. */
const RULES: Record<keyof EnqueueInput, Rule> = {
  scope: anyValue,
  key: anyValue,
  payload: anyValue,
  subject: anyValue,
  context: anyValue,
  queueUrl: anyValue,
  groupId: anyValue,
};

/** The body of a job's message. The payload stays in the record, clear of the queue's limits. */
export interface JobMessage {
  readonly operation: string;
  readonly operationId: string;
}

export type JobInput = Pick<EnqueueInput, 'queueUrl' | 'groupId' | 'payload'>;

export async function enqueue(
  definition: Definition,
  identity: Identity,
  storeClient: StoreClient,
  input: JobInput,
): Promise<{ answer: Answer; replayed: boolean }> {
  const about: JobMessage = { operation: definition.name, operationId: identity.id };
  let job: Job;
  try {
    job = jobOf(about, input);
  } catch (error) {
    storeClient.emit({ type: 'refused', operation: definition.name, error });
    throw error;
  }
  const { change, record } = await accept(definition, identity, storeClient, job).catch(
    (error: unknown) => {
      storeClient.emit({ type: 'store-failed', ...about, error });
      throw error;
    },
  );
  if (change.answer) {
    if (change.answer.kind !== 'mismatch') await sendForDuplicate(storeClient, record);
    emitAnswer(storeClient, definition.name, identity.id, change.answer);
    return { answer: change.answer, replayed: true };
  }
  storeClient.emit({ type: 'accepted', ...about, state: 'pending' });
  await sendJob(storeClient, change.next);
  return { answer: answerFrom(change.next, storeClient.env.now()), replayed: false };
}

async function accept(
  definition: Definition,
  identity: Identity,
  storeClient: StoreClient,
  job: Job,
): Promise<Applied<ClaimResult>> {
  const reservations = await reserve(storeClient, [job.message], () => identity.id);
  const placed = { ...job, reservation: reservations.each[0] };
  const applied = await storeClient.update(undefined, (current, stamp) =>
    recordJob(current, definition, identity, placed, stamp),
  );
  if (applied.change.answer) await reservations.withdraw();
  return applied;
}

function jobOf(body: JobMessage, input: JobInput): Job {
  checkOptions('enqueue', input, RULES);
  const { queueUrl, groupId, payload } = input;
  // Like the key, the group usually comes from the request.
  if (groupId !== undefined && !aGroupId.accepts(groupId))
    throw invalidInput(sentence`The groupId must be ${loggable(aGroupId.expected)}.`);
  return {
    message: checkedMessage('enqueue', { queueUrl, groupId, body }),
    payloadJson:
      payload === undefined ? undefined : inputJson('payload', payload, MAX_PAYLOAD_BYTES),
  };
}
