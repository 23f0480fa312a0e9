import { reviewCauseOf } from '../core/history-queries.js';
import { lapse } from '../core/lapse.js';
import { escalateUnknownOperation, type Plan, plan } from '../core/plan.js';
import type { OperationRecord } from '../core/record.js';
import { isHalfDone } from '../core/resume-schedule.js';
import { isDue } from '../core/schedule.js';
import { SPOT_CHECK } from '../core/spot-check.js';
import { isWaiting } from '../core/turn.js';
import { claimNextCompensation, compensateIfClaimed } from './compensate.js';
import { type Move, makeMove } from './move.js';
import type { Pass } from './pass.js';
import { hasResumeFailed, resumeWork } from './resume.js';
import { sendGroup, sendMessage } from './send.js';
import { spotCheck } from './spot-check.js';
import { verifyAbandoned, verifyEffect } from './verify.js';

/** One record needs a few moves at most, or two for each step that it compensates. */
const MAX_MOVES = 64;

/** What one pass did with one record. */
export interface Inspection {
  /** Where the pass left the record. Absent if it changed nothing. */
  readonly record?: OperationRecord | undefined;
  /** Messages sent. One of a FIFO group takes the rest of its group along. */
  readonly sent: number;
  /** The record is still due, but this pass had no time for it, or spared its provider. */
  readonly unfinished?: true;
  /** The user's code or the sender threw. */
  readonly failed?: boolean;
}

/** Takes one record as far as it can go now. The core's `plan` says what each next move is. */
export async function inspect(
  pass: Pass,
  record: OperationRecord | undefined,
): Promise<Inspection> {
  const { storeClient, observeOnly } = pass;
  const { env } = storeClient;
  let stored = record;
  let inspection: Inspection = { sent: 0 };
  for (let moves = 0; stored && moves < MAX_MOVES && isDue(stored, env.now()); moves++) {
    const planned = plan(stored, storeClient.stamp());
    if (planned.task === 'send' && isWaiting(stored) && !observeOnly)
      return sendGroup(pass, stored);
    const move = env.now() < pass.stopAtMs ? await nextMove(pass, stored, planned) : undefined;
    if (!move) return { ...inspection, unfinished: true };
    if (move.sent) inspection = { ...inspection, sent: 1 };
    let next = await makeMove(pass, stored, move);
    if (next && !observeOnly) next = await compensateIfClaimed(pass, next);
    if (!next) break;
    const failed = move.error !== undefined || (move.onceStored && hasResumeFailed(next));
    inspection = { ...inspection, record: next, failed: failed === true };
    // An unanswered question or a failed send waits for the next pass.
    if (observeOnly || move.error || move.verdict === 'pending') break;
    stored = next;
  }
  return inspection;
}

/** Does a plan's task, and gives the move that follows, or none if the task must wait. */
async function nextMove(
  pass: Pass,
  stored: OperationRecord,
  planned: Plan,
): Promise<Move | undefined> {
  if (stored.operation === SPOT_CHECK) return spotCheck(pass, stored);
  const { record } = planned;
  const definition = pass.definitions.get(record.operation);
  // The plan knows nothing of the deployed code, and would hand half-done work to a person.
  if (definition?.options.resume) {
    const stamp = pass.storeClient.stamp();
    const lapsed = lapse(stored, stamp);
    if (isHalfDone(lapsed) && isDue(lapsed, stamp.nowMs))
      return resumeWork(pass, definition, lapsed);
  }
  if (definition && reviewCauseOf(record) === 'abandoned') {
    const lapsed = lapse(stored, pass.storeClient.stamp());
    return (await verifyAbandoned(pass, definition, lapsed)) ?? { next: record };
  }
  if (planned.task === 'none') return { next: record };
  if (planned.task === 'send') return sendMessage(pass, record, planned.delivery);
  if (!definition) return { next: escalateUnknownOperation(record, pass.storeClient.stamp()) };
  return planned.task === 'verify'
    ? verifyEffect(pass, definition, record, planned.step)
    : claimNextCompensation(pass, definition, record);
}
