import { inspect } from '../core/builtins.js';
import type { Json, Outcome } from '../core/record.js';
import { strictJson } from './json.js';

/** Lambda's 6 MB, with room for JSON escapes. */
const MAX_RESULT_LENGTH = 16 * 1024 * 1024;
const MAX_EVIDENCE_LENGTH = 4096;

export const RESULT_LOST = 'ResultLost';

/** The work is done by now, so a result that cannot be kept is an outcome and not a failure. */
export function outcomeOf(result: unknown): Outcome {
  let problem: string;
  try {
    const resultJson = strictJson(result);
    if ((resultJson?.length ?? 0) <= MAX_RESULT_LENGTH) return { resultJson };
    problem = `it is over ${MAX_RESULT_LENGTH} characters of JSON`;
  } catch (error) {
    problem = `it ${(error as Error).message}`;
  }
  return {
    error: {
      name: RESULT_LOST,
      message: `The work finished, but its result was not kept: ${problem}.`,
    },
  };
}

/** Evidence is for reading, so what is too long or not JSON is kept as text. */
export function evidenceOf(value: unknown): Json | undefined {
  let resultJson: string | undefined;
  try {
    resultJson = strictJson(value);
  } catch {
    resultJson = JSON.stringify(inspect(value, { breakLength: Number.POSITIVE_INFINITY }));
  }
  if (resultJson === undefined) return undefined;
  return resultJson.length > MAX_EVIDENCE_LENGTH
    ? `${resultJson.slice(0, MAX_EVIDENCE_LENGTH)}…`
    : (JSON.parse(resultJson) as Json);
}
