// The scopes for callers that `'caller'` refuses. Operation ids are made from them, so a change to
// their text would free every stored key.

import { aText, checkOptions } from '../../checks/options.js';
import { invalidUse } from '../../core/errors.js';
import { loggable, sentence } from '../../core/sentence.js';
import { declareScope } from '../scope.js';
import { authenticationOf, idIn } from './authentication.js';
import { callerScope, scope, unfit } from './scopes.js';

/** The fields that `authorizerPrincipal` and `authorizerUser` read. The first one present counts. */
const TENANT = ['tenantId', 'tenant_id', 'iss'];
const USER = ['sub', 'userId', 'user_id'];

declareScope(iamRole, { comparesClaims: true });
declareScope(iamSession, { namesOneCaller: true, comparesClaims: true });
declareScope(authorizerPrincipal, { namesOneCaller: true });
declareScope(authorizerUser, { namesOneCaller: true });

/**
 * A scope for IAM callers, where each role is one service, whatever its sessions are called.
 *
 * @example
 * httpHandler(operation, { scope: iamRole }, handler)
 */
export function iamRole(event: unknown): string {
  return iamScope(event, (role) => role);
}

/**
 * A scope for IAM callers, where each session keeps the name of one person or function.
 *
 * @example
 * httpHandler(operation, { scope: iamSession }, handler)
 */
export function iamSession(event: unknown): string {
  return iamScope(event, (role, session) => `${role}/${session}`);
}

function iamScope(event: unknown, name: (role: string, session: string) => string): string {
  const found = authenticationOf(event);
  if (found.kind !== 'iam') return callerScope(event);
  return scope('iam', found.session ? name(found.principal, found.session) : found.principal);
}

/**
 * A scope for a Lambda authorizer whose `principalId` differs for each user.
 *
 * @example
 * httpHandler(operation, { scope: authorizerPrincipal }, handler)
 */
export function authorizerPrincipal(event: unknown): string {
  const context = authorizerContext('authorizerPrincipal', event);
  const principal = requiredId('authorizerPrincipal', context, 'principalId');
  return scope('authorizer', idIn(context, ...TENANT), principal, idIn(context, ...USER));
}

/**
 * A scope for a Lambda authorizer that names the user in `sub`, `userId` or `user_id`.
 *
 * @example
 * httpHandler(operation, { scope: authorizerUser }, handler)
 */
export function authorizerUser(event: unknown): string {
  const context = authorizerContext('authorizerUser', event);
  const user = requiredId('authorizerUser', context, ...USER);
  return scope('authorizer', idIn(context, ...TENANT), undefined, user);
}

/** The names of fields in a Lambda authorizer's context. Each must be present in every request. */
export interface AuthorizerFields {
  readonly tenant?: string;
  readonly principal?: string;
  readonly user?: string;
}

/**
 * Makes a scope from the fields of a Lambda authorizer's context that you name.
 *
 * @example
 * httpHandler(operation, { scope: authorizerFields({ tenant: 'orgId', user: 'email' }) }, handler)
 */
export function authorizerFields(fields: AuthorizerFields): (event: unknown) => string {
  checkOptions('authorizerFields', fields, { tenant: aText, principal: aText, user: aText });
  const names = [fields.tenant, fields.principal, fields.user];
  if (!names.some(Boolean))
    throw invalidUse("authorizerFields: name a field, as in authorizerFields({ user: 'email' }).");
  const helper = (event: unknown): string => {
    const context = authorizerContext('authorizerFields', event);
    const ids = names.map((name) => name && requiredId('authorizerFields', context, name));
    return scope('authorizer', ...ids);
  };
  if (fields.principal || fields.user) declareScope(helper, { namesOneCaller: true });
  return helper;
}

function authorizerContext(helper: string, event: unknown): unknown {
  const found = authenticationOf(event);
  if (found.kind !== 'authorizer') throw unfit(helper, 'the route has no Lambda authorizer');
  return found.context;
}

function requiredId(helper: string, context: unknown, ...names: string[]): string {
  const id = idIn(context, ...names);
  if (id) return id;
  throw invalidUse(
    sentence`scope is ${loggable(helper)}, but the authorizer gave no ${loggable(names.join(' or '))}. Return it in the authorizer's context.`,
  );
}
