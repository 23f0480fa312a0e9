import { SemelError } from '../../core/errors.js';
import { loggable, sentence } from '../../core/sentence.js';
import type { RecordStatus } from '../status.js';
import type { ParkReason } from './options.js';

const STANDINGS: Record<ParkReason, string> = {
  failed: 'has failed for good (a FinalError, or a missing or reused key)',
  'under-review': 'waits for a person',
  pending: 'waits for a provider',
};

/** Any other record may get on by itself. Parking those would empty the stream during an outage. */
export function parkReasonOf(status: RecordStatus): ParkReason | undefined {
  if (status.kind === 'failed' || status.kind === 'under-review') return status.kind;
  return status.kind === 'unknown' && status.isPending ? 'pending' : undefined;
}

/** For a record that `park` would have got, had it been given. */
export function shardBlocked(reason: ParkReason): SemelError {
  return new SemelError(
    'SEMEL_BATCH_INCOMPLETE',
    sentence`A record ${loggable(STANDINGS[reason])}, and blocks its shard until it is resolved, evicted or too old. To move past it, store it with the option park: (record, reason) => promise.`,
  );
}
