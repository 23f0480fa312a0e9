import type { Admin, Preview } from '../admin/admin.js';
import { decideEach, NOT_REACHED, previewEach } from '../admin/bulk.js';
import { matches } from '../admin/filter.js';
import type { Choice } from '../core/decide.js';
import type { State } from '../core/record.js';
import { counted } from './layout.js';
import { noRecordMessage, type Target } from './options.js';
import { matching } from './read.js';
import { interruption, note, progress } from './terminal.js';

/** What became of one record. A write that ends in `error` may have landed. */
export interface Row extends Partial<Pick<Preview, 'risk'>> {
  readonly operationId: string;
  readonly operation?: string;
  readonly state?: State;
  readonly cause?: string;
  readonly status: 'decided' | 'planned' | 'refused' | 'error';
  readonly message?: string;
  /** What is left to do after the decision. */
  readonly next?: string;
}

/**
 * Reads each record, and sorts them into those that can be decided this way and those that cannot.
 */
export async function examine(
  admin: Admin,
  target: Target,
  choice: Choice,
  revision: string | undefined,
): Promise<{ open: Preview[]; refused: Row[] }> {
  const filter = 'filter' in target ? target.filter : undefined;
  const ids =
    'ids' in target
      ? target.ids
      : (await matching(admin, target.filter)).map(({ operationId }) => operationId);
  const previews = await previewEach(admin, ids, choice);
  const open: Preview[] = [];
  const refused: Row[] = [];
  for (const [at, operationId] of ids.entries()) {
    const preview = previews[at];
    // It may have moved out of the filter since it was listed.
    if (filter && !(preview && matches(preview.shown, filter))) continue;
    if (!preview) {
      refused.push({ operationId, status: 'refused', message: noRecordMessage(operationId) });
      continue;
    }
    const moved = revision !== undefined && revision.toLowerCase() !== preview.shown.revision;
    const refusal = moved ? 'it has changed since it was shown' : preview.refusal;
    const why = refusal === undefined ? preview.resultFault : `${refusal}.`;
    if (why === undefined) open.push(preview);
    else refused.push(rowOf(preview, 'refused', `Cannot decide ${operationId}: ${why}`));
  }
  return { open, refused };
}

/** A command that is run again, after its answer was lost, finds its own decision in the record. */
export async function alreadyDecided(
  admin: Admin,
  operationId: string,
  decision: Choice & { readonly reason: string },
): Promise<Row | undefined> {
  const preview = await admin.preview(operationId, decision);
  // Once an attempt has run, the same words are a new decision.
  const latest = preview?.shown.history.at(-1);
  const { revision } = Object(latest?.evidence);
  if (!preview || !latest?.event.startsWith('decided-')) return undefined;
  const isOwn = await admin.hasRecorded({ ...decision, operationId, revision });
  return isOwn ? rowOf(preview, 'decided', 'This decision was recorded already.') : undefined;
}

/** Stops at Ctrl-C, and still accounts for each record. */
export async function decideAll(
  admin: Admin,
  previews: readonly Preview[],
  decision: Choice & { readonly reason: string },
): Promise<Row[]> {
  const report = progress();
  const plan = previews.map(({ shown, risk }) => ({ ...shown, risk }));
  const ends = await decideEach(admin, plan, decision, {
    signal: interruption(),
    onStart: (index) => report(`Deciding ${index + 1} of ${plan.length}`),
  });
  const failures = ends.flatMap((end) => ('message' in end ? end.message : []));
  const others = failures.filter((message) => message !== NOT_REACHED);
  const unreached = failures.length - others.length;
  note(others);
  if (unreached > 0) note(`The run stopped before ${counted(unreached, 'operation')}.`);
  return ends.map((end, at) => {
    const preview = previews[at] as Preview;
    if (end.status !== 'decided') return rowOf(preview, end.status, end.message);
    const { action, text: next } = end.shown.recommended;
    return {
      ...rowOf({ ...preview, shown: end.shown }, 'decided'),
      ...(action !== 'none' && { next }),
    };
  });
}

export function rowOf({ shown, risk }: Preview, status: Row['status'], message?: string): Row {
  const { operationId, operation, state, cause } = shown;
  return { operationId, operation, state, cause, status, risk, ...(message && { message }) };
}
