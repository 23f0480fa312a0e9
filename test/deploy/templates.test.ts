import { mkdir, mkdtemp, readdir, readFile, rm, symlink, writeFile } from 'node:fs/promises';
import { devNull, tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import {
  CloudFormationClient,
  CreateStackCommand,
  DescribeStacksCommand,
} from '@aws-sdk/client-cloudformation';
import { CreateBucketCommand, PutObjectCommand, S3Client } from '@aws-sdk/client-s3';
import { Template } from 'aws-cdk-lib/assertions';
import { AttributeType, StreamViewType, Table } from 'aws-cdk-lib/aws-dynamodb';
import { AccountRootPrincipal, Role } from 'aws-cdk-lib/aws-iam';
import { Stream } from 'aws-cdk-lib/aws-kinesis';
import { execa } from 'execa';
import { unzipSync } from 'fflate';
import { defineOperation } from 'semel';
import { Idempotency, IdempotentStreamConsumer, Reconciliation } from 'semel/cdk';
import { dynamoStore } from 'semel/dynamodb';
import { httpHandler } from 'semel/http';
import { httpApiEvent } from 'semel/testing';
import { afterAll, describe, expect, test } from 'vitest';
import { startFunction } from '../../infra/local/function.js';
import { newFunction, newStack } from '../lib/stacks.js';
import { pack, snapshotRepository } from '../package/pack.js';
import { cfnLint } from './cfn-lint.js';
import { deployedMappings } from './deployment.js';
import { startMoto } from './moto.js';
import { cloudFormationStreamFacts, terraformStreamFacts } from './stream-facts.js';
import { cloudFormationFacts, parseTemplate, terraformFacts } from './template-facts.js';

const guide = await readFile('docs/without-cdk.md', 'utf8');
const example = (language, nth = 1) => guide.split(`\`\`\`${language}\n`)[nth].split('```')[0];

const moto = await startMoto();
const project = await mkdtemp(join(tmpdir(), 'semel-templates-'));
const installed = join(project, 'node_modules/semel');
await mkdir(installed, { recursive: true });
await snapshotRepository(join(project, 'repository'));
const tarball = await pack(join(project, 'repository'));
await execa('tar', ['xf', tarball, '--strip-components=1', '--directory', installed]);
const zip = await readFile(join(installed, 'dist/prebuilt/reconciler.zip'));
afterAll(() => Promise.all([moto.stop(), rm(project, { recursive: true })]));

function constructFacts() {
  const stack = newStack();
  const idempotency = new Idempotency(stack, 'Semel');
  const role = (id) => new Role(stack, id, { assumedBy: new AccountRootPrincipal() });
  idempotency.grantRun(role('Handler'));
  idempotency.grantResolve(role('Operator'));
  idempotency.grantAudit(role('Audit'));
  idempotency.grantErase(role('Erase'));
  return cloudFormationFacts(Template.fromStack(stack).toJSON(), {
    handler: 'HandlerDefaultPolicy',
    reconciler: 'SemelReconcilerRoleDefaultPolicy',
    operator: 'OperatorDefaultPolicy',
    audit: 'AuditDefaultPolicy',
    erase: 'EraseDefaultPolicy',
  });
}

/** With a stream of each kind, since the templates grant what either needs. */
function streamConstructFacts() {
  const stack = newStack();
  const handler = newFunction(stack, 'Worker');
  const reconciler = newFunction(stack, 'Reconciler');
  const idempotency = new Reconciliation(stack, 'Semel', { storeName: 'orders', reconciler });
  const partitionKey = { name: 'pk', type: AttributeType.STRING };
  for (const stream of [
    new Stream(stack, 'Stream'),
    new Table(stack, 'Table', { partitionKey, stream: StreamViewType.NEW_IMAGE }),
  ])
    new IdempotentStreamConsumer(stream, 'Consumer', { idempotency, handler, stream });
  return cloudFormationStreamFacts(Template.fromStack(stack).toJSON());
}

/** What a user has before `stream.yaml`, less the stream. The outputs are its parameters. */
const WORKER = `
Resources:
  Alarms: { Type: AWS::SNS::Topic, Properties: {} }
  Role:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Statement: [{ Effect: Allow, Action: sts:AssumeRole, Principal: { Service: lambda.amazonaws.com } }]
  Worker:
    Type: AWS::Lambda::Function
    Properties:
      Role: !GetAtt Role.Arn
      Runtime: nodejs24.x
      Handler: index.handler
      Code: { ZipFile: exports.handler = async () => 0 }
Outputs:
  FunctionName: { Value: !Ref Worker }
  RoleName: { Value: !Ref Role }
  AlarmTopicArn: { Value: !Ref Alarms }
`;

/** Resolves to the stack's outputs. */
async function createStack(StackName: string, template: object, parameters = {}) {
  const client = new CloudFormationClient();
  const Parameters = Object.entries<string>(parameters).map(([ParameterKey, ParameterValue]) => ({
    ParameterKey,
    ParameterValue,
  }));
  const TemplateBody = JSON.stringify(template);
  const stack = { StackName, Parameters, TemplateBody, Capabilities: ['CAPABILITY_IAM'] };
  await client.send(new CreateStackCommand(stack));
  const { Stacks } = await client.send(new DescribeStacksCommand({ StackName }));
  return Object.fromEntries(Stacks[0].Outputs.map((each) => [each.OutputKey, each.OutputValue]));
}

/** Runs a handler twice and the zipped reconciler once, and gives the checks that `doctor` fails. */
async function use(tableName: string) {
  const store = dynamoStore({ tableName });
  let charges = 0;
  const handler = httpHandler(
    defineOperation({ name: 'pay', store, safeToRerun: false }),
    { scope: 'public' },
    () => ({ statusCode: 201, body: `charge ${++charges}` }),
  );
  for (const _ of [1, 2]) expect((await handler(httpApiEvent({ key: 'a' }))).body).toBe('charge 1');

  const modulePath = join(project, 'index.mjs');
  await writeFile(modulePath, unzipSync(zip)['index.mjs']);
  const environment = { SEMEL_TABLE: tableName };
  const fn = await startFunction({ name: 'pass', modulePath, environment, timeoutSeconds: 55 });
  await fn.invoke({}).finally(fn.stop);

  const args = ['dist/esm/cli.js', 'doctor', '--table', tableName, '--json'];
  const { stdout } = await execa('node', args, { reject: false });
  const checks = JSON.parse(stdout);
  expect(checks.length).toBeGreaterThan(3);
  return checks.filter(({ status }) => !['ok', 'skip'].includes(status)).map(({ check }) => check);
}

describe('the CloudFormation template', async () => {
  const path = join(installed, 'templates/semel.yaml');
  const yaml = await readFile(path, 'utf8');

  test('says what the construct says', () => {
    const policies = {
      handler: 'HandlerPolicy',
      reconciler: 'ReconcilerPolicy',
      operator: 'OperatorPolicy',
      audit: 'AuditPolicy',
      erase: 'ErasePolicy',
    };
    expect(cloudFormationFacts(parseTemplate(yaml), policies)).toEqual(constructFacts());
  });

  const streamPath = join(installed, 'templates/stream.yaml');

  test('for a stream says what its construct says', async () => {
    const template = parseTemplate(await readFile(streamPath, 'utf8'));
    expect(cloudFormationStreamFacts(template)).toEqual(streamConstructFacts());
  });

  test("passes cfn-lint, as does the guide's SAM example", async () => {
    const sam = join(project, 'template.yaml');
    await writeFile(sam, example('yaml'));
    for (const each of [path, streamPath, sam])
      expect(await cfnLint(each)).toEqual({ exitCode: 0, output: '' });
  });

  test('deploys a table that works', async () => {
    // As `aws cloudformation package` does.
    const s3 = new S3Client({ forcePathStyle: true });
    await s3.send(new CreateBucketCommand({ Bucket: 'code' }));
    await s3.send(new PutObjectCommand({ Bucket: 'code', Key: 'zip', Body: zip }));
    const template = parseTemplate(yaml);
    const { Properties } = template.Resources.Reconciler;
    expect(await readFile(join(dirname(path), Properties.Code))).toHaveLength(zip.length);
    Properties.Code = { S3Bucket: 'code', S3Key: 'zip' };

    // moto cannot leave a statement out, so the optional one gets its parameter.
    const queue = 'arn:aws:sqs:us-east-1:123456789012:jobs';
    const { TableName } = await createStack('semel', template, { DestinationArns: queue });
    // moto ignores a template's TTL, and nobody has subscribed to the alarms.
    expect(await use(TableName)).toEqual(['TTL', 'alarms']);
  });

  // The streams stay empty, since moto would run the function in Docker.
  test.each([
    ['kinesis', 'Arn', { Type: 'AWS::Kinesis::Stream', Properties: { ShardCount: 1 } }],
    [
      'dynamodb',
      'StreamArn',
      {
        Type: 'AWS::DynamoDB::Table',
        Properties: {
          BillingMode: 'PAY_PER_REQUEST',
          AttributeDefinitions: [{ AttributeName: 'pk', AttributeType: 'S' }],
          KeySchema: [{ AttributeName: 'pk', KeyType: 'HASH' }],
          StreamSpecification: { StreamViewType: 'NEW_IMAGE' },
        },
      },
    ],
  ])('for a stream deploys a mapping and its bucket: %s', async (kind, arn, Source) => {
    const app = parseTemplate(WORKER);
    app.Resources.Source = Source;
    app.Outputs.StreamArn = { Value: { 'Fn::GetAtt': ['Source', arn] } };
    const worker = await createStack(`${kind}-worker`, app);
    const template = parseTemplate(await readFile(streamPath, 'utf8'));
    // moto does not check a parameter's pattern.
    for (const name of ['FunctionName', 'StreamArn'])
      expect(worker[name]).toMatch(new RegExp(`^${template.Parameters[name].AllowedPattern}$`));

    const { FailureBucketName } = await createStack(`${kind}-consumer`, template, worker);
    const mappings = await deployedMappings(moto.endpoint);
    expect(mappings.filter((each) => each.EventSourceArn === worker.StreamArn)).toMatchObject([
      {
        FunctionArn: expect.stringContaining(`:function:${worker.FunctionName}`),
        StartingPosition: 'TRIM_HORIZON',
        FunctionResponseTypes: ['ReportBatchItemFailures'],
        MaximumRecordAgeInSeconds: 82_800,
        DestinationConfig: { OnFailure: { Destination: `arn:aws:s3:::${FailureBucketName}` } },
      },
    ]);
  });
});

describe('the Terraform module', () => {
  const env = { CHECKPOINT_DISABLE: '1', TF_CLI_CONFIG_FILE: devNull };
  const tofu = async (...args) => (await execa('tofu', args, { cwd: project, env })).stdout;
  const write = (more, provider = '') =>
    writeFile(
      join(project, 'main.tf'),
      provider +
        example('hcl').replace(
          /}\n$/,
          `${more}\n}\noutput "table" { value = module.semel.table_name }`,
        ),
    );
  /** conda-forge puts the AWS provider beside the program, but under Terraform's registry. */
  async function providerMirror() {
    const { stdout: program } = await execa('which', ['tofu']);
    const provider = join(program, '../../plugins/registry.terraform.io/hashicorp/aws');
    const [version] = await readdir(provider);
    const [platform] = await readdir(join(provider, version));
    const link = join(project, 'plugins/registry.opentofu.org/hashicorp/aws', version, platform);
    await mkdir(dirname(link), { recursive: true });
    await symlink(join(provider, version, platform), link);
    return join(project, 'plugins');
  }
  let mirror: Promise<string>;
  async function init() {
    mirror ??= providerMirror();
    await tofu('init', `-plugin-dir=${await mirror}`);
  }
  async function planned(name = 'semel') {
    await tofu('plan', '-refresh=false', '-out=plan');
    const plan = JSON.parse(await tofu('show', '-json', 'plan'));
    const modules = plan.planned_values.root_module.child_modules;
    return modules.find(({ address }) => address === `module.${name}`).resources;
  }

  test('deploys a table that works, and says what the construct says', async () => {
    // moto does not speak the provider's protocol for alarms, so they are only planned.
    await write('alarms = false');
    await init();
    await tofu('apply', '-auto-approve');
    expect(await use(await tofu('output', '-raw', 'table'))).toEqual([]);
    await write('');
    expect(terraformFacts(await planned())).toEqual(constructFacts());
  }, 600_000);

  test('uses your provider, schedules your own reconciler, and lets it send', async () => {
    const [arn, queue] = [
      'lambda:us-east-1:123456789012:function:own',
      'sqs:us-east-1:123456789012:jobs',
    ].map((rest) => `arn:aws:${rest}`);
    const provider = 'provider "aws" {\n default_tags { tags = { team = "orders" } }\n}\n';
    await write(
      `destination_arns = ["${queue}"]
      reconciler = { function_name = "own", arn = "${arn}", role = "arn:aws:iam::123456789012:role/a/b" }`,
      provider,
    );
    const values = Object.fromEntries((await planned()).map((each) => [each.type, each.values]));
    expect(values.aws_sqs_queue.tags_all).toEqual({ team: 'orders' });
    expect(values.aws_lambda_function).toBeUndefined();
    expect(values.aws_scheduler_schedule.target[0].arn).toBe(arn);
    expect(values.aws_iam_role_policy_attachment.role).toBe('b');
    expect(values.aws_iam_policy.policy).toContain(queue);
  });

  test('for a stream deploys a mapping, and says what its construct says', async () => {
    await write(
      'alarms = false',
      `provider "aws" {
        s3_use_path_style = true
        # Calls for a bucket's tags put the account before the host's name.
        http_proxy = "${moto.endpoint}"
        no_proxy   = "127.0.0.1"
      }
      resource "aws_kinesis_stream" "orders" {
        name        = "orders"
        shard_count = 1
      }
      resource "aws_iam_role" "worker" {
        path               = "/service/"
        assume_role_policy = jsonencode({
          Version   = "2012-10-17"
          Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { Service = "lambda.amazonaws.com" } }]
        })
      }
      resource "aws_lambda_function" "worker" {
        function_name = "worker"
        role          = aws_iam_role.worker.arn
        runtime       = "nodejs24.x"
        handler       = "index.handler"
        filename      = "node_modules/semel/dist/prebuilt/reconciler.zip"
      }
      ${example('hcl', 2)}`,
    );
    await init();
    const allButAlarms = [
      'module.semel.aws_sns_topic.alarms',
      'module.consumer.aws_lambda_event_source_mapping.this',
      'module.consumer.aws_s3_bucket_policy.failures',
    ];
    await tofu('apply', '-auto-approve', ...allButAlarms.map((each) => `-target=${each}`));
    expect(terraformStreamFacts(await planned('consumer'))).toEqual(streamConstructFacts());
  });
});
