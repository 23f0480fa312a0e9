import type { Loan } from './loan.js';

export type SqlValue = string | number | Uint8Array | null;

/** Each placeholder in `text` appears once, in the order of `values`. */
export interface Statement {
  readonly text: string;
  readonly values: readonly SqlValue[];
  /** It runs on most calls, so a driver may have the server keep its plan. */
  readonly isFrequent?: boolean;
}

/** Somewhere to run statements: a pool, or one open transaction. */
export interface SqlSession {
  /** For a statement that returns rows. */
  rows(statement: Statement): Promise<readonly unknown[]>;
  /** For any other. Resolves to the number of rows that it changed. */
  execute(statement: Statement): Promise<number>;
}

export interface SqlCallOptions {
  /** Once it aborts, nobody waits for the answer, and the connection may be dead. */
  readonly signal?: AbortSignal | undefined;
}

/** A database library, as the store uses it. `TTx` is that library's handle of a transaction. */
export interface SqlDatabase<TTx> {
  /** Each statement commits by itself. */
  session(options: SqlCallOptions): SqlSession;
  /** Commits if `work` resolves. Otherwise it rolls back, and rejects with the same error. */
  transaction<T>(
    work: (tx: TTx, session: SqlSession) => Promise<T>,
    options: SqlCallOptions,
  ): Promise<T>;
  /** The handle as the user gets it. Every statement on it goes through `loan`. */
  lend(tx: TTx, loan: Loan): TTx;
  close(): Promise<void>;
}

export function hasMethods(value: unknown, ...names: string[]): boolean {
  return names.every((name) => typeof Object(value)[name] === 'function');
}

export function isDatabase(value: unknown): value is SqlDatabase<unknown> {
  return hasMethods(value, 'session', 'transaction', 'close');
}

export function plain(text: string): Statement {
  return { text, values: [] };
}

export async function executeAll(
  session: SqlSession,
  statements: readonly Statement[],
): Promise<void> {
  for (const statement of statements) await session.execute(statement);
}
