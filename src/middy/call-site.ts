/**
 * Names the function that is calling `callee`, by where it starts in its file, which tells functions
 * apart even in a minified bundle. It gives `undefined` where the engine does not say.
 */
export function callerOf(callee: (...args: never[]) => unknown): string | undefined {
  const { prepareStackTrace, stackTraceLimit } = Error;
  const holder: { stack?: unknown } = {};
  let site: NodeJS.CallSite | undefined;
  try {
    Error.stackTraceLimit = 1;
    Error.prepareStackTrace = (_, sites) => sites;
    Error.captureStackTrace(holder, callee);
    // It is text if some other formatter has stayed in place.
    if (Array.isArray(holder.stack)) [site] = holder.stack;
  } finally {
    Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  }
  const column = site?.getEnclosingColumnNumber?.();
  return column ? `${site?.getFileName()}:${site?.getEnclosingLineNumber()}:${column}` : undefined;
}
