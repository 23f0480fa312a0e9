// Judges a history from the outside. Nothing in this folder imports any of the product's logic.
import type { OperationRecord } from 'semel';
import type { Invocation } from '../process.js';
import type { Act, Release } from '../programs.js';
import type { Scenario } from '../scenarios.js';
import type { Simulator } from '../simulator.js';
import {
  Account,
  type Call,
  goalsOf,
  type Intent,
  isSettled,
  type Lookup,
  nameOf,
  type Order,
  type Run,
} from './account.js';
import { judgeChange } from './changes.js';
import { judgeCall, judgeEffects, judgeLanding, judgeUndo, SKEW_MS } from './effects.js';
import { excuseFor } from './lateness.js';
import { Messages } from './messages.js';
import { NOBODY_RETRIED } from './progress.js';

export type Counts = Record<string, number>;

/** Those that `judgeChange` has a rule for. */
const CONCERNS: readonly unknown[] = ['not-compensated', 'contradicted', 'effect-differs'];

export class Checker {
  readonly violations: string[] = [];
  /** What was allowed, but is worth knowing. */
  readonly counts: Counts = {};
  readonly accounts: Account[] = [];
  readonly messages: Messages;
  readonly scenario: Scenario;
  readonly #simulator: Simulator;

  constructor(simulator: Simulator, scenario: Scenario) {
    this.#simulator = simulator;
    this.scenario = scenario;
    this.messages = new Messages(this, simulator);
  }

  expect(holds: unknown, promise: string, intent?: Intent): void {
    if (holds) return;
    const violation = intent ? `${promise} (${nameOf(intent)})` : promise;
    this.violations.push(violation);
    this.#simulator.trace?.(`VIOLATION: ${violation}`);
  }

  count(what: string): void {
    this.counts[what] = (this.counts[what] ?? 0) + 1;
  }

  accountOf(intent: Intent): Account {
    return this.livesOf(intent).at(-1) as Account;
  }

  began(intent: Intent): Run {
    const by = this.#simulator.current as Invocation;
    const run = this.livesOf(intent)
      .flatMap(({ runs }) => runs)
      .findLast((each) => each.by === by && !each.hasBegun);
    if (!run) throw new Error(`The work for ${nameOf(intent)} began without a claim`);
    run.hasBegun = true;
    if (by.name.startsWith('reconciler')) {
      this.count('resumed attempts');
      const hasActed = run.account.calls.length > 0;
      this.expect(hasActed, 'the reconciler started work of which nothing had happened', intent);
    }
    this.expect(
      intent.amount === run.account.intent.amount,
      'one key ran with two payloads',
      intent,
    );
    // Under the batch middleware it is the handler that starts each record.
    if (this.scenario.edge !== 'idempotentSqs') this.#expectLease(run, 'an attempt');
    return run;
  }

  ended(run: Run, ending: NonNullable<Run['ending']>): void {
    this.#simulator.trace?.(`${run.by.name}: ends ${nameOf(run.account.intent)} with "${ending}"`);
    run.endedAtMs = this.#simulator.nowMs;
    run.ending = ending;
  }

  calling(order: Order): Call {
    const { run, act, reference } = order;
    const call = { ...order, atMs: this.#simulator.nowMs };
    // Code that runs on in the tick in which its process was ended reaches nobody.
    if (run.by.process.dead) return call;
    this.#simulator.trace?.(
      `${run.by.name}: calls ${order.undoes ? 'undo ' : ''}${act.effect} of ${nameOf(run.account.intent)} as ${reference.slice(0, 6)}`,
    );
    if (order.undoes) judgeUndo(this, call);
    else judgeCall(this, call);
    if (act.step && !order.undoes) this.#expectLease(run, 'a step');
    run.calls.push(call);
    run.account.calls.push(call);
    return call;
  }

  undoing(act: Act, intent: Intent, reference: string): Call {
    const { nowMs, current } = this.#simulator;
    const account = this.accountOf(intent);
    const claim = account.record;
    const heldUntilMs = claim.wakeAtMs ?? nowMs;
    const by = current as Invocation;
    const run = { account, by, claim, claimedAtMs: nowMs, heldUntilMs, calls: [] };
    return this.calling({ run, act, reference, left: () => false, undoes: true });
  }

  callEnded(call: Call): void {
    call.endedAtMs = this.#simulator.nowMs;
    call.wasLeft = call.left() || call.run.endedAtMs !== undefined;
  }

  /** A request has reached the provider, which acts on it unless it knows its id. */
  landed(call: Call, sentAtMs: number, isDeduplicated: boolean): void {
    const { nowMs, trace } = this.#simulator;
    const { record } = call.run.account;
    const effect = {
      call,
      sentAtMs,
      atMs: nowMs,
      excuse: excuseFor(call, sentAtMs, nowMs),
      wasDisowned: isSettled(record) && record.state !== 'completed',
    };
    trace?.(
      `${isDeduplicated ? 'deduplicated' : 'EFFECT'} ${call.undoes ? 'undo ' : ''}${call.act.effect} of ${nameOf(call.run.account.intent)} by ${call.run.by.name} ${effect.excuse ?? ''}`,
    );
    judgeLanding(this, effect);
    if (!isDeduplicated) call.run.account.effects.push(effect);
  }

  asking(intent: Intent, act: Act): Lookup {
    const lookup = { act };
    const account = this.accountOf(intent);
    const by = this.#simulator.current as Invocation;
    account.lookups.set(by, lookup);
    account.lookedUpAtMs = this.#simulator.nowMs;
    this.count(
      `questions: ${by.name.startsWith('reconciler') ? account.record.state : 'by a retry'}`,
    );
    return lookup;
  }

  /** Whether the provider has the effect. Whoever hears that it has not may act on that. */
  lookUp(intent: Intent, reference: string): boolean {
    const account = this.accountOf(intent);
    const isFound = account.effects.some(({ call }) => call.reference === reference);
    this.#simulator.trace?.(`provider: has ${isFound ? '' : 'no '}${reference.slice(0, 6)}`);
    if (isFound) return true;
    account.absentAtMs.set(reference, this.#simulator.nowMs);

    this.#overtake(account);
    return false;
  }

  /** A business write inside a commit. */
  committed(intent: Intent): void {
    this.expect(++this.accountOf(intent).commits === 1, 'a commit happened twice', intent);
  }

  stored(before: OperationRecord | undefined, after: OperationRecord, by: Invocation): void {
    this.messages.stored(after, by);
    if (after.operation !== 'work') return;
    const intent = after.subject as unknown as Intent;
    this.expect(intent, 'a record has lost its subject');
    if (!intent) return;
    let account = this.livesOf(intent).at(-1);
    const isReused = account?.isEvicted && after.fingerprint !== undefined;
    if (!account || isReused || after.createdAtMs !== account.record.createdAtMs) {
      const isFree =
        !before || account?.isEvicted || Number(before.expiresAtMs) <= after.createdAtMs;
      this.expect(isFree, 'a record that held its key was replaced', intent);
      account = new Account(after, account);
      this.accounts.push(account);
      before = undefined;
    }
    account.wasFlagged ||= after.possibleDuplicate === true;
    account.isEvicted = after.fingerprint === undefined;
    if (by.name.startsWith('operator')) this.#decided(account, after, by);
    if (account.isEvicted) return;
    if (before) judgeChange(this, account, after, by, this.#simulator.nowMs);
    this.#followLease(account, before, after, by);
    if (isSettled(after)) account.settledAtMs ||= this.#simulator.nowMs;
    account.hasCompleted ||= after.state === 'completed';
    account.lookups.delete(by);
    account.record = after;
    account.writer = by;
  }

  /** A final answer is true, is for this scope and payload, and never changes. */
  answered(intent: Intent, status: number, body: string, by: Invocation): void {
    this.#simulator.trace?.(`${by.name}: answers ${nameOf(intent)} ${status} ${body.slice(0, 90)}`);
    const lives = this.livesOf(intent);
    if (body.includes('problem:key-reused')) {
      const isReused = lives.some((life) => life.intent.amount !== intent.amount);
      this.expect(isReused, 'a key that was not reused was refused', intent);
    }
    if (status === 202) this.expect(lives.length > 0, 'a job was accepted, but not stored', intent);
    const isOwn = body.startsWith('{"intent"');
    if (isOwn) {
      const matches = JSON.stringify(JSON.parse(body).intent) === JSON.stringify(intent);
      this.expect(matches, "a caller got another request's result", intent);
    }
    const account = lives.at(-1);
    // A person's decision changes the answer, and this one may have been read before it.
    if (!account || lives.some(({ decidedAtMs }) => decidedAtMs >= by.startedAtMs)) return;
    if (status === 201) this.expectDone(account, 'a caller heard of success');
    const isFinal = isOwn ? status < 429 : status === 410 || body.includes('problem:failed');
    // A worker that is cut off from the table still tells its caller what it did.
    const isCutOff =
      account.runs.some((run) => run.by === by) && by.cutOffFrom.has(account.record.id);
    if (!isFinal || isCutOff) return;
    this.expect(
      isSettled(account.record),
      'a caller got a final answer that is not stored',
      intent,
    );
    account.answer ??= body;
    this.expect(account.answer === body, 'two duplicates got different results', intent);
  }

  /** No message is deleted before its work is settled. Its batch was received at `sinceMs`. */
  acknowledged(body: string, sinceMs: number): void {
    this.#simulator.trace?.(`queue: deletes ${body}`);
    const message = JSON.parse(body);
    const lives = message.key
      ? this.livesOf(message)
      : this.accounts.filter(({ record }) => record.id === message.operationId);
    if (lives.some(({ decidedAtMs }) => decidedAtMs >= sinceMs)) return;
    const { record, intent } = lives.at(-1) ?? {};
    const isClosed = record && isSettled(record) && record.state !== 'failed';
    this.expect(isClosed, 'a message was acknowledged with its work unsettled');
    const isOwn = !message.key || intent?.amount === message.amount;
    this.expect(!isClosed || isOwn, "a message was acknowledged for another's work");
  }

  /** Nothing is left to happen, so whatever is owed is settled or in front of a person. */
  atRest(): void {
    const { edge } = this.scenario;
    for (const { record, intent, isEvicted } of this.accounts) {
      if (isEvicted || this.messages.isBehindReview(record.id)) continue;
      const { state, due, possibleDuplicate, history } = record;
      const isFlagged = possibleDuplicate || CONCERNS.includes(record.concern);
      const isListed = state === 'manual_review' || (isFlagged && isSettled(record));
      this.expect(isListed ? due?.lane === 'review' : !due, `a record was left ${state}`, intent);
      if (isListed)
        this.expect(
          history.some(({ reason }) => reason),
          'a review has no reason',
          intent,
        );
      // Nobody is bound to send these again.
      if (edge === 'webhookHandler' || edge === 'jobWorker')
        this.expect(
          isListed || isSettled(record),
          `undone work was left ${state}, unlisted`,
          intent,
        );
    }
  }

  /** The operations that nothing but a retry keeps from being settled. */
  awaitingRetry(): Account[] {
    const waits = ({ record, isEvicted, review }: Account): boolean =>
      !isEvicted &&
      !record.delivery &&
      !record.possibleDuplicate &&
      !isSettled(record) &&
      (record.state !== 'manual_review' || review === NOBODY_RETRIED);
    return this.accounts.filter(waits);
  }

  finish(): void {
    for (const account of this.accounts) judgeEffects(this, account);
    this.messages.finish();
  }

  /** An evicted key's next life inherits its late workers' reports. */
  wasFlaggedSince(account: Account): boolean {
    const lives = this.livesOf(account.intent);
    return lives.slice(lives.indexOf(account)).some(({ wasFlagged }) => wasFlagged);
  }

  #decided(account: Account, after: OperationRecord, by: Invocation): void {
    account.askedAtMs = by.startedAtMs;
    if (after.history.at(-1)?.event === 'decided-verify') {
      account.sentBackAtMs = by.startedAtMs;
      this.count('records sent back to the reconciler');
      return;
    }
    account.decidedAtMs = this.#simulator.nowMs;
    if (after.state === account.record.state && isSettled(after)) return;
    if (account.isEvicted) this.count('evictions');
    else account.isClosedByHand = isSettled(after);
    account.answer = undefined;
    this.#overtake(account);
  }

  #followLease(
    account: Account,
    before: OperationRecord | undefined,
    after: OperationRecord,
    by: Invocation,
  ): void {
    const { nowMs } = this.#simulator;
    const { leaseEndsAtMs = nowMs } = after;
    if (after.attempts > (before?.attempts ?? 0)) {
      this.#overtake(account);
      account.runs.push({
        account,
        by,
        claim: after,
        claimedAtMs: nowMs,
        heldUntilMs: 0,
        calls: [],
      });
    }
    const run = account.runs.at(-1);
    if (run?.by !== by) {
      if (isSettled(after)) this.#overtake(account);
    } else if (after.state === 'processing') run.heldUntilMs = leaseEndsAtMs;
    else {
      run.heldUntilMs = Math.min(run.heldUntilMs, nowMs);
      run.hasReported = true;
      run.closedIt ||= isSettled(after) && !isSettled(before ?? after);
    }
  }

  #overtake({ runs, calls }: Account): void {
    const { nowMs } = this.#simulator;
    for (const run of [...runs, ...calls.map((call) => call.run)])
      if (nowMs + SKEW_MS >= run.heldUntilMs) run.overtakenAtMs ??= nowMs;
  }

  #expectLease({ by, heldUntilMs, account }: Run, what: string): void {
    const isHeld = this.#simulator.nowMs + by.process.skewMs <= heldUntilMs;
    this.expect(
      isHeld || by.process.dead,
      `${what} began after its lease had ended`,
      account.intent,
    );
  }

  expectDone(
    account: Account,
    when: string,
    releases: readonly Release[] = this.scenario.releases,
  ): void {
    const isDone = releases.some(
      (release) =>
        goalsOf(release).every((goal) => account.has(goal)) &&
        (!release.commits || account.commits > 0),
    );
    this.expect(isDone, `${when} without all its effects`, account.intent);
  }

  livesOf({ scope, key }: Intent): Account[] {
    return this.accounts.filter(({ intent }) => intent.scope === scope && intent.key === key);
  }
}
