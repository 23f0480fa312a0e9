import type { VerifiedCaller } from '../request.js';
import { authenticationOf, certificateOf } from './authentication.js';
import { callerScope } from './scopes.js';

/** Claims about a token or a sign-in. A refresh changes them, and the caller stays the same. */
const TOKEN_CLAIMS = new Set([
  // JWT and OpenID Connect
  ...['exp', 'iat', 'nbf', 'jti', 'cnf', 'auth_time', 'updated_at', 'nonce', 'sid', 'acr', 'amr'],
  ...['at_hash', 'c_hash', 's_hash'],
  // Cognito
  ...['origin_jti', 'event_id'],
  // Microsoft Entra
  ...['uti', 'aio', 'rh', 'acrs', 'ipaddr', 'in_corp', 'login_hint', 'pwd_exp', 'xms_ftd'],
  // Keycloak, Clerk and Supabase
  ...['session_state', 'fva', 'session_id', 'aal'],
]);

/** What the trigger has verified about an event's caller. Nothing is read until it is asked for. */
export class EventCaller implements VerifiedCaller {
  readonly #event: unknown;

  constructor(event: unknown) {
    this.#event = event;
  }

  scope(): string {
    return callerScope(this.#event);
  }

  /** What a JWT says about its holder beyond `iss` and `sub`, or `undefined` if it says no more. */
  claims(): unknown {
    const found = authenticationOf(this.#event);
    if (found.kind !== 'jwt') return undefined;
    const claims = Object.entries(found.claims)
      .filter(([name]) => name !== 'iss' && name !== 'sub' && !TOKEN_CLAIMS.has(name))
      .map(([name, value]) => {
        // OAuth gives no meaning to the order of its scopes.
        const unordered = (name === 'scope' || name === 'scp') && typeof value === 'string';
        return [name, unordered ? value.split(' ').sort() : value];
      });
    return claims.length > 0 ? Object.fromEntries(claims) : undefined;
  }

  user(): unknown {
    const found = authenticationOf(this.#event);
    if (found.kind === 'jwt' && found.subject) return [found.issuer, found.subject];
    return found.kind === 'cognito' ? found : undefined;
  }

  signer(): unknown {
    const found = authenticationOf(this.#event);
    return found.kind === 'iam' ? found : undefined;
  }

  certificate(): unknown {
    return certificateOf(this.#event);
  }
}
