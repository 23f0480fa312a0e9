import { type Erasure, erase as eraseScope } from '../admin/erase.js';
import { checkedReason } from '../admin/input.js';
import { invalidInput } from '../core/errors.js';
import { columns, counted } from './layout.js';
import type { CommonOptions } from './options.js';
import { withStore } from './stores/open.js';
import { EXIT, print, printJson, progress, requireYes } from './terminal.js';

interface EraseFlags extends CommonOptions {
  readonly scope: string;
  readonly reason?: string;
  readonly dryRun?: boolean;
  readonly yes?: boolean;
}

export async function erase(options: EraseFlags): Promise<void> {
  const { scope, dryRun = false } = options;
  if (options.reason === undefined && !dryRun)
    throw invalidInput('Say why with --reason, and name nobody: it is kept in the audit trail.');
  const reason = checkedReason(options.reason ?? 'A dry run');
  const report = progress();

  const erasure = await withStore(options, async ({ store, whoAmI }) => {
    const scan = (verb: string, more: { dryRun: true } | { by: string }): Promise<Erasure> =>
      eraseScope({
        store,
        scope,
        reason,
        ...more,
        onProgress: ({ examined, erased }) => report(`Read ${examined} records, ${verb} ${erased}`),
      });
    if (dryRun || !options.yes) {
      const plan = await scan('found', { dryRun: true });
      if (dryRun || !isAnyFound(plan)) return plan;
      await requireYes(`Erase the data of ${counted(plan.erased, 'record')}, for good?`);
    }
    return scan('erased', { by: await whoAmI() });
  });

  const { unresolved, unreadableIds } = erasure;
  if (!isAnyFound(erasure) || unresolved.length + unreadableIds.length > 0)
    process.exitCode = EXIT.failed;
  return options.json ? printJson(erasure) : print(erasureView(erasure, dryRun));
}

function isAnyFound({ erased, alreadyEmpty, unresolved }: Erasure): boolean {
  return erased + alreadyEmpty + unresolved.length > 0;
}

function erasureView(erasure: Erasure, dryRun: boolean): string[] {
  const { examined, erased, alreadyEmpty, unresolved, unreadableIds } = erasure;
  const lines = [
    isAnyFound(erasure)
      ? `${dryRun ? 'Dry run: would erase' : 'Erased'} ${counted(erased, 'record')} of ${examined} read. ${alreadyEmpty} more of this scope held no data.`
      : `None of ${counted(examined, 'record')} has this scope. It must be exact, in letter case too.`,
  ];
  if (unresolved.length > 0) {
    const rows = unresolved.map((left) => [left.operationId, left.operation, left.state]);
    lines.push(
      '',
      'Left, because they are unresolved. Let them finish or resolve them, and erase again:',
    );
    lines.push(...columns(rows, '  '));
  }
  if (unreadableIds.length > 0)
    lines.push(
      '',
      'Unreadable, or unsent messages whose caller is unknown. They may be of this scope:',
      ...unreadableIds.map((id) => `  ${id}`),
    );
  return lines;
}
