// npm run bench -- [SECTION...] [--only PATTERN]. It prints the tables of docs/performance.md.
import { availableParallelism, cpus } from 'node:os';
import { Argument, program } from 'commander';
import { startDynamoDbLocal } from '../infra/local/dynamodb-local.js';
import { isolateFromAws } from '../infra/local/environment.js';
import { coldStarts } from './cold-starts.js';
import { counts, sizes } from './counts.js';
import { flowRaces } from './flow-races.js';
import { frameworks } from './frameworks.js';
import { delayedRaces, races, tlsRaces } from './races.js';
import { memory, reconciler, tools } from './scale.js';
import { sqlRaces } from './sql/races.js';
import { triggerRaces } from './trigger-races.js';

const SECTIONS = {
  counts,
  races,
  delayed: delayedRaces,
  tls: tlsRaces,
  triggers: triggerRaces,
  flows: flowRaces,
  cold: coldStarts,
  sizes,
  reconciler,
  tools,
  memory,
  frameworks,
  sql: sqlRaces,
};

program
  .name('npm run bench --')
  .addArgument(new Argument('[sections...]', 'default: all').choices(Object.keys(SECTIONS)))
  .option('--only <pattern>', 'only the races whose title matches', '')
  .parse();
const only = new RegExp(program.opts().only, 'i');

console.log(`Node ${process.version}, ${availableParallelism()} cores of ${cpus()[0]?.model}`);
const dynamoDb = await startDynamoDbLocal();
isolateFromAws(dynamoDb.endpoint);
try {
  for (const [name, section] of Object.entries(SECTIONS))
    if (program.args.length === 0 || program.args.includes(name))
      await section(dynamoDb.endpoint, only);
} finally {
  await dynamoDb.stop();
}
