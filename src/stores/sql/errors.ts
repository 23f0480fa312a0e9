// Errors are told apart by the codes that the server gave them: a SQLSTATE, or MySQL's own number,
// which is written here after a #.

const MAX_WRAPPERS = 4;

/** ORMs wrap the driver's error, and keep it as `cause`, or in Prisma's case under `meta`. */
function hasCode(error: unknown, pattern: RegExp, depth = 0): boolean {
  if (typeof error !== 'object' || error === null || depth > MAX_WRAPPERS) return false;
  const { code, sqlState, errno, originalCode, cause, meta } = error as Record<string, unknown>;
  const codes = [code, sqlState, originalCode, `#${errno ?? originalCode}`];
  return (
    codes.some((each) => typeof each === 'string' && pattern.test(each)) ||
    hasCode(cause ?? Object(meta).driverAdapterError, pattern, depth + 1)
  );
}

export const isDuplicateKey = (error: unknown): boolean => hasCode(error, /^#1062$/);
export const isMissingTable = (error: unknown): boolean => hasCode(error, /^(42P01|#1146)$/);
export const cannotBePrepared = (error: unknown): boolean => hasCode(error, /^#1295$/);

/** A prepared statement is missing, is there already or is stale, or a pooler has refused it. */
export const isNameRefused = (error: unknown): boolean =>
  hasCode(error, /^(26000|42P05|0A000|08P01)$/);

/** PostgreSQL's answer to any statement after one has failed. */
export const isAborted = (error: unknown): boolean => hasCode(error, /^25P02$/);

/** The answer to `checkOpen` when no transaction is open, or a later one is. */
export const hasEnded = (error: unknown): boolean => hasCode(error, /^(25P01|#1305)$/);

/** InnoDB may have undone the whole transaction: a deadlock, a stale snapshot, or a lock not got. */
export const isRolledBack = (error: unknown): boolean => hasCode(error, /^#(1213|1020|1205|1206)$/);

/** The server refused the data: a constraint, a bad value, or an exception that a trigger raised. */
export const isRefusal = (error: unknown): boolean =>
  hasCode(error, /^((22|23|P0)\w{3}|45000|#(1048|1062|1264|1406|1451|1452|1644|3819|4025))$/);

/** Any other error of the server's: a deadlock, a timeout, a shutdown or a faulty statement. */
export const isServerFault = (error: unknown): boolean =>
  hasCode(error, /^((\d[\dA-Z]|XX)[\dA-Z]{3}|#\d{4})$/) && !isRefusal(error);
