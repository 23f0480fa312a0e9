import { invalidUse } from '../../core/errors.js';
import { loggable, sentence } from '../../core/sentence.js';
import { refuseDurable } from '../../runtime/context.js';
import { otherFunctionError } from '../function-owner.js';
import { batchIncomplete } from '../incomplete.js';
import type { Source } from '../source.js';
import { parkReasonOf, shardBlocked } from './blocked.js';
import type { StreamOptions } from './options.js';
import { PARTIAL_BATCH_STREAMS_VARIABLE } from './partial-batch-variable.js';

export interface StreamRecord {
  readonly eventID?: string | undefined;
  readonly eventSourceARN?: string | undefined;
}

/** All that differs between Kinesis and DynamoDB Streams. */
export interface StreamKind<TRecord> {
  readonly handlerName: string;
  readonly serviceName: string;
  /** `undefined` for a record of any other kind. */
  sequenceNumberOf(record: TRecord): string | undefined;
  /** The stream keeps the order of the records for which this is equal. */
  partitionOf(record: TRecord): string;
  /** The payload beside an `eventID`. Stored records were made with it, so it cannot change. */
  payloadOf(record: TRecord): unknown;
  /** What two records with one business key must share. */
  contentOf(record: TRecord): unknown;
}

export function streamSource<TRecord extends StreamRecord>(
  kind: StreamKind<TRecord>,
  { concurrency, park, reportBatchItemFailures }: StreamOptions<TRecord>,
  operationName: string,
): Source<TRecord> {
  const isOfKind = (record: TRecord): boolean =>
    typeof kind.sequenceNumberOf(Object(record)) === 'string';
  const idOf = (record: TRecord): string => kind.sequenceNumberOf(record) as string;
  return {
    recordsOf(event) {
      const { Records } = Object(event);
      if (Array.isArray(Records) && Records.every(isOfKind)) return Records;
      refuseDurable(event);
      throw invalidUse(
        sentence`${loggable(kind.handlerName)}: the event is not a batch from ${loggable(kind.serviceName)}, with a sequence number in each record.`,
      );
    },
    idOf,
    // Whoever asks for one at a time expects the shard's order, not one partition after another.
    groupOf: concurrency === 1 ? () => 'shard' : kind.partitionOf,
    respond(unfinished, records) {
      const earliest = unfinished[0]?.record;
      if (!earliest) return { batchItemFailures: [] };
      // The shard will stay blocked, and a partial response has no room for the cause.
      if (unfinished.some(({ status }) => status.kind === 'failed' && status.isOfOtherFunction))
        throw otherFunctionError(operationName);
      if (!(reportBatchItemFailures ?? isAnnounced(earliest))) {
        const reason = !park && unfinished.map(({ status }) => parkReasonOf(status)).find(Boolean);
        if (reason) throw shardBlocked(reason);
        throw batchIncomplete(unfinished.length, records.length, 'records');
      }
      // Lambda delivers this record again, and all that follow it.
      return { batchItemFailures: [{ itemIdentifier: idOf(earliest) }] };
    },
  };
}

function isAnnounced({ eventSourceARN }: StreamRecord): boolean {
  const streams = process.env[PARTIAL_BATCH_STREAMS_VARIABLE]?.split(',') ?? [];
  return streams.some((arn) => arn.trim() === eventSourceARN);
}
