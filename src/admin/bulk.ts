import pMap from 'p-map';
import type { Choice } from '../core/decide.js';
import { isSemelError } from '../core/errors.js';
import { type Admin, type Preview, READS_AT_ONCE } from './admin.js';
import type { Case, CaseSummary } from './case.js';
import type { Risk } from './risk.js';

const WRITES_AT_ONCE = 25;
export const NOT_REACHED = 'The run stopped before it.';

/** One record of a bulk decision, as the person was shown it. */
export interface Planned extends Pick<CaseSummary, 'operationId' | 'revision'> {
  readonly risk: Pick<Risk, 'text'>;
}

/** A write that ends in `error` may have landed. */
export type Decided =
  | { readonly status: 'decided'; readonly shown: Case }
  | { readonly status: 'refused' | 'error'; readonly message: string };

interface BulkOptions {
  readonly signal?: AbortSignal;
  onStart?(index: number): void;
}

export function previewEach(
  admin: Admin,
  ids: readonly string[],
  choice: Choice,
): Promise<(Preview | undefined)[]> {
  return pMap(ids, (id) => admin.preview(id, choice), { concurrency: READS_AT_ONCE });
}

/** Starts no more writes after an abort or a failure of the store, and accounts for each record. */
export function decideEach(
  admin: Admin,
  plan: readonly Planned[],
  decision: Choice & { readonly reason: string },
  { signal, onStart }: BulkOptions = {},
): Promise<Decided[]> {
  let hasFailed = false;
  async function decideOne({ operationId, revision, risk }: Planned, at: number): Promise<Decided> {
    if (hasFailed || signal?.aborted) return { status: 'refused', message: NOT_REACHED };
    onStart?.(at);
    try {
      const resolution = { ...decision, operationId, revision, riskText: risk.text };
      return { status: 'decided', shown: await admin.resolve(resolution) };
    } catch (error) {
      if (isSemelError(error, 'SEMEL_DECISION_REFUSED'))
        return { status: 'refused', message: error.message };
      hasFailed = true;
      const message = `${operationId} may or may not have been decided: ${Object(error).message}`;
      return { status: 'error', message };
    }
  }
  return pMap(plan, decideOne, { concurrency: WRITES_AT_ONCE });
}
