// Two subscribers of one topic, stream or webhook get the same events. If they also share an
// operation, the second looks like a duplicate of the first, and so does a function that has been
// renamed. Only the user knows which it is, so a key belongs to the Lambda function that claimed it.
import { AsyncLocalStorage } from '../core/builtins.js';
import { invalidUse, type SemelError } from '../core/errors.js';
import { loggable, sentence } from '../core/sentence.js';
import type { Conclusion, RequestReader } from '../operation/run-attempt.js';
import { processWide } from '../runtime/process-wide.js';

export interface FunctionOption {
  /**
   * The name of the Lambda function that this one replaces, or whose work it shares. Default: its
   * own. A key that was claimed under one name is refused under any other.
   */
  readonly asFunction?: string | undefined;
}

const anyFunction = processWide('as-any-function', () => new AsyncLocalStorage<true>());

/** For work that goes on where another function left off, and so meets the keys that it claimed. */
export function asAnyFunction<T>(work: () => T): T {
  return anyFunction.run(true, work);
}

/**
 * Reads requests on behalf of the running function. Its versions and aliases have one name. A
 * script has none, and the core takes a missing caller for no difference.
 */
export function ownedByFunction<TSource>(
  reader: RequestReader<TSource>,
  { asFunction }: FunctionOption,
  context: object | undefined,
): RequestReader<TSource> {
  if (anyFunction.getStore()) return reader;
  const name: unknown = asFunction ?? Object(context).functionName;
  const caller = typeof name === 'string' ? name : process.env.AWS_LAMBDA_FUNCTION_NAME;
  return { ...reader, sender: () => ({ caller }) };
}

export function isOfOtherFunction(conclusion: Conclusion): boolean {
  return conclusion.kind === 'mismatch' && conclusion.ofCaller === true;
}

export function otherFunctionError(operationName: string): SemelError {
  return invalidUse(
    sentence`Another Lambda function has claimed this key of the operation ${loggable(operationName)}, so this one's work would be skipped as a duplicate. If they are two handlers, give each its own operation. If this one replaces the other or shares its work, keep the operation and the scope, and pass the other's name as asFunction.`,
  );
}
