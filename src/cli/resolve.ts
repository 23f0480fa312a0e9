import { readFileSync } from 'node:fs';
import { groupsOf, mixesRiskyCauses } from '../admin/groups.js';
import { checkedReason, checkedResult } from '../admin/input.js';
import type { Choice } from '../core/decide.js';
import { invalidInput } from '../core/errors.js';
import type { Action } from '../core/history.js';
import { sentence } from '../core/sentence.js';
import { alreadyDecided, decideAll, examine, type Row, rowOf } from './decisions.js';
import { counted } from './layout.js';
import {
  ASK_FOR_OPERATION,
  type CommonOptions,
  type FilterOptions,
  type KeyOptions,
  targetOf,
} from './options.js';
import { withStore } from './stores/open.js';
import { EXIT, messageOf, note, print, printJson, requireYes } from './terminal.js';
import { previewView } from './views.js';

const MIXED_CAUSES =
  'These records have different causes, and what you know of one says nothing of another. Nothing was changed. Decide one cause at a time, with --error or --cause.';

export interface ResolveOptions extends CommonOptions, FilterOptions, KeyOptions {
  readonly as: Action;
  readonly reason?: string;
  readonly step?: string;
  readonly result?: string;
  readonly revision?: string;
  readonly yes?: boolean;
  readonly dryRun?: boolean;
}

/** Shows, asks, and then decides each record at the revision that was shown. */
export async function resolve(ids: readonly string[], options: ResolveOptions): Promise<void> {
  const { as: action, step, result, dryRun } = options;
  const target = targetOf(ids, options);
  const evicting = action === 'evict';
  if (!target || (evicting && 'filter' in target))
    throw invalidInput(`${ASK_FOR_OPERATION}${evicting ? '' : ', or a filter such as --state'}.`);
  if (options.reason === undefined && !dryRun)
    throw invalidInput('Say why with --reason. It is kept in the audit trail.');
  const reason = options.reason === undefined ? '' : checkedReason(options.reason);
  const resultJson = result === undefined ? undefined : resultIn(result);
  const only = 'ids' in target && target.ids.length === 1 ? target.ids[0] : undefined;
  // One caller's result must not reach another.
  if (!only && (options.revision !== undefined || (resultJson ?? 'null') !== 'null'))
    throw invalidInput('--result and --revision belong to one operation. Give its id or its key.');
  if (action === 'amend' && resultJson === undefined)
    throw invalidInput('Give the corrected result with --result.');
  const decision = { action, step, resultJson, reason };

  const rows = await withStore(options, async ({ admin }) => {
    const { open, refused } = await examine(admin, target, decision, options.revision);
    const repeated =
      only && open.length === 0 && !dryRun && (await alreadyDecided(admin, only, decision));
    if (repeated) return [repeated];
    note(refused.map(({ message = '' }) => message));
    if (open.length === 0) return refused;
    const groups = groupsOf(open.map(({ shown, risk }) => ({ ...shown, risk })));
    const tell = options.json ? note : print;
    tell([...previewView(open, groups), '']);
    // With verify, each record is settled by evidence of its own.
    const isBlanket = 'filter' in target && action !== 'verify';
    if (isBlanket && mixesRiskyCauses(groups)) throw new Error(MIXED_CAUSES);
    if (dryRun) return [...open.map((preview) => rowOf(preview, 'planned')), ...refused];
    if (!options.yes) await requireYes(questionFor(decision, open.length));
    return [...(await decideAll(admin, open, decision)), ...refused];
  });
  report(rows, options);
}

function report(all: readonly Row[], { as: action, dryRun, json }: ResolveOptions): void {
  const done = all.filter(({ status }) => status === 'decided' || status === 'planned');
  if (done.length < all.length) process.exitCode = EXIT.failed;
  if (json) {
    printJson(all);
    return;
  }
  const [only] = done;
  const rest = done.length < all.length ? ` ${all.length - done.length} could not be.` : '';
  if (all.length === 0) print('No unresolved operation matches.');
  else if (dryRun) print(`Dry run: ${counted(done.length, 'operation')} would be decided.${rest}`);
  else if (all.length > 1) print(`${counted(done.length, 'operation')} decided.${rest}`);
  else if (only)
    print(`${only.operationId} is now ${action === 'evict' ? 'evicted' : only.state}.`);
  note(adviceFor(done));
}

/** Each piece of advice once, after the ids that it is for, unless it is for all. */
function adviceFor(rows: readonly Row[]): string[] {
  const idsByAdvice = new Map<string, string[]>();
  for (const { operationId, message, next } of rows) {
    const advice = message ?? next;
    if (advice === undefined) continue;
    const ids = idsByAdvice.get(advice) ?? [];
    ids.push(operationId);
    idsByAdvice.set(advice, ids);
  }
  return [...idsByAdvice].flatMap(([advice, ids]) =>
    ids.length === rows.length ? advice : [...ids, `  ${advice}`],
  );
}

const QUESTIONS: Partial<Record<Action, (what: string) => string>> = {
  evict: (what) => `Evict ${what}?`,
  amend: (what) => `Amend the result of ${what}?`,
};

function questionFor({ action, step }: Choice, count: number): string {
  const what = `${step === undefined ? '' : `step ${step} of `}${counted(count, 'operation')}`;
  return QUESTIONS[action]?.(what) ?? `Resolve ${what} as ${action}?`;
}

/** `argument` is JSON, or `@` and the name of a file that holds it. */
function resultIn(argument: string): string {
  if (!argument.startsWith('@')) return checkedResult(argument);
  let text: string;
  try {
    const bytes = readFileSync(argument.slice(1));
    // Windows PowerShell's `>` writes UTF-16.
    const encoding = bytes[0] === 0xff && bytes[1] === 0xfe ? 'utf-16le' : 'utf-8';
    text = new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch (cause) {
    throw invalidInput(sentence`The result file cannot be read (${messageOf(cause)}).`);
  }
  return checkedResult(text);
}
