import { checkOptions, type Rule } from '../../../checks/options.js';
import { signedHidingSender } from '../../../messaging/aws/signed/sender.js';
import { STORE_RULES, type StoreOptions } from '../options.js';
import { type DynamoStore, storeOver } from '../store.js';
import { type CredentialProvider, environmentSettings } from './settings.js';
import { liteTransport } from './transport.js';

export interface DynamoStoreOptions extends StoreOptions {
  /**
   * Fetches credentials, as the SDK's providers do. They are kept until five minutes before their
   * `expiration`. Default: those in Lambda's environment variables.
   */
  readonly credentials?: CredentialProvider | undefined;
}

const aProvider: Rule = {
  expected: 'a function that returns credentials',
  accepts: (value) => typeof value === 'function',
};

/**
 * The same store and table as `semel/dynamodb`, without the AWS SDK: a smaller bundle that starts
 * sooner. It takes its Region and its credentials from Lambda's environment, and reads no profile.
 *
 * @example
 * const store = dynamoStore();
 * const pay = defineOperation({ name: 'pay', store, safeToRerun: false });
 */
export function dynamoStore(options: DynamoStoreOptions = {}): DynamoStore {
  // The message for a wrong value quotes it, and this one would be a secret.
  const credentials = options?.credentials;
  const shown = credentials && !aProvider.accepts(credentials) && { credentials: '(hidden)' };
  checkOptions('dynamoStore of semel/dynamodb/lite', shown ? { ...options, ...shown } : options, {
    ...STORE_RULES,
    credentials: aProvider,
  });
  const settingsOf = environmentSettings(credentials);
  const { sender = signedHidingSender(settingsOf) } = options;
  return storeOver(liteTransport(settingsOf), { ...options, sender });
}
