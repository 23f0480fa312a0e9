// The guides' own code, compiled against the packed package and run on DynamoDB Local.
import { readFileSync } from 'node:fs';
import { beforeAll, expect, test } from 'vitest';
import { blocksOf } from '../../scripts/doc-blocks.js';
import { fromRoot } from '../../scripts/root.js';
import { createTable } from '../support/services.js';
import { current, Project, semelFrom } from './project.js';
import { compile } from './typescript.js';

const project = Project.of('guides');
const blocks = ['docs/events.md', 'docs/streams.md'].flatMap((page) =>
  blocksOf(page, readFileSync(fromRoot(page), 'utf8')),
);

beforeAll(async () => {
  for (const { fileName, code } of blocks) project.write(fileName, code);
  const tools = JSON.parse(readFileSync(fromRoot('test/runtime/tools/package.json'))).dependencies;
  await project.install(
    semelFrom('tarball'),
    ...['@types/node', 'aws-cdk-lib', 'constructs'].map(current),
    ...['@aws/durable-execution-sdk-js', '@aws/durable-execution-sdk-js-testing'].map(
      (name) => `${name}@${tools[name]}`,
    ),
    // The last version of Middy that runs on Node 20.
    current('middy6').replace('middy6', '@middy/core'),
    'typescript@5.9.3',
  );
});

test.each([
  { module: 'nodenext', experimentalDecorators: false },
  {
    module: 'commonjs',
    experimentalDecorators: true,
    emitDecoratorMetadata: true,
    esModuleInterop: true,
  },
])('each example has one effect for two deliveries, with %j', async (options) => {
  const files = blocks.map(({ fileName }) => fileName);
  const folder = await compile(project, 'typescript', files, options);
  const sent = await project.node(['deliver.mjs', folder], { SEMEL_TABLE: await createTable() });
  expect(sent).toEqual([
    'record',
    { pk: { S: 'item' } },
    'event',
    'first',
    { id: 'method' },
    { id: 'durable' },
    'again',
  ]);
  expect(await project.node(['synth.mjs', folder])).toMatchObject({
    mappings: [{ FunctionResponseTypes: ['ReportBatchItemFailures'] }],
    alarmMetrics: expect.arrayContaining(['IteratorAge']),
  });
});
