// Each library's handle of a transaction, in a form that works only for the length of a loan.
import { invalidUse } from '../../core/errors.js';
import type { Loan } from './loan.js';

type Method = (...args: unknown[]) => unknown;

const SENDS = /^(query|execute|prepare|beginTransaction|commit|rollback|changeUser|reset)$/;
/** What these methods of mysql2 do to a transaction. */
const STATEMENT_OF: Readonly<Record<string, string>> = {
  beginTransaction: 'BEGIN',
  commit: 'COMMIT',
  rollback: 'ROLLBACK',
  changeUser: 'ROLLBACK',
  reset: 'ROLLBACK',
};
const DERIVES_EXECUTOR = ['withPlugin', 'withPlugins', 'withPluginAtFront', 'withoutPlugins'];
const GIVES_BACK = /^(release|end|destroy)$/;

/** The SQL of a query, which is a string or an object that holds one. */
function sqlOf(query: unknown): string | undefined {
  const { sql, text } = Object(query);
  return [query, sql, text].find((each) => typeof each === 'string');
}

/** A connection of pg or mysql2, or a statement that mysql2 has prepared on one. */
export function lendConnection<T>(connection: T, loan: Loan): T {
  return new Proxy(connection as T & object, {
    get(target, key) {
      const member: unknown = Reflect.get(target, key);
      const name = String(key);
      // mysql2's connection for callbacks and streams.
      if (name === 'connection') loan.check();
      if (typeof member !== 'function') return member;
      if (GIVES_BACK.test(name) || key === Symbol.asyncDispose) return refuseGivingBack;
      if (!SENDS.test(name)) return member;
      return (...args: unknown[]) => {
        const send = (): unknown => {
          const sent = member.apply(target, args);
          return name === 'prepare'
            ? sent.then((each: object) => lendConnection(each, loan))
            : sent;
        };
        const started = loan.run(send, STATEMENT_OF[name] ?? sqlOf(args[0]));
        // pg also takes a callback, which would wait for ever for a statement that was refused.
        const callback = args.at(-1);
        return typeof callback === 'function' && started instanceof Promise
          ? started.catch(callback as Method)
          : started;
      };
    },
  });
}

function refuseGivingBack(): never {
  throw invalidUse('attempt.transaction: do not release or close tx. Semel does that.');
}

interface KyselyTransaction {
  withPlugin(plugin: object): KyselyTransaction;
  getExecutor(): object;
}

export function lendKysely<T>(tx: T, loan: Loan): T {
  // The plugin passes to handles that are made from this one, as by `withSchema`.
  const lent = (tx as KyselyTransaction).withPlugin({
    transformQuery({ node }: { node: unknown }) {
      loan.check();
      return node;
    },
    transformResult: async ({ result }: { result: unknown }) => result,
  });
  lendExecutor(lent.getExecutor(), loan);
  return lent as T;
}

/** Each handle that is made from another gets an executor of its own. */
function lendExecutor(given: unknown, loan: Loan): unknown {
  const executor = Object(given);
  const execute: Method = executor.executeQuery.bind(executor);
  executor.executeQuery = (...args: unknown[]) => loan.run(() => execute(...args), sqlOf(args[0]));
  for (const name of DERIVES_EXECUTOR) {
    const derive: Method = executor[name].bind(executor);
    executor[name] = (...args: unknown[]) => lendExecutor(derive(...args), loan);
  }
  return executor;
}

/** Every builder sends through the session that it was made with. Drizzle's COMMIT keeps the original. */
export function lendDrizzle<T>(tx: T, loan: Loan): T {
  const original = Object(tx);
  const session = withMembers(original.session, {
    client: lendConnection(original.session.client, loan),
  });
  const tables = Object.entries<object>(original.query ?? {});
  const query = Object.fromEntries(
    tables.map(([name, builder]) => [name, withMembers(builder, { session })]),
  );
  return withMembers(original, { session, query, _: { ...original._, session } }) as T;
}

function withMembers(original: object, members: object): object {
  return Object.assign(Object.create(original), members);
}

/** The client, its models, and their queries, which Prisma sends only when they are awaited. */
export function lendPrisma<T>(part: T, loan: Loan, isClient = true): T {
  return new Proxy(part as T & object, {
    get(target, key) {
      const member: unknown = Reflect.get(target, key);
      if (typeof key !== 'string' || /^(_|constructor$)/.test(key)) return member;
      if (typeof member !== 'function')
        return isClient && Object(member).findMany ? lendPrisma(member, loan, false) : member;
      if (/^(then|catch|finally)$/.test(key)) {
        // Only the query counts as running, and not what the user has chained to it.
        const send = () => loan.run(() => Object(target).then((value: unknown) => value));
        return (...args: unknown[]) => Object(send())[key](...args);
      }
      return (...args: unknown[]) => {
        const [work, ...rest] = args;
        if (key === '$transaction' && typeof work === 'function')
          return loan.run(() =>
            member.call(target, (inner: unknown) => work(lendPrisma(inner, loan)), ...rest),
          );
        if (/^\$(query|execute)Raw/.test(key))
          loan.guard.screen(Array.isArray(work) ? work.join('?') : (sqlOf(work) ?? ''));
        const made = member.apply(target, args);
        return made?.[Symbol.toStringTag] === 'PrismaPromise'
          ? lendPrisma(made, loan, false)
          : made;
      };
    },
  });
}
