// Deliberate faults in the product, each of which the simulation's checker must notice.
import type { Edit } from './bundle.js';

interface Break extends Edit {
  /** The traits of the scenarios that can show its harm. Others are skipped, to save time. */
  readonly shownBy: readonly string[];
}

/** Each of these once got past the checker. */
const IN_THE_CORE: Record<string, Break> = {
  'every verdict is ambiguous': {
    from: 'const { verdict, step, resultJson, reason, evidence } = verification;',
    to: "const { step, resultJson, reason, evidence } = verification, verdict = 'ambiguous';",
    shownBy: [],
  },
  "a step's absence clears all doubt": {
    from: '{ doubtedAttempt: undefined } : {',
    to: '{ doubtedAttempt: undefined } : { doubtedAttempt: undefined,',
    shownBy: ['unsafe with steps'],
  },
  'a caught step error leaves no doubt': {
    from: 'return release(record, true,',
    to: 'return release(record, false,',
    shownBy: ['unsafe with steps'],
  },
  'a late owner overrides a compensation': {
    from: '!isSettled(record.state) && !record.compensation;\n}',
    to: '!isSettled(record.state);\n}',
    shownBy: ['server'],
  },
  'a person may retry completed work': {
    from: '(undoing || record.outcome)',
    to: 'undoing',
    shownBy: [],
  },
  'a message id omits the owner': {
    from: '{owner}/',
    to: "{''}/",
    shownBy: ['FIFO group'],
  },
  "a retry's early absent counts": {
    from: 'askedAtMs >= verifiableFromMs(asked) && ',
    to: '',
    shownBy: ['one call', 'httpHandler'],
  },
  "verify's absent frees a pending effect": {
    from: 'if (isPending(record, step)) {',
    to: 'if (false) {',
    shownBy: ['decided later'],
  },
  'absent frees a record in review': {
    from: "verdict === 'absent' || verdict === 'pending' || verdict === 'error'",
    to: "verdict === 'pending' || verdict === 'error'",
    shownBy: ['one call'],
  },
  "an earlier request's refusal counts": {
    from: "if (isOtherRequest || standing === 'none') return record;",
    to: "if (standing === 'open') return apply(record, confirmation, kept, stamp); if (standing === 'none') return record;",
    shownBy: ['decided later', 'one call'],
  },
  'a deploy extends an old window': {
    from: '      record.doubtedAttempt === undefined\n        ? safeUntilMs(',
    to: 'true ? safeUntilMs(',
    shownBy: ['one call', 'safe for longer'],
  },
};

const AROUND_THE_CORE: Record<string, Break> = {
  'no revision check': {
    from: 'if (items.get(next.id)?.revision !== revision)',
    to: 'if (revision === undefined && items.has(next.id))',
    shownBy: [],
  },
  'a failed send counts as sent': {
    from: 'return error\n    ? markUnsent',
    to: 'return false ? markUnsent',
    shownBy: ['steps'],
  },
  'a FIFO group goes past a failed send': {
    from: 'if (error) break;',
    to: '',
    shownBy: ['FIFO group'],
  },
  'work starts past its deadline': {
    from: 'if (!running.deadline.passed) return running',
    to: 'return running',
    shownBy: [],
  },
  'an unsaved result is acknowledged': {
    from: 'if (conclusion.unsaved) return RETRYABLE',
    to: 'if (false) return RETRYABLE',
    shownBy: ['sqsHandler'],
  },
  'partial responses are assumed': {
    from: 'if (failed === 0 || (reportBatchItemFailures ?? isOnFor(records[0])))',
    to: 'if (true)',
    shownBy: ['sqsHandler'],
  },
  'no lease is renewed': {
    from: 'if (!invocation.killedAtTimeout) this.#scheduleRenewal();',
    to: '',
    shownBy: ['one call', 'server', 'awaited'],
  },
  'a sandbox thaws unsafe work': {
    from: 'if (this.mustNotResume)',
    to: 'if (false)',
    shownBy: ['sandbox', 'in Middy', 'awaited'],
  },
  'a sandbox thaws a call that was left': {
    from: 'if (alarm && !isOnlyNodeRunning()) alarm();',
    to: '',
    shownBy: ['sandbox', 'with its own timeout'],
  },
  "Middy's timeout passes for the handler": {
    from: 'winner && winner !== handler ?',
    to: 'false ?',
    shownBy: ['idempotentSqs'],
  },
  'a returned error is a success': {
    from: 'if (failure) throw failure;\n  return value;',
    to: 'return value;',
    shownBy: ['steps', 'returns it'],
  },
  'a returned 429 is stored': {
    from: '[408, 425, 429]',
    to: '[408, 425]',
    shownBy: ['one call', 'returns 429'],
  },
  "a step's refusal frees unsafe work": {
    from: "if (this.#fromSteps.has(error)) return 'unknown';",
    to: '',
    shownBy: ['unsafe with steps', 'throws'],
  },
  'a webhook is left to its sender': {
    from: "retriedBy: 'nobody',",
    to: '',
    shownBy: ['webhookHandler'],
  },
};

export const BREAKS = Object.entries({ ...IN_THE_CORE, ...AROUND_THE_CORE });
