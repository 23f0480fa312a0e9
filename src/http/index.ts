// Some types are here only so that a project that emits declarations can name what it exports.

export type { Middleware } from '../middy/types.js';
export { type HonoContext, idempotentHono } from './hono/middleware.js';
export { withLambdaEvent } from './lambda/adapters.js';
export type { HttpEvent, HttpResult, LatticeEvent, LatticeEventV1 } from './lambda/events.js';
export { type AttemptContext, httpHandler } from './lambda/handler.js';
export { idempotentHttp } from './lambda/middleware.js';
export {
  authorizerFields,
  authorizerPrincipal,
  authorizerUser,
  iamRole,
  iamSession,
} from './lambda/scope-helpers.js';
export { callerScope, clientCertificate } from './lambda/scopes.js';
export type { HttpOptions } from './options.js';
