import { existsSync } from 'node:fs';
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { region } from '../../infra/local/environment.js';
import { type LocalFunction, startFunction } from '../../infra/local/function.js';
import { cdk } from './moto.js';

interface Properties {
  Code?: { S3Key: string };
  Roles?: { Ref: string }[];
  PolicyDocument?: { Statement: { Action: string | string[]; Resource: unknown }[] };
}

interface Template {
  Resources: Record<string, { Type: string; Properties?: Properties }>;
}

interface FunctionConfiguration {
  FunctionName: string;
  Handler: string;
  Timeout: number;
  Environment: { Variables: Record<string, string> };
}

export interface Deployment {
  mappings: { EventSourceArn: string; FunctionArn: string }[];
  templatePath: string;
  configurationOf(logicalIdPrefix: string): FunctionConfiguration;
  /** What the template lets a function do to a resource. moto enforces none of it. */
  actionsOf(functionPrefix: string, resourcePrefix: string): string[];
  /** Runs the synthesised bundle here, with the environment and timeout that were deployed. */
  start(logicalIdPrefix: string, overrides: Record<string, string>): Promise<LocalFunction>;
}

async function readLambdaApi<T>(endpoint: string, path: string): Promise<T> {
  // moto checks no signature, but takes the service and region from this header.
  const authorization = `AWS4-HMAC-SHA256 Credential=local/20270101/${region}/lambda/aws4_request`;
  const response = await fetch(`${endpoint}/2015-03-31/${path}`, { headers: { authorization } });
  if (!response.ok) throw new Error(`moto answered ${response.status} for ${path}.`);
  return (await response.json()) as T;
}

export async function deployedMappings(endpoint: string): Promise<Deployment['mappings']> {
  type Answer = { EventSourceMappings: Deployment['mappings'] };
  return (await readLambdaApi<Answer>(endpoint, 'event-source-mappings')).EventSourceMappings;
}

export async function deploy(endpoint: string, directory: string): Promise<Deployment> {
  await cdk('synth', '--quiet', '--output', directory);
  await cdk('bootstrap', '--app', directory);
  await cdk('deploy', '--app', directory, '--require-approval', 'never');
  return readDeployment(endpoint, directory, 'SemelOrders');
}

/** A module that exports, as `handler`, the function that the deployed `Handler` names. */
async function entryOf(asset: string, handler: string): Promise<string> {
  const [file, name] = handler.split('.');
  const bundle = existsSync(join(asset, `${file}.mjs`)) ? `${file}.mjs` : `${file}.js`;
  const entry = join(asset, 'entry.mjs');
  await writeFile(entry, `export { ${name} as handler } from './${bundle}';`);
  return entry;
}

/** `directory` is the cloud assembly from which the stack was deployed. */
export async function readDeployment(
  endpoint: string,
  directory: string,
  stackName: string,
): Promise<Deployment> {
  const templatePath = join(directory, `${stackName}.template.json`);
  const template: Template = JSON.parse(await readFile(templatePath, 'utf8'));
  const { Functions } = await readLambdaApi<{ Functions: FunctionConfiguration[] }>(
    endpoint,
    'functions',
  );

  function find(prefix: string) {
    const [logicalId, resource] =
      Object.entries(template.Resources).find(
        ([id, { Type }]) => Type === 'AWS::Lambda::Function' && id.startsWith(prefix),
      ) ?? [];
    const configuration = Functions.find((fn) => fn.FunctionName.includes(`-${logicalId}-`));
    const assetHash = resource?.Properties?.Code?.S3Key.replace(/\.zip$/, '');
    if (!configuration || !assetHash) throw new Error(`No function ${prefix} was deployed.`);
    return { configuration, asset: join(directory, `asset.${assetHash}`) };
  }

  return {
    mappings: await deployedMappings(endpoint),
    templatePath,
    actionsOf: (fn, resource) =>
      Object.values(template.Resources)
        .filter(({ Properties }) => Properties?.Roles?.[0]?.Ref.startsWith(`${fn}ServiceRole`))
        .flatMap(({ Properties }) => Properties?.PolicyDocument?.Statement ?? [])
        .filter(({ Resource }) => JSON.stringify(Resource).includes(`"Fn::GetAtt":["${resource}`))
        .flatMap(({ Action }) => Action),
    configurationOf: (prefix) => find(prefix).configuration,
    async start(prefix, overrides) {
      const { configuration, asset } = find(prefix);
      return startFunction({
        name: configuration.FunctionName,
        modulePath: await entryOf(asset, configuration.Handler),
        timeoutSeconds: configuration.Timeout,
        environment: { ...configuration.Environment.Variables, ...overrides },
      });
    },
  };
}
