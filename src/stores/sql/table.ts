import type { Rule } from '../../checks/options.js';
import { invalidUse } from '../../core/errors.js';

export interface SqlTableOptions {
  /** Default: `semel_records`. */
  readonly tableName?: string | undefined;
  /** The schema, or in MySQL the database. It must exist. Default: the connection's. */
  readonly schemaName?: string | undefined;
}

export interface TableNames {
  /** For logs and metrics. */
  readonly name: string;
  /** These three are quoted. */
  readonly table: string;
  readonly dueIndex: string;
  readonly expiryIndex: string;
}

function aName(maxLength: number): Rule {
  return {
    expected: `up to ${maxLength} letters, digits, underscores and hyphens`,
    accepts: (value) =>
      typeof value === 'string' && /^[\w-]+$/.test(value) && value.length <= maxLength,
  };
}

/** PostgreSQL silently cuts names at 63 bytes, and the indexes add to the table's. */
export const TABLE_RULES = { tableName: aName(56), schemaName: aName(63) };

/** For a schema whose name came from the server, and so has passed no rule. */
export function withSchema(names: TableNames, schema: string, quoteMark: string): TableNames {
  if (/\?|\$\d/.test(schema)) {
    throw invalidUse(
      "attempt.transaction: the name of the table's schema has a ? or a $ with a digit, which reads as a placeholder. Keep the table in another schema, and pass that as schemaName.",
    );
  }
  const escaped = schema.replaceAll(quoteMark, quoteMark.repeat(2));
  return { ...names, table: `${quoteMark}${escaped}${quoteMark}.${names.table}` };
}

/** The options must have passed `TABLE_RULES`. */
export function tableNames(
  { tableName = 'semel_records', schemaName }: SqlTableOptions,
  quoteMark: string,
): TableNames {
  const quoted = (name: string): string => `${quoteMark}${name}${quoteMark}`;
  const path = schemaName ? [schemaName, tableName] : [tableName];
  return {
    name: path.join('.'),
    table: path.map(quoted).join('.'),
    dueIndex: quoted(`${tableName}_due`),
    expiryIndex: quoted(`${tableName}_expiry`),
  };
}
