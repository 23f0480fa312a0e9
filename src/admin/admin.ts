import pMap from 'p-map';
import { withAuditRecord } from '../core/audit.js';
import { type Choice, decide } from '../core/decide.js';
import { invalidInput, isSemelError, SemelError } from '../core/errors.js';
import { type Action, OPERATOR_PREFIX } from '../core/history.js';
import { isExpired, type Lane, type OperationRecord } from '../core/record.js';
import { sentence } from '../core/sentence.js';
import { StoreClient } from '../store/client.js';
import { dueRows } from '../store/due-rows.js';
import type { Store } from '../store/port.js';
import { type AuditOptions, type AuditTrail, audit } from './audit.js';
import { type Assessment, assess, type Case, type CaseSummary, caseOf, summaryOf } from './case.js';
import { type EraseOptions, type Erasure, erase } from './erase.js';
import { holdsDecision, whatWasShown } from './evidence.js';
import { type Filter, matches, oldestFirst } from './filter.js';
import { checkedReason, checkedResult } from './input.js';
import { type Addressee, type RedriveCheck, redriveCheckOf } from './redrive-check.js';
import { resultFaultOf } from './result-check.js';
import { type RetryAnswer, retryAnswerOf } from './retry-answer.js';

/** Enough for a store that batches its reads to fill several requests at a time. */
export const READS_AT_ONCE = 400;
const TIME_LIMIT_MS = 3_600_000;

export interface Listing {
  /** Oldest first. */
  readonly cases: readonly CaseSummary[];
  /** Indexed records that are corrupt or of a newer format. They must not hide the others. */
  readonly unreadable: readonly { readonly operationId: string; readonly reason: string }[];
}

export interface Preview extends Assessment {
  readonly shown: Case;
  /** Why the result, or the lack of one, cannot be accepted. */
  readonly resultFault?: string | undefined;
  /** What a retry would get afterwards. Absent if the choice cannot be made. */
  readonly answer?: RetryAnswer | undefined;
}

export interface Resolution {
  readonly operationId: string;
  /** The revision that the person was shown. */
  readonly revision: string;
  readonly action: Action;
  readonly reason: string;
  /** The risk that the person was shown. Time alone can raise it. */
  readonly riskText?: string | undefined;
  /** The step that is completed, retried or amended. */
  readonly step?: string | undefined;
  /** JSON text of what duplicates are answered with. */
  readonly resultJson?: string | undefined;
}

/** What an operator can see and do. The CLI and the console both work through it. */
export class Admin {
  readonly #store: Store;
  readonly #whoAmI: () => Promise<string>;

  /** `whoAmI` gives the operator's identity for the audit trail. */
  constructor(store: Store, whoAmI: () => Promise<string>) {
    this.#store = store;
    this.#whoAmI = whoAmI;
  }

  /** Reads the index and the records that it names, never the table. */
  async list(filter: Filter = {}, onProgress?: (recordsRead: number) => void): Promise<Listing> {
    const storeClient = this.#storeClient('process');
    const onlyReview = filter.states?.every((state) => state === 'manual_review');
    // A record moves towards review, so one that moves meanwhile is met in the later lane.
    const lanes: Lane[] = onlyReview ? ['review'] : ['work', 'outbox', 'review'];
    const seen = new Set<string>();
    const cases: CaseSummary[] = [];
    const unreadable: Listing['unreadable'][number][] = [];

    async function read(operationId: string): Promise<void> {
      try {
        const record = await storeClient.get(operationId, { withoutPayload: true });
        const summary = record?.due && summaryOf(record, storeClient.env.now());
        if (summary && matches(summary, filter)) cases.push(summary);
      } catch (error) {
        if (!isSemelError(error, 'SEMEL_UNREADABLE_RECORD')) throw error;
        unreadable.push({ operationId, reason: error.message });
      }
    }

    for (const lane of lanes) {
      for await (const rows of dueRows(storeClient, lane)) {
        const ids = rows.map(({ id }) => id).filter((id) => !seen.has(id) && seen.add(id));
        await pMap(ids, read, { concurrency: READS_AT_ONCE });
        onProgress?.(seen.size);
      }
    }
    return { cases: cases.sort(oldestFirst), unreadable };
  }

  async find(operationId: string): Promise<Case | undefined> {
    const storeClient = this.#storeClient('process');
    const record = await unexpired(storeClient, operationId);
    return record && caseOf(record, storeClient.env.now());
  }

  async findFirst(operationIds: readonly string[]): Promise<Case | undefined> {
    return (await pMap(operationIds, (id) => this.find(id))).find(Boolean);
  }

  /** A case, and what one choice would mean for that very revision. It changes nothing. */
  async preview(operationId: string, choice: Choice): Promise<Preview | undefined> {
    const storeClient = this.#storeClient('process');
    const record = await unexpired(storeClient, operationId);
    const nowMs = storeClient.env.now();
    if (!record) return undefined;
    const shown = caseOf(record, nowMs);
    // An amendment that is still to be typed is a fault of the result, and no refusal.
    const standIn = choice.action === 'amend' ? { resultJson: 'null' } : {};
    const { risk, refusal } = assess(record, { ...choice, ...standIn }, nowMs);
    const resultFault = resultFaultOf(record, choice);
    if (refusal ?? resultFault) return { shown, risk, refusal, resultFault };
    const decision = { ...choice, reason: '', revision: record.revision };
    const answer = retryAnswerOf(decide(record, decision, storeClient.stamp()), nowMs);
    return { shown, risk, refusal, answer };
  }

  /** What a consumer would make of a dead-lettered message, if it came again now. */
  async checkRedrive(addressee: Addressee): Promise<RedriveCheck> {
    const storeClient = this.#storeClient('process');
    return redriveCheckOf(
      await unexpired(storeClient, addressee.operationId),
      addressee,
      storeClient.env.now(),
    );
  }

  /** Whether this operator has made this very decision already. */
  async hasRecorded({ operationId, ...resolution }: Resolution): Promise<boolean> {
    const record = await unexpired(this.#storeClient('process'), operationId);
    const by = OPERATOR_PREFIX + (await this.#whoAmI());
    return record !== undefined && holdsDecision(record, { ...resolution, by });
  }

  /**
   * Throws `SEMEL_DECISION_REFUSED` if the record has moved or the action is not open, and
   * `SEMEL_INVALID_INPUT` for a result that retries could not use. Repeating a decision is harmless.
   */
  async resolve({ operationId, riskText, ...resolution }: Resolution): Promise<Case> {
    const reason = checkedReason(resolution.reason);
    const resultJson =
      resolution.resultJson === undefined ? undefined : checkedResult(resolution.resultJson);
    const storeClient = this.#storeClient(OPERATOR_PREFIX + (await this.#whoAmI()));
    const { record } = await storeClient.update(
      await unexpired(storeClient, operationId),
      (stored, stamp) => {
        if (!stored)
          throw new SemelError('SEMEL_DECISION_REFUSED', `There is no record of ${operationId}.`);
        const decision = { ...resolution, reason, resultJson };
        if (holdsDecision(stored, { ...decision, by: stamp.by })) return { next: undefined };
        const evidence = whatWasShown(stored, decision, stamp.nowMs);
        const next = decide(stored, { ...decision, evidence }, stamp);
        checkConsequences(stored, decision, riskText, stamp.nowMs);
        return withAuditRecord(next);
      },
    );
    return caseOf(record as OperationRecord, storeClient.env.now());
  }

  /** Erases, or with `dryRun` only counts, in one page of a scan. The answer's `cursor` goes on. */
  async erasePage(
    options: Pick<EraseOptions, 'scope' | 'reason' | 'dryRun' | 'cursor'>,
  ): Promise<Erasure> {
    const by = options.dryRun ? undefined : await this.#whoAmI();
    return erase({ ...options, store: this.#store, by, signal: AbortSignal.abort() });
  }

  audit(filter: Omit<AuditOptions, 'store'>): Promise<AuditTrail> {
    return audit({ ...filter, store: this.#store });
  }

  #storeClient(by: string): StoreClient {
    return new StoreClient({ store: this.#store, by, remainingMs: TIME_LIMIT_MS });
  }
}

async function unexpired(
  storeClient: StoreClient,
  id: string,
): Promise<OperationRecord | undefined> {
  const record = await storeClient.get(id, { withoutPayload: true });
  return record && !isExpired(record, storeClient.env.now()) ? record : undefined;
}

function checkConsequences(
  stored: OperationRecord,
  choice: Choice,
  riskText: string | undefined,
  nowMs: number,
): void {
  const fault = resultFaultOf(stored, choice);
  if (fault) throw invalidInput(sentence`${fault}`);
  if (riskText === undefined || riskText === assess(stored, choice, nowMs).risk.text) return;
  throw new SemelError(
    'SEMEL_DECISION_REFUSED',
    `Cannot decide ${stored.id}: its risk has changed since it was shown.`,
  );
}
