import { inspect, types } from '../core/builtins.js';
import { invalidUse } from '../core/errors.js';
import { loggable, sentence } from '../core/sentence.js';
import { isPlainObject } from './returned.js';

/** `expected` completes the sentence "It must be …". */
export interface Rule {
  readonly expected: string;
  readonly accepts: (value: unknown) => boolean;
  readonly required?: true;
}

/** For a value that is checked elsewhere, by code whose messages do not quote it. */
export const anyValue: Rule = { expected: 'any value', accepts: () => true };
export const aFunction: Rule = {
  expected: 'a function',
  accepts: (value) => typeof value === 'function',
};
export const aBoolean: Rule = {
  expected: 'true or false',
  accepts: (value) => typeof value === 'boolean',
};
export const anObject: Rule = {
  expected: 'an object',
  accepts: (value) => typeof value === 'object' && value !== null,
};
export const aText: Rule = {
  expected: 'a non-empty string',
  accepts: (value) => typeof value === 'string' && value.trim() !== '',
};
export const aStore: Rule = {
  expected: 'a store, such as dynamoStore()',
  accepts: (value) =>
    typeof (value as { replace?: unknown } | null)?.replace === 'function' &&
    typeof value === 'object',
  required: true,
};

export function required(rule: Rule): Rule {
  return { ...rule, required: true };
}

export function between(min: number, max: number): Rule {
  return {
    expected: `a number from ${min} to ${max}`,
    accepts: (value) => typeof value === 'number' && value >= min && value <= max,
  };
}

export function wholeBetween(min: number, max: number): Rule {
  const { accepts } = between(min, max);
  return {
    expected: `a whole number from ${min} to ${max}`,
    accepts: (value) => Number.isInteger(value) && accepts(value),
  };
}

/** Refuses unknown options too: a misspelt safety setting must not be ignored. */
export function checkOptions(where: string, options: unknown, rules: Record<string, Rule>): void {
  if (!anObject.accepts(options))
    throw invalidUse(
      sentence`${loggable(where)}: the options are ${show(options)}. Pass an object.`,
    );
  const values = options as Record<string, unknown>;
  const unknown = Object.keys(values).find((name) => !Object.hasOwn(rules, name));
  if (unknown !== undefined) {
    // A misspelt option is worth logging. Any other name may be the user's data.
    const name = /^[a-z]+$/i.test(unknown) ? loggable(show(unknown)) : show(unknown);
    throw invalidUse(
      sentence`${loggable(where)}: there is no option ${name}. The options are ${loggable(Object.keys(rules).join(', '))}.`,
    );
  }
  for (const [name, rule] of Object.entries(rules)) {
    const value = values[name];
    if (value === undefined ? !rule.required : rule.accepts(value)) continue;
    const found = value === undefined ? loggable('missing') : show(value);
    throw invalidUse(
      sentence`${loggable(where)}: ${loggable(name)} is ${found}. It must be ${loggable(rule.expected)}.`,
    );
  }
}

/**
 * A function that declares more than the `argumentCount` it is given expects a callback. It would
 * return before its work has ended, and that would count as a success.
 */
export function checkHandler(where: string, handler: unknown, argumentCount = Infinity): void {
  if (!aFunction.accepts(handler))
    throw invalidUse(
      sentence`${loggable(where)}: the handler is ${show(handler)}. Pass a function.`,
    );
  if (Object(handler).length > argumentCount && !types.isAsyncFunction(handler))
    throw invalidUse(
      sentence`${loggable(where)}: the handler seems to expect a callback as argument ${argumentCount + 1}, and gets none. Make it an async function that returns when its work has ended.`,
    );
}

/** A URL with a login or a query, or a connection string such as `host=db password=…`. */
const mayHoldPassword = (value: unknown): boolean =>
  typeof value === 'string' && /[@=]/.test(value);

/** A value as an error message quotes it. A misplaced URL, client or its settings give no secret away. */
export function show(value: unknown): string {
  if (mayHoldPassword(value)) return 'a string (not shown, as it may hold a password)';
  if (Array.isArray(value) && value.some(mayHoldPassword)) return 'an array';
  if (anObject.accepts(value) && !Array.isArray(value)) {
    if (!isPlainObject(Object(value))) return `an instance of ${Object(value).constructor?.name}`;
    if (Object.values(Object(value)).some((member) => typeof member === 'string'))
      return `an object with ${show(Object.keys(Object(value)))}`;
  }
  return inspect(value, { depth: 0, maxStringLength: 80, breakLength: Number.POSITIVE_INFINITY });
}
