import { invalidUse, type SemelError } from '../../../core/errors.js';
import { loggable, sentence } from '../../../core/sentence.js';
import {
  type AwsCredentials,
  endpointInEnvironment,
  type Service,
  type SettingsOf,
} from '../../../messaging/aws/signed/settings.js';

export type CredentialProvider = () => AwsCredentials | Promise<AwsCredentials>;

const RENEW_EARLY_MS = 300_000;
/** Less than a store call's first try, so that the second does not wait for a fetch that hangs. */
const SHARE_FETCH_MS = 2000;
/** The domain of each partition's Regions. Others, such as `us-iso-east-1`, need an endpoint. */
const DOMAINS: readonly (readonly [RegExp, string])[] = [
  [/^(us|us-gov|eu|ap|sa|ca|me|af|il|mx)-[a-z]+-\d+$/, 'amazonaws.com'],
  [/^cn-[a-z]+-\d+$/, 'amazonaws.com.cn'],
  [/^eusc-de-[a-z]+-\d+$/, 'amazonaws.eu'],
];
const HOST_VARIANTS = ['AWS_USE_FIPS_ENDPOINT', 'AWS_USE_DUALSTACK_ENDPOINT'];

/** Reads the SDK's environment variables, and refuses those that it could only ignore. */
export function environmentSettings(provider: CredentialProvider | undefined): SettingsOf {
  const credentials = provider ? keptUntilExpiry(provider) : credentialsInEnvironment;
  return (service) => {
    const region = process.env.AWS_REGION;
    if (!region) throw unsupported('AWS_REGION is not set. Set it');
    // The SDK would prefer the profile to the keys, and might reach another account.
    if (!provider && process.env.AWS_PROFILE)
      throw unsupported('AWS_PROFILE is set, but no profile is read. Pass credentials');
    return { region, endpoint: endpointOf(service, region), credentials };
  };
}

function endpointOf(service: Service, region: string): URL {
  const variable = `AWS_ENDPOINT_URL_${service.id.toUpperCase()}`;
  const named = endpointInEnvironment(service);
  if (named) {
    if (/^https?:\/\//i.test(named) && URL.canParse(named)) return new URL(named);
    throw unsupported(`${variable} or AWS_ENDPOINT_URL is no http or https URL. Correct it`);
  }
  const variant = HOST_VARIANTS.find((name) => process.env[name] === 'true');
  if (variant) throw unsupported(`${variant} is not supported. Name the host in ${variable}`);
  const domain = DOMAINS.find(([regions]) => regions.test(region))?.[1];
  if (!domain) throw unsupported(`AWS_REGION is no known Region. Name the host in ${variable}`);
  return new URL(`https://${service.name}.${region}.${domain}`);
}

function credentialsInEnvironment(): AwsCredentials {
  const {
    AWS_ACCESS_KEY_ID: accessKeyId,
    AWS_SECRET_ACCESS_KEY: secretAccessKey,
    AWS_SESSION_TOKEN: sessionToken,
  } = process.env;
  if (accessKeyId && secretAccessKey) return { accessKeyId, secretAccessKey, sessionToken };
  throw unsupported(
    'AWS_ACCESS_KEY_ID or AWS_SECRET_ACCESS_KEY is not set, as under SnapStart or in a container. Pass credentials',
  );
}

/** Simultaneous requests share one fetch. One that fails is not kept. */
function keptUntilExpiry(provider: CredentialProvider): CredentialProvider {
  let kept: AwsCredentials | undefined;
  let fetching: Promise<AwsCredentials> | undefined;
  let sharedUntilMs = 0;
  const leftMs = (): number =>
    kept?.expiration ? new Date(kept.expiration).getTime() - Date.now() : Infinity;

  async function fetchNew(): Promise<AwsCredentials> {
    const fetched = await provider();
    if (!fetched?.accessKeyId || !fetched.secretAccessKey)
      throw unsupported('credentials returned no accessKeyId and secretAccessKey. Return both');
    kept = fetched;
    return fetched;
  }

  function keptIfValid(error: unknown): AwsCredentials {
    if (kept && leftMs() > 0) return kept;
    throw error;
  }

  return () => {
    if (kept && leftMs() > RENEW_EARLY_MS) return kept;
    if (fetching && Date.now() < sharedUntilMs) return fetching;
    sharedUntilMs = Date.now() + SHARE_FETCH_MS;
    fetching = fetchNew()
      .catch(keptIfValid)
      .finally(() => {
        fetching = undefined;
      });
    return fetching;
  };
}

function unsupported(problemAndFix: string): SemelError {
  return invalidUse(
    sentence`semel/dynamodb/lite: ${loggable(problemAndFix)}, or use semel/dynamodb.`,
  );
}
