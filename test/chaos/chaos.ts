// npm run chaos -- [--operations N] [--seed SEED] [--only semel|powertools] [--store postgres|mariadb]
import { constants } from 'node:os';
import { InvalidArgumentError, Option, program } from 'commander';
import { bundleAll } from './bundle.js';
import { planOf } from './plan.js';
import { describeLibrary, describeRun, tableOf, type Variants } from './report.js';
import { runReviewTrial } from './review/trial.js';
import { describeReview, reviewFailuresOf } from './review/verdict.js';
import { runSqlTrial, SQL_SERVERS } from './sql/trial.js';
import { type Library, limitSeconds, type Outcome, runTrial } from './trial.js';
import { failuresOf } from './verdict.js';

const LIBRARIES: Library[] = ['semel', 'powertools'];
/** The emulators, the ledger and the proxies keep everything in memory. */
const MAX_OPERATIONS = 100_000;
/** For starting and stopping the emulators. */
const GRACE_SECONDS = 120;

const wholeUpTo = (max: number) => (text: string) => {
  const value = Number(text.replace(/[_,]/g, ''));
  if (Number.isInteger(value) && value > 0 && value <= max) return value;
  throw new InvalidArgumentError(`It must be a whole number from 1 to ${max}.`);
};

const options = program
  .name('npm run chaos --')
  .option('--operations <n>', 'orders, each sent three times', wholeUpTo(MAX_OPERATIONS), 10_000)
  .option('--seed <seed>', 'fixes the messages and faults, not the timing', wholeUpTo(2 ** 31), 1)
  .addOption(new Option('--only <library>', 'run one library').choices(LIBRARIES))
  .addOption(
    new Option('--store <server>', 'run Semel alone, on SQL').choices(Object.keys(SQL_SERVERS)),
  )
  .option('--safe-to-rerun', 'tell Semel, wrongly, that a charge may be repeated', false)
  .option('--lookup-first', 'have the Powertools handler ask the provider before it charges', false)
  .addOption(
    new Option('--steps', 'charge and ship in steps, with resume, confirm and reviews')
      .default(false)
      .implies({ only: 'semel' }),
  )
  .option('--lite', 'use semel/dynamodb/lite', false)
  .parse()
  .opts<
    Variants & {
      operations: number;
      seed: number;
      lite: boolean;
      only?: Library;
      store?: keyof typeof SQL_SERVERS;
    }
  >();

// Exiting sends SIGKILL to every child, paused or not, and removes the bundles.
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
  process.on(signal, () => process.exit(128 + constants.signals[signal]));
}

// The provider's callbacks call `confirm` from this process.
process.env.SEMEL_LOG ??= 'off';

const plan = planOf(options.operations, options.seed);
if (options.store) process.exit((await runSqlTrial(options.store, plan)) ? 0 : 1);

const libraries = options.only ? [options.only] : LIBRARIES;
const boundSeconds =
  (libraries.length + Number(options.steps)) * (limitSeconds(plan) + GRACE_SECONDS);
setTimeout(() => {
  console.error(`FAILED: the run was stuck, and was ended after ${boundSeconds} s.`);
  process.exit(1);
}, boundSeconds * 1000).unref();

console.log(describeRun(plan, options.seed));
const bundlePath = await bundleAll(options.lite);
const environment = {
  SAFE_TO_RERUN: String(options.safeToRerun),
  STEPS: String(options.steps),
  LOOKUP_FIRST: String(options.lookupFirst),
};
const outcomes = new Map<Library, Outcome>();
for (const library of libraries) {
  console.log(`\n${describeLibrary(library, options)}`);
  outcomes.set(library, await runTrial(library, plan, bundlePath, environment));
}

console.log(`\n${tableOf(outcomes)}\n`);
const failures = [...outcomes].flatMap(([library, outcome]) => failuresOf(library, outcome));
if (options.steps) {
  const review = await runReviewTrial(options.seed, bundlePath);
  console.log(`${describeReview(review)}\n`);
  failures.push(...reviewFailuresOf(review));
}
for (const failure of failures) console.log(`FAILED: ${failure}.`);
if (failures.length === 0 && outcomes.has('semel')) {
  console.log(`Passed: with Semel, the ledger has each of the ${plan.orders.length} orders once.`);
}
process.exitCode = failures.length === 0 ? 0 : 1;
