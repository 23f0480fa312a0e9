import { checkHandler, checkOptions } from '../../checks/options.js';
import { invalidInput, invalidUse } from '../../core/errors.js';
import { loggable, sentence } from '../../core/sentence.js';
import {
  definitionOf,
  type Invocation,
  identifyRequest,
  type RequestReader,
  type RunningAttempt,
} from '../../operation/run-attempt.js';
import type { AnyOperation, InvocationContext } from '../../operation/types.js';
import { ownedByFunction } from '../function-owner.js';
import { batchHandler } from '../handler.js';
import { oneRecordGuard } from '../one-record.js';
import { recordFailure } from '../record-failure.js';
import type { BatchResponse, Identified } from '../source.js';
import type { RecordStatus } from '../status.js';
import { parkReasonOf, shardBlocked } from './blocked.js';
import { STREAM_RULES, type StreamOptions } from './options.js';
import { type StreamKind, type StreamRecord, streamSource } from './source.js';

export function streamHandler<TRecord extends StreamRecord>(
  kind: StreamKind<TRecord>,
  operation: AnyOperation,
  options: StreamOptions<TRecord>,
  handler: (record: TRecord, attempt: never) => unknown,
): (event: unknown, context?: InvocationContext) => Promise<BatchResponse> {
  const where = kind.handlerName;
  const definition = definitionOf(operation, where);
  checkOptions(where, options, STREAM_RULES);
  checkHandler(where, handler, 2);
  const reader = readerOf(kind, options);
  const source = streamSource(kind, options, definition.name);
  // The work may decode a record in place, after which it could not be delivered again.
  const untouched = new WeakMap<TRecord, TRecord>();
  const asOne = oneRecordGuard(where);

  function identify(record: TRecord, { context }: Invocation): Promise<Identified> {
    return identifyRequest(definition.name, record, ownedByFunction(reader, options, context));
  }

  async function park(
    record: TRecord,
    status: RecordStatus,
    invocation: Invocation,
  ): Promise<boolean> {
    const reason = parkReasonOf(status);
    if (!reason) return false;
    if (!options.park) {
      // A partial response has no room for the cause, and no reconciler will end this wait.
      if (reason === 'failed') invocation.reportRefusal(shardBlocked(reason), source.idOf(record));
      return false;
    }
    try {
      await checkStored(options.park(untouched.get(record) ?? record, reason));
      return true;
    } catch (error) {
      invocation.reportRefusal(error, source.idOf(record));
      return false;
    }
  }

  function work(record: TRecord, { attempt }: RunningAttempt): unknown {
    if (options.park) untouched.set(record, copyOf(record));
    return handler(asOne(record), attempt as never);
  }

  return batchHandler({ definition, options, source, handler, identify, park }, work);
}

function copyOf<TRecord>(record: TRecord): TRecord {
  try {
    return structuredClone(record);
  } catch {
    // A middleware has put a function on it.
    return record;
  }
}

function readerOf<TRecord extends StreamRecord>(
  kind: StreamKind<TRecord>,
  { key, scope, fingerprint, subject }: StreamOptions<TRecord>,
): RequestReader<TRecord> {
  const payloadOf = key ? kind.contentOf : kind.payloadOf;
  return {
    scope: scope ?? (key ? 'stream' : (record) => memberOf(record, 'eventSourceARN')),
    key: key ?? ((record) => memberOf(record, 'eventID')),
    fingerprint,
    subject,
    content: (record) => ({ payload: payloadOf(record) }),
  };
}

/** Lambda always sets both. A record that was made by hand, or read with the SDK, may lack them. */
function memberOf(record: StreamRecord, name: keyof StreamRecord): string {
  const value = record[name];
  if (value) return value;
  throw invalidInput(
    sentence`The record has no ${loggable(name)}. Without a key option, a record is known by its eventSourceARN and eventID.`,
  );
}

/** The stream is about to forget the record, so a write that may not have ended does not count. */
async function checkStored(storing: PromiseLike<unknown>): Promise<void> {
  if (typeof storing?.then !== 'function')
    throw invalidUse('park must return a promise that resolves when the record is stored.');
  const failure = recordFailure(await storing);
  if (failure) throw failure;
}
