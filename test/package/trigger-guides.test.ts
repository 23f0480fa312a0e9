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
  await project.install(semelFrom('tarball'), current('@types/node'), 'typescript@5.9.3');
});

test.each([
  { module: 'node16', experimentalDecorators: false },
  { module: 'commonjs', experimentalDecorators: true, emitDecoratorMetadata: true },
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
});
