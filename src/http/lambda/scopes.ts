// Operation ids are made from these scopes, so a change to their text would free every stored key.

import { invalidUse } from '../../core/errors.js';
import { loggable, sentence } from '../../core/sentence.js';
import { declareScope } from '../scope.js';
import { authenticationOf, certificateOf } from './authentication.js';

/** A user or an account's root. Anyone who may assume a role can be behind that role. */
const IAM_USER = /^arn:[^:]+:iam::[^:]*:(?:user\/|root$)/;

const OWN_FUNCTION = 'scope: (event) => theVerifiedUserId';

declareScope(callerScope, { namesOneCaller: true, comparesClaims: true });
declareScope(clientCertificate, { namesOneCaller: true });

/**
 * The scope of `'caller'`: an identity that AWS guarantees to be one caller's.
 *
 * @example
 * httpHandler(operation, { scope: (event) => `${tenantOf(event)} ${callerScope(event)}` }, handler)
 */
export function callerScope(event: unknown): string {
  const found = authenticationOf(event);
  switch (found.kind) {
    case 'jwt':
      // `sub` is unique only for its issuer.
      if (found.subject) return scope('jwt', found.issuer, found.subject);
      throw notOneCaller(
        `the token has no sub claim. Return the claim that names its holder: ${OWN_FUNCTION}`,
      );
    case 'cognito':
      return scope('cognito', found.identityId);
    case 'iam':
      if (IAM_USER.test(found.principal) && !found.session) return scope('iam', found.principal);
      throw notOneCaller(
        'the request was signed with an IAM role or session, which may stand for one caller or many. ' +
          `If it forwards requests for many users, as CloudFront or a proxy does, write ${OWN_FUNCTION}. ` +
          'If each role is one service, write scope: iamRole. ' +
          'If each session has the lasting name of one person, write scope: iamSession. ' +
          'Import the helper from semel/http',
      );
    case 'authorizer':
      throw notOneCaller(
        'only you know which field of your Lambda authorizer names the user. ' +
          'If its principalId differs for each user, write scope: authorizerPrincipal. ' +
          'If its context has sub, userId or user_id instead, write scope: authorizerUser. ' +
          "For other fields, write scope: authorizerFields({ tenant: 'orgId', user: 'email' }). " +
          'Import the helper from semel/http',
      );
    case 'none':
      if (certificateOf(event)) return clientCertificate(event);
      // Never suggest a shared scope here: the handler may check credentials of its own.
      throw notOneCaller(
        'AWS has not authenticated the request. Put an authorizer on the route, ' +
          `or verify the caller first and write ${OWN_FUNCTION}`,
      );
  }
}

/**
 * A scope for mutual TLS beside an authorizer, where each certificate is one caller's.
 *
 * @example
 * httpHandler(operation, { scope: clientCertificate }, handler)
 */
export function clientCertificate(event: unknown): string {
  const certificate = certificateOf(event);
  if (!certificate) throw unfit('clientCertificate', 'the request has no client certificate');
  return scope('mtls', certificate.issuer, certificate.subject);
}

/** Spaces separate the ids, so those inside an id are escaped. */
export function scope(...ids: (string | undefined)[]): string {
  return ids
    .map((id) => id?.replace(/[% ]|^-$/g, (c) => `%${c.charCodeAt(0).toString(16)}`) ?? '-')
    .join(' ');
}

function notOneCaller(reason: string): Error {
  return invalidUse(sentence`The scope cannot tell who the caller is: ${loggable(reason)}.`);
}

export function unfit(helper: string, reason: string): Error {
  return invalidUse(
    sentence`scope is ${loggable(helper)}, but ${loggable(reason)}. Change the route, or its scope.`,
  );
}
