// npm run simulate -- [--runs N] [--from SEED] [--only TRAIT...] | --seed SEED | --interleavings
import { availableParallelism } from 'node:os';
import { InvalidArgumentError, program } from 'commander';
import pMap from 'p-map';
import type * as Batch from './batch.js';
import { bundle, inThread } from './bundle.js';

const CHUNK = 25_000;
/** For each chunk as it ends, and for each kind of violation at the end. */
const SEEDS_SHOWN = 200;
/** Enough for every trait to occur. */
const SEEDS_WITH_ALL_TRAITS = 5000;

function whole(text: string): number {
  const value = Number(text.replace(/[_,]/g, ''));
  if (Number.isInteger(value) && value > 0 && value < 2 ** 31) return value;
  throw new InvalidArgumentError('It must be a whole number from 1 to 2147483647.');
}

const options = program
  .name('npm run simulate --')
  .option('--runs <n>', 'how many seeds to go through', whole, 20_000)
  .option('--from <seed>', 'the first seed', whole, 1)
  .option('--only <trait...>', 'skip the seeds whose scenario lacks one, such as "decided later"')
  .option('--seed <seed>', 'print what happens in one history', whole)
  .option('--interleavings', 'try every order of two workers and a reconciler')
  .parse()
  .opts<{ runs: number; from: number; only?: string[]; seed?: number; interleavings?: true }>();

const url = await bundle();
const batch: typeof Batch = await import(url.href);
const concurrency = availableParallelism();
const sum = (values: readonly number[]): number => values.reduce((a, b) => a + b, 0);

async function show(seed: number): Promise<boolean> {
  const trace: string[] = [];
  const { scenario, violations } = await batch.play(seed, trace);
  const { releases, ...wiring } = scenario;
  for (const part of [wiring, ...releases]) console.log(JSON.stringify(part));
  console.log(`${trace.join('\n')}\nSeed ${seed}: ${violations.join('; ') || 'no violations'}`);
  return violations.length === 0;
}

async function interleave(): Promise<boolean> {
  for (const name of Object.keys(batch.ENUMERATED) as (keyof typeof batch.ENUMERATED)[]) {
    const shares = await Promise.all(
      Array.from({ length: concurrency }, (_, share) =>
        inThread(url, 'enumerate', name, share, concurrency),
      ),
    );
    const failure = shares.find((share) => share.failure)?.failure;
    const orders = sum(shares.map((share) => share.orders));
    const repeats = sum(shares.map((share) => share.repeats));
    console.log(
      `${name}: ${failure ? `\n${failure}` : `${orders} orders, ${repeats} effects repeated by a paused worker, 0 violations`}`,
    );
    if (failure) return false;
  }
  return true;
}

/** A mistyped trait would skip every seed. */
function checkTraits(traits: readonly string[]): void {
  const seeds = Array.from({ length: SEEDS_WITH_ALL_TRAITS }, (_, index) => index + 1);
  const known = [...new Set(seeds.flatMap(batch.traitsOfSeed))].sort();
  const unknown = traits.find((trait) => !known.includes(trait));
  if (unknown !== undefined)
    program.error(`error: ${JSON.stringify(unknown)} is none of these:\n  ${known.join('\n  ')}`);
}

async function run({ runs, from, only }: typeof options): Promise<boolean> {
  if (only) checkTraits(only);
  const size = Math.min(CHUNK, Math.ceil(runs / concurrency));
  const totals = batch.noTotals();
  let seedsDone = 0;
  async function play(offset: number): Promise<void> {
    const count = Math.min(size, runs - offset);
    const part = await inThread(url, 'playAll', from + offset, count, only);
    seedsDone += count;
    totals.histories += part.histories;
    batch.add(totals.faults, part.faults);
    batch.add(totals.counts, part.counts);
    totals.failures.push(...part.failures);
    for (const { seed, violation, scenario } of part.failures.slice(0, SEEDS_SHOWN))
      console.log(`Seed ${seed}: ${violation}  # ${scenario}`);
    if (seedsDone < runs)
      console.error(`${seedsDone} of ${runs} seeds, ${totals.failures.length} with violations`);
  }
  const offsets = Array.from({ length: Math.ceil(runs / size) }, (_, index) => index * size);
  await pMap(offsets, play, { concurrency });

  const { histories, faults, counts, failures } = totals;
  if (histories === 0) program.error('error: none of these seeds has all those traits');
  for (const [name, count] of [faults, counts].flatMap((each) => Object.entries(each).sort()))
    console.log(`${String(count).padStart(10)}  ${name}`);
  showFailures(failures);
  console.log(
    `${histories} histories, ${sum(Object.values(faults))} faults, ${failures.length} with violations`,
  );
  return failures.length === 0;
}

function showFailures(failures: readonly Batch.Failure[]): void {
  const kindOf = ({ violation }: Batch.Failure): string => violation.replace(/ \(\S+\)$/, '');
  for (const kind of new Set(failures.map(kindOf))) {
    const seeds = failures
      .flatMap((failure) => (kindOf(failure) === kind ? failure.seed : []))
      .sort((a, b) => a - b);
    const more = seeds.length > SEEDS_SHOWN ? ` and ${seeds.length - SEEDS_SHOWN} more` : '';
    console.log(
      `${seeds.length} times: ${kind}\n  ${seeds.slice(0, SEEDS_SHOWN).join(' ')}${more}`,
    );
  }
  if (failures.length > 0) console.log('See one with: npm run simulate -- --seed SEED');
}

const passed = await (options.seed
  ? show(options.seed)
  : options.interleavings
    ? interleave()
    : run(options));
process.exitCode = passed ? 0 : 1;
