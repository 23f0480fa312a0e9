/** Enough of an engine's SQL to tell what a statement of the user's does to its transaction. */
export interface Grammar {
  /** Matches every comment, string and quoted name. It is global. */
  readonly skipped: RegExp;
  /** Matches the first words of a statement that begins or ends a transaction. */
  readonly ends: RegExp;
  /** Matches a statement that could commit out of sight, as a procedure can. */
  readonly mayCommit?: RegExp;
}

const COMMENT = /^(--|#|\/\*(?!M?!))/;

/** The statements of a text, with a space for each comment, and a `?` for whatever is quoted. */
export function statementsIn(text: string, { skipped }: Grammar): string[] {
  return text
    .replace(skipped, (found) => (COMMENT.test(found) ? ' ' : ' ? '))
    .split(';')
    .map((statement) => statement.trim())
    .filter(Boolean);
}

/** One global pattern that matches any of these. */
export function anyOf(...patterns: RegExp[]): RegExp {
  return new RegExp(patterns.map(({ source }) => source).join('|'), 'gs');
}
