import { anyOf, type Grammar } from '../grammar.js';

/** Inside a transaction, no procedure or function can commit. */
export const grammar: Grammar = {
  skipped: anyOf(
    /--[^\n\r]*/,
    // A comment may hold others.
    /\/\*(?:\/\*.*?(?:\*\/|$)|.)*?(?:\*\/|$)/,
    /\b[Ee]'[^'\\]*(?:(?:\\.|'')[^'\\]*)*'?/,
    /'[^']*'?/,
    /"[^"]*"?/,
    /(?<![\w$])(?<tag>\$(?:[A-Za-z_]\w*)?\$).*?(?:\k<tag>|$)/,
  ),
  ends: /^(BEGIN|(START|PREPARE)\s+TRANSACTION|COMMIT|END|ABORT|ROLLBACK(?!(\s+\w+)?\s+TO\b))\b/i,
};
