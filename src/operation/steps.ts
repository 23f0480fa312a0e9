import { show } from '../checks/options.js';
import { outcomeOf } from '../checks/outcome.js';
import { succeed } from '../checks/returned.js';
import { AsyncLocalStorage } from '../core/builtins.js';
import { invalidUse } from '../core/errors.js';
import { derivedId } from '../core/identity.js';
import type { StepPolicy } from '../core/policy.js';
import type { Observations } from '../core/report.js';
import { loggable, sentence } from '../core/sentence.js';
import {
  type EndedStep,
  type NamedStep,
  type StepEnd,
  stepEndAfterError,
} from '../core/step-end.js';
import { type StepStart, startStep } from '../core/step-start.js';
import { processWide } from '../runtime/process-wide.js';
import type { AttemptWriter } from './attempt-writer.js';
import { type Classifier, pendingErrorsIn } from './classify.js';
import { type Deadline, deadlineError } from './deadline.js';
import type { Definition } from './definition.js';
import { storedReference } from './error-report.js';
import { failureLabel } from './failure-label.js';
import { checkedWork, declaredStep, type StepWork } from './step-checks.js';
import { carries, replayedStepError, stepResultOf, storedStepError } from './step-error.js';

const HELD_HINT =
  "A step failed and may have had its effect, so no later step starts in this attempt. Throw FinalError or RetryableError where it had none, or catch the error inside the step's own function if it does not matter.";

interface Failure extends EndedStep {
  readonly thrown: unknown;
}

/** Inside a step's work: the errors of the steps that it has started itself. */
const innerErrors = processWide('inner-step-errors', () => new AsyncLocalStorage<Set<unknown>>());

/** The steps of one attempt. */
export class Steps {
  /** Why Semel did not start a step that the handler asked for. The work is then incomplete. */
  startFailure: unknown;
  /** The retryable error of a step that ended after the handler, which so never met it. */
  unmetFailure: unknown;
  readonly #definition: Definition;
  readonly #writer: AttemptWriter;
  readonly #deadline: Deadline;
  readonly #classifier: Classifier;
  readonly #runs = new Map<string, Promise<unknown>>();
  readonly #failures: Failure[] = [];
  /** The steps that are running, or have ended with an unknown outcome. */
  readonly #unknown = new Set<string>();
  readonly #asked = new Set<string>();
  #closed = false;

  constructor(
    definition: Definition,
    writer: AttemptWriter,
    deadline: Deadline,
    classifier: Classifier,
  ) {
    this.#definition = definition;
    this.#writer = writer;
    this.#deadline = deadline;
    this.#classifier = classifier;
  }

  get isUsed(): boolean {
    return this.#runs.size > 0;
  }

  async run(name: string, work: StepWork): Promise<unknown> {
    const policy = declaredStep(this.#definition, name);
    if (this.#runs.has(name)) {
      throw invalidUse(
        sentence`Step ${show(name)} was already used in this attempt. Give each effect its own step.`,
      );
    }
    const run = this.#run(policy, checkedWork(name, work));
    this.#runs.set(name, run);
    const outer = innerErrors.getStore();
    return run.catch((error: unknown) => {
      outer?.add(error);
      throw error;
    });
  }

  /** Starts no more steps, and resolves when those that are running have ended and are recorded. */
  close(): Promise<unknown> {
    this.#closed = true;
    return Promise.allSettled(this.#runs.values());
  }

  /** What the core must know of the steps, for an attempt whose handler threw `error`, if any. */
  observations(error: unknown): Observations {
    const failed = (isCarried: boolean): string[] =>
      this.#failures
        .filter(({ thrown }) => carries(error, thrown) === isCarried)
        .map(({ name }) => name);
    return {
      notCarriedOut: this.startFailure ? 'step' : undefined,
      unknownSteps: [...this.#unknown],
      stepErrors: { thrown: failed(true), caught: failed(false) },
    };
  }

  async #run(policy: StepPolicy, work: StepWork): Promise<unknown> {
    const start = await this.#start(policy);
    if (start.kind === 'replay') return this.#replay(start);
    const { name } = start;
    let { step } = start;

    const id = derivedId(start.next.id, 'step', name);
    const recordReference = async (reference: string): Promise<void> => {
      // The effect may have happened by now, so a missing reference must not fail the step.
      if (reference == null) return;
      step = { ...step, reference: storedReference(reference) };
      return this.#save({ name, kind: 'running', step });
    };
    let result: unknown;
    const inner = new Set<unknown>();
    this.#unknown.add(name);
    try {
      const call = (): unknown => work({ id, signal: this.#deadline.signal, recordReference });
      result = await innerErrors.run(inner, succeed, call);
    } catch (thrown) {
      // That an inner step did nothing says nothing of this one.
      const errorClass = inner.has(thrown) ? 'unknown' : this.#classifier.ofEffect(thrown);
      const pending = pendingErrorsIn(thrown).find(
        (error) => ![...inner].some((ofInner) => carries(ofInner, error)),
      );
      if (pending)
        step = { ...step, reference: storedReference(pending.reference) ?? step.reference };
      const end: StepEnd = pending
        ? { name, step, kind: 'pending' }
        : stepEndAfterError({ name, step }, errorClass, failureLabel(thrown));
      if (end.kind === 'absent') this.#unknown.delete(name);
      await this.#save(end);
      if (this.#closed && end.kind === 'absent' && !end.isFinal) this.unmetFailure ??= thrown;
      this.#failures.push({ ...end, step: { ...step, error: storedStepError(thrown) }, thrown });
      throw thrown;
    }
    this.#unknown.delete(name);
    const { resultJson, error } = outcomeOf(result);
    step = { ...step, resultJson, lostResult: error && `Step ${name}: ${error.message}` };
    await this.#save({ name, kind: 'done', step });
    if (step.lostResult) this.#writer.hint(step.lostResult);
    return stepResultOf(step);
  }

  /** Gives what an earlier attempt got from the step: its result, or its error. */
  #replay({ name, step }: NamedStep): unknown {
    if (!step.error) return stepResultOf(step);
    const thrown = replayedStepError(step.error);
    this.#classifier.ofEffect(thrown);
    this.#failures.push({ name, step, thrown });
    throw thrown;
  }

  async #start(policy: StepPolicy): Promise<Exclude<StepStart, { kind: 'refused' }>> {
    const writer = this.#writer;
    const tooLate = (): Error =>
      deadlineError(
        sentence`Step ${loggable(policy.names[0])} was not started: the attempt is over.`,
      );
    // Only a failure that the handler has already met can be why it starts this step.
    const soFar = { failures: [...this.#failures], asked: this.#asked };
    for (const name of policy.names) this.#asked.add(name);
    let start: StepStart | undefined;
    try {
      if (this.#closed || this.#deadline.passed) throw tooLate();
      // This step may be the handler's stand-in for one that a retry will run after all.
      if (this.startFailure) throw this.startFailure;
      await writer.apply((record, stamp) => {
        start = startStep(record, writer.reporter, policy, soFar, stamp);
        // Noted here, since a commit may be the very next write.
        if (start.kind === 'run') writer.actingSteps.add(start.name);
        return start;
      });
      // The write may have been slow, or the process frozen.
      if (start?.kind === 'run' && this.#deadline.passed) throw tooLate();
    } catch (error) {
      if (start?.kind === 'run')
        writer.noteStepEnd({ name: start.name, kind: 'absent', step: start.step });
      this.startFailure ??= error;
      throw error;
    }
    if (start && start.kind !== 'refused') return start;
    if (soFar.failures.some(({ name }) => this.#unknown.has(name))) writer.hint(HELD_HINT);
    this.startFailure ??= writer.stoppedError();
    throw this.startFailure;
  }

  /** If this write fails, the next one carries the outcome; until then the step counts as open. */
  async #save(end: StepEnd): Promise<void> {
    this.#writer.noteStepEnd(end);
    if (!this.#closed && !this.#deadline.passed && this.#writer.holdStepEnd(end)) return;
    return this.#writer.applyOrReport((record) => record);
  }
}
