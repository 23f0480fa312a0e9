// What a handler uses of Node's own modules. An `import` of one reads every export, and so loads
// workers, Web Crypto and more that Semel never calls, which adds milliseconds to a cold start.

export const { AsyncLocalStorage, createHook, executionAsyncResource } =
  process.getBuiltinModule('node:async_hooks');

export const { isUtf8 } = process.getBuiltinModule('node:buffer');

export const { createHash, createHmac, hash, randomUUID, timingSafeEqual } =
  process.getBuiltinModule('node:crypto');

export const { setMaxListeners } = process.getBuiltinModule('node:events');

export const { inspect, isDeepStrictEqual, promisify, types } =
  process.getBuiltinModule('node:util');
