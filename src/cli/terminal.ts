import { createInterface } from 'node:readline';

export const EXIT = { failed: 1, usage: 2 } as const;

/** Controls (ESC among them), bidi and other invisible marks, line breaks, lone surrogates. */
const UNSAFE = /[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\p{Cs}]/gu;
/** A script that means to answer has done so by now. */
const PIPED_ANSWER_MS = 3000;
const PROGRESS_GAP_MS = 2000;

/** The escapes are JSON's, so a line of JSON keeps its meaning. */
export function visible(text: string): string {
  return text.replace(UNSAFE, (character) =>
    character
      .split('')
      .map((unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`)
      .join(''),
  );
}

type Lines = string | readonly string[];

/** All output passes through here, so no stored text can steer the terminal or forge a line. */
function write(stream: NodeJS.WriteStream, lines: Lines): void {
  stream.write(
    [lines]
      .flat()
      .map((line) => `${visible(line)}\n`)
      .join(''),
  );
}

/** The command's result. */
export function print(lines: Lines): void {
  write(process.stdout, lines);
}

/** What is meant for the person, and not for a pipe. */
export function note(lines: Lines): void {
  write(process.stderr, lines);
}

export function printJson(value: unknown): void {
  print(JSON.stringify(value, null, 2).split('\n'));
}

export function messageOf(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  // A refused connection to a host with several addresses has a code and no message.
  return error.message || String((error as NodeJS.ErrnoException).code ?? error.name);
}

/** Returns a reporter that stays silent unless the work turns out to be long. */
export function progress(): (text: string) => void {
  let lastMs = Date.now();
  return (text) => {
    if (Date.now() - lastMs < PROGRESS_GAP_MS) return;
    lastMs = Date.now();
    note(`${text}...`);
  };
}

/** Asks, and throws unless the answer is yes. */
export async function requireYes(question: string): Promise<void> {
  const answer = await ask(`${question} [y/N]`);
  if (answer === undefined)
    throw new Error('Nobody confirmed, so nothing was changed. In a script, add --yes.');
  if (!/^y(?:es)?$/i.test(answer.trim())) throw new Error('Cancelled. Nothing was changed.');
}

/** Resolves to `undefined` when nobody answers. */
async function ask(question: string): Promise<string | undefined> {
  const { stdin, stderr } = process;
  stderr.write(`${visible(question)} `);
  const signal = stdin.isTTY ? undefined : AbortSignal.timeout(PIPED_ANSWER_MS);
  try {
    for await (const line of createInterface({ input: stdin, terminal: false, signal }))
      return line;
    return undefined;
  } finally {
    if (!stdin.isTTY) stderr.write('\n');
    stdin.destroy();
  }
}

/** Aborts on the first Ctrl-C or SIGTERM. A second one ends the process. */
export function interruption(): AbortSignal {
  const controller = new AbortController();
  for (const name of ['SIGINT', 'SIGTERM']) process.once(name, () => controller.abort());
  return controller.signal;
}
