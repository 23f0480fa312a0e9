// Two subscribers of one topic or stream get the same events. If they also share an operation, the
// second looks like a duplicate of the first, and so does a function that has been renamed. Only
// the user knows which it is, so a key belongs to the Lambda function that first claimed it.
import { invalidUse, type SemelError } from '../core/errors.js';
import { loggable, sentence } from '../core/sentence.js';
import type { Conclusion, RequestReader } from '../operation/run-attempt.js';

/** The default scope, and so the same operation ids, but with keys that belong to no function. */
const SHARED_SCOPE = 'shared';
export const SHARED_SCOPE_OPTION = `scope: '${SHARED_SCOPE}'`;

/** The user's scope, or `undefined` where the edge's default applies. */
export function ownScope<TScope>(scope: TScope): TScope | undefined {
  return scope === SHARED_SCOPE ? undefined : scope;
}

/**
 * Reads requests on behalf of the running function. Its versions and aliases have one name. A
 * script has none, and the core takes a missing caller for no difference.
 */
export function ownedByFunction<TSource>(
  reader: RequestReader<TSource>,
  context: object | undefined,
): RequestReader<TSource> {
  const { functionName } = Object(context);
  const caller =
    typeof functionName === 'string' ? functionName : process.env.AWS_LAMBDA_FUNCTION_NAME;
  return { ...reader, sender: () => ({ caller }) };
}

export function isOfOtherFunction(conclusion: Conclusion): boolean {
  return conclusion.kind === 'mismatch' && conclusion.ofCaller === true;
}

/** `sharingOption` is the code that drops the owner and leaves every operation id as it was. */
export function otherFunctionError(operationName: string, sharingOption: string): SemelError {
  return invalidUse(
    sentence`Another Lambda function has claimed this key of the operation ${loggable(operationName)}, so this one's work would be skipped as a duplicate. If they are two handlers, give each its own operation. If this one replaces the other or shares its work, keep the operation and pass exactly ${loggable(sharingOption)}, so that finished work does not run again.`,
  );
}
