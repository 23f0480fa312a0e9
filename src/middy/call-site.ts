/**
 * Names the function that is calling `callee`, by where it starts in its file, which tells functions
 * apart even in a minified bundle. It gives `undefined` where the engine does not say.
 */
export function callerOf(callee: (...args: never[]) => unknown): string | undefined {
  const { prepareStackTrace, stackTraceLimit } = Error;
  const holder: { stack?: unknown } = {};
  let site: NodeJS.CallSite | undefined;
  try {
    // Unlike an assignment, this does not throw where a tool has locked them.
    Reflect.set(Error, 'stackTraceLimit', 1);
    Reflect.set(Error, 'prepareStackTrace', (_: Error, sites: NodeJS.CallSite[]) => sites);
    Error.captureStackTrace(holder, callee);
    // It is text if some other formatter has stayed in place.
    if (Array.isArray(holder.stack)) [site] = holder.stack;
  } finally {
    Reflect.set(Error, 'stackTraceLimit', stackTraceLimit);
    Reflect.set(Error, 'prepareStackTrace', prepareStackTrace);
  }
  const column = site?.getEnclosingColumnNumber?.();
  return column ? `${site?.getFileName()}:${site?.getEnclosingLineNumber()}:${column}` : undefined;
}
