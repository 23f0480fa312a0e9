import { anyOf, type Grammar } from '../grammar.js';

const CONTROLS = [
  /BEGIN(?!\s+NOT\b)|START\s+TRANSACTION|COMMIT|ROLLBACK(?!(\s+WORK)?\s+TO\b)/,
  /SET(?=\b.*\bautocommit\s*:?=)/,
];
/** The server commits before it runs one of these. */
const IMPLICIT_COMMITS = [
  /(CREATE|DROP)(?!(\s+OR\s+REPLACE)?\s+(TEMPORARY|PREPARE)\b)/,
  /ALTER|RENAME|TRUNCATE|LOCK|GRANT|REVOKE|FLUSH|OPTIMIZE|REPAIR|(ANALYZE|CHECK)\s+TABLE/,
];
const NEVER_COMMITS = [
  /SELECT|INSERT|UPDATE|DELETE|REPLACE|WITH|DO|SHOW|USE|SAVEPOINT|RELEASE|ROLLBACK/,
  /SET(?!\s+(PASSWORD|STATEMENT|DEFAULT)\b)|(CREATE|DROP)\s+TEMPORARY/,
];

const firstWords = (...patterns: RegExp[]): string => `(${anyOf(...patterns).source})\\b`;

export const grammar: Grammar = {
  skipped: anyOf(
    /(?:--(?=\s)|#)[^\n]*/,
    /\/\*.*?(?:\*\/|$)/,
    /'[^'\\]*(?:\\.[^'\\]*)*'?/,
    /"[^"\\]*(?:\\.[^"\\]*)*"?/,
    /`[^`]*`?/,
  ),
  ends: new RegExp(`^${firstWords(...CONTROLS, ...IMPLICIT_COMMITS)}`, 'is'),
  mayCommit: new RegExp(`^(?![(\\s]*${firstWords(...NEVER_COMMITS)})`, 'i'),
};
