import { checkHandler, checkOptions, required } from '../checks/options.js';
import { invalidUse } from '../core/errors.js';
import { type Definition, definitionOf, type RequestReader } from '../operation/run-attempt.js';
import type {
  Attempt,
  InvocationContext,
  NoInfer,
  Operation,
  Stored,
  SubjectOption,
} from '../operation/types.js';
import { extend } from '../runtime/context.js';
import { runOnce } from './call.js';
import { eventContent, originOf } from './keys.js';
import { experimentalOwner, type OwnerOf, standardOwner } from './method-owner.js';
import { type CallOptions, EVENT_RULES, type Key } from './options.js';

/** Gets the method's arguments, and its `this`. Annotate the ones that it uses. */
type FromArguments<T> = (this: never, ...args: never[]) => T | Promise<T>;

interface ArgumentOptions {
  /** Whose key this is. There is no default, since each instance may serve another tenant. */
  readonly scope: string | FromArguments<string | undefined>;
  readonly key: FromArguments<Key>;
  /** What must match for a duplicate. Default: every argument but Lambda's context. */
  readonly fingerprint?: FromArguments<unknown>;
}

export type IdempotentOptions<TResult = unknown, TSubject = unknown> = ArgumentOptions &
  CallOptions<TResult> &
  SubjectOption<TSubject, FromArguments<TSubject>>;

type Method<TResult = unknown> = (...args: never[]) => Promise<TResult>;

interface IdempotentDecorator<TResult> {
  <T extends Method<TResult>>(method: T, context: { readonly kind: 'method' }): T;
  /** With `experimentalDecorators`. */
  <T extends Method<TResult>>(
    target: object,
    name: string | symbol,
    descriptor: TypedPropertyDescriptor<T>,
  ): TypedPropertyDescriptor<T>;
}

const MISMATCH_HINT =
  'Or it was used by another class or method: give each its own operation, and keep their names when you minify.';

const RULES = {
  ...EVENT_RULES,
  scope: required(EVENT_RULES.scope),
  key: required(EVENT_RULES.key),
};

/**
 * Makes an async method run once for each key, under either of TypeScript's decorator modes. If the
 * method is given Lambda's context, that has the `attempt`.
 *
 * @example
 * class Payouts {
 *   \@idempotent(sendPayout, { scope: 'shop', key: (payout: Payout) => payout.id })
 *   async handler(payout: Payout, context: Context) {
 *     return bank.pay(payout);
 *   }
 * }
 */
export function idempotent<TResult, TSubject, TSteps, TStore>(
  operation: Operation<TResult, TSubject, TSteps, TStore>,
  options: IdempotentOptions<NoInfer<Stored<TResult>>, NoInfer<TSubject>>,
): IdempotentDecorator<TResult | Stored<TResult>> {
  const definition = definitionOf(operation, '@idempotent');
  checkOptions('@idempotent', options, RULES);
  const guard = (method: Method, name: unknown, ownerOf: OwnerOf): Method =>
    guarded(definition, options as IdempotentOptions, method, String(name), ownerOf);
  return ((target: object, about: PropertyKey | object, descriptor?: PropertyDescriptor) => {
    if (typeof about !== 'object') {
      const value = guard(asMethod(descriptor?.value), about, experimentalOwner(target, about));
      return { ...descriptor, value };
    }
    const context = Object(about);
    const method = asMethod(context.kind === 'method' ? target : undefined);
    return guard(method, context.name, standardOwner(context));
  }) as IdempotentDecorator<unknown>;
}

function asMethod(member: unknown): Method {
  if (typeof member === 'function') return member as Method;
  throw invalidUse(
    '@idempotent goes on a method. For a field that holds a function, use eventHandler or operation.run.',
  );
}

function guarded(
  definition: Definition,
  options: IdempotentOptions,
  method: Method,
  name: string,
  ownerOf: OwnerOf,
): Method {
  const workByInstance = new WeakMap<object, Method>();
  /** Two instances, such as an email and an SMS sender, are two handlers. */
  function workOf(instance: unknown): Method {
    const key = Object(instance ?? method);
    const work = workByInstance.get(key) ?? method.bind(instance);
    workByInstance.set(key, work);
    return work;
  }

  async function wrapper(this: unknown, ...args: unknown[]): Promise<unknown> {
    const context = args.find(isContext);
    const isLambdasCall = args.length <= 3 && isContext(args[1]) && isFromHost(args[2]);
    if (isLambdasCall) checkHandler('@idempotent', method, 2);
    else if (typeof args.at(-1) === 'function')
      checkHandler('@idempotent', method, args.length - 1);
    const data = isLambdasCall ? args.slice(0, 1) : args.filter((arg) => !isContext(arg));
    const withAttempt = (attempt: Attempt): unknown[] =>
      args.map((arg) => (context && arg === context ? extend(context, { attempt }) : arg));
    // Without it, `refund` would get the result of `charge`, and `Sms.send` that of `Email.send`.
    const target = { className: ownerOf(this), methodName: name };
    return runOnce(definition, options, {
      event: args[0],
      reader: readerOf(options, target, data, (selector) => Reflect.apply(selector, this, args)),
      context,
      middy: isLambdasCall ? args[2] : undefined,
      origin: (isLambdasCall && originOf(args[0])) || { kind: 'call', source: `method ${name}` },
      handler: workOf(this),
      mismatchHint: MISMATCH_HINT,
      work: (attempt) => Reflect.apply(method, this, withAttempt(attempt)),
    });
  }
  // NestJS notes a method's route and guards on its function, and also looks for them in a prototype.
  Object.setPrototypeOf(wrapper, method);
  return Object.defineProperty(wrapper, 'name', { value: method.name });
}

function readerOf(
  { scope, key, fingerprint, subject }: IdempotentOptions,
  target: object,
  data: readonly unknown[],
  ask: (selector: FromArguments<unknown>) => unknown,
): RequestReader<unknown> {
  const given = data.slice(0, data.findLastIndex((arg) => arg !== undefined) + 1);
  return {
    scope: typeof scope === 'string' ? scope : () => ask(scope),
    key: () => ask(key),
    fingerprint: fingerprint && (() => ask(fingerprint)),
    subject: subject && (() => ask(subject)),
    target: () => target,
    content: () => ({
      ...(given.length > 1 ? { payload: given } : eventContent(given[0])),
      target,
    }),
  };
}

/** A durable context counts, so that it is refused by name. */
function isContext(arg: unknown): arg is InvocationContext {
  const { getRemainingTimeInMillis, lambdaContext } = Object(arg);
  return (
    typeof getRemainingTimeInMillis === 'function' || (!!lambdaContext && isContext(lambdaContext))
  );
}

/** What comes after the context when Lambda or Middy calls: nothing, a callback or `{ signal }`. */
function isFromHost(third: unknown): boolean {
  if (third === undefined || typeof third === 'function') return true;
  return Object.keys(Object(third)).join() === 'signal';
}
