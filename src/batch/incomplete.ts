import { SemelError } from '../core/errors.js';

/**
 * Lambda takes a batch that returns for a success, unless its mapping reports item failures. A
 * function cannot see that setting, so until it is told, it fails the whole batch with this.
 */
export function batchIncomplete(
  unfinished: number,
  all: number,
  noun: 'messages' | 'records',
): SemelError {
  return new SemelError(
    'SEMEL_BATCH_INCOMPLETE',
    `${unfinished} of ${all} ${noun} are not done, so the whole batch comes back. Finished ones will not run again, and the log says why the others are not done. ` +
      'To get back only the failed ones, turn on ReportBatchItemFailures in the event source mapping, and then pass reportBatchItemFailures: true.',
  );
}
