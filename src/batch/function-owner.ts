// Two subscribers of one topic, stream or webhook get the same events. If they also share an
// operation, the second looks like a duplicate of the first, and so does a function that has been
// renamed. Only the user knows which it is, so a key belongs to the Lambda function that claimed it.
import { AsyncLocalStorage } from '../core/builtins.js';
import { invalidUse, type SemelError } from '../core/errors.js';
import { loggable, sentence } from '../core/sentence.js';
import type { Conclusion, RequestReader } from '../operation/run-attempt.js';
import { processWide } from '../runtime/process-wide.js';

export interface SharingOption {
  /**
   * Say `true` if this Lambda function replaces another, or does the same work beside it. By
   * default, a key that one function has claimed is refused to any other.
   */
  readonly shareKeys?: boolean;
}

const sharing = processWide('sharing-keys', () => new AsyncLocalStorage<true>());

/** For work that goes on where another function left off, and so meets the keys that it claimed. */
export function sharingKeys<T>(work: () => T): T {
  return sharing.run(true, work);
}

/**
 * Reads requests on behalf of the running function. Its versions and aliases have one name. A
 * script has none, and the core takes a missing caller for no difference.
 */
export function ownedByFunction<TSource>(
  reader: RequestReader<TSource>,
  { shareKeys }: SharingOption,
  context: object | undefined,
): RequestReader<TSource> {
  if (shareKeys || sharing.getStore()) return reader;
  const { functionName } = Object(context);
  const caller =
    typeof functionName === 'string' ? functionName : process.env.AWS_LAMBDA_FUNCTION_NAME;
  return { ...reader, sender: () => ({ caller }) };
}

export function isOfOtherFunction(conclusion: Conclusion): boolean {
  return conclusion.kind === 'mismatch' && conclusion.ofCaller === true;
}

export function otherFunctionError(operationName: string): SemelError {
  return invalidUse(
    sentence`Another Lambda function has claimed this key of the operation ${loggable(operationName)}, so this one's work would be skipped as a duplicate. If they are two handlers, give each its own operation. If this one replaces the other or shares its work, keep the operation and the scope, and pass shareKeys: true.`,
  );
}
