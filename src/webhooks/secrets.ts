import { aText } from '../checks/options.js';
import { invalidUse } from '../core/errors.js';
import { isAccident } from '../core/identity.js';
import { loggable, sentence } from '../core/sentence.js';
import { type Environment, within } from '../runtime/environment.js';

type Secrets = string | readonly string[];

/** During a rotation, give the old and the new one. A function is called on first use. */
export type Secret = Secrets | (() => Secrets | Promise<Secrets>);

/** A withdrawn secret stops working within this time. */
const KEEP_MS = 300_000;
/** Anyone can send a bad signature, so one must not cost a call to the secret store each time. */
const RELOAD_GAP_MS = 10_000;
const LOAD_LIMIT_MS = 5000;

/** Unlike other options, a secret is never shown in the error. */
function checkedSecrets(where: string, secrets: unknown): readonly string[] {
  const list: unknown[] = [secrets].flat();
  if (list.length === 0 || !list.every((secret) => aText.accepts(secret) && !isAccident(secret))) {
    throw invalidUse(
      sentence`${loggable(where)}: a secret is missing or empty. Give a string, a list of them, or a function that returns either.`,
    );
  }
  // A secret pasted into a file or a console often gains a line break.
  return (list as string[]).map((secret) => secret.trim());
}

/** The secrets of one endpoint, loaded when needed and kept for a short while. */
export class Keyring {
  readonly #load: () => Secrets | Promise<Secrets>;
  #loaded: { readonly atMs: number; readonly secrets: Promise<readonly string[]> } | undefined;

  constructor(where: string, secret: Secret) {
    if (typeof secret !== 'function') checkedSecrets(where, secret);
    this.#load = typeof secret === 'function' ? secret : () => secret;
  }

  /** Whether any secret passes. If none does, they may have been rotated, and are loaded again. */
  async some(
    env: Environment,
    passes: (secret: string) => boolean | Promise<boolean>,
  ): Promise<boolean> {
    const tried = new Set<string>();
    for (const maxAgeMs of [KEEP_MS, RELOAD_GAP_MS]) {
      for (const secret of await this.#secrets(env, maxAgeMs)) {
        if (!tried.has(secret) && (await passes(secret)) === true) return true;
        tried.add(secret);
      }
    }
    return false;
  }

  #secrets(env: Environment, maxAgeMs: number): Promise<readonly string[]> {
    const earlier = this.#loaded;
    if (earlier && env.now() - earlier.atMs < maxAgeMs) return earlier.secrets;
    const secrets = within(env, LOAD_LIMIT_MS, () => this.#load()).then((loaded) =>
      checkedSecrets('The secret function', loaded),
    );
    this.#loaded = { atMs: env.now(), secrets };
    secrets.catch(() => {
      this.#loaded = earlier;
    });
    return secrets;
  }
}
