import { useEffect, useState } from 'preact/hooks';
import type { Case } from '../../admin/case.js';
import type { Action } from '../../core/history.js';
import { inBatches } from '../../runtime/batches.js';
import type { BulkPreview } from '../protocol.js';
import { client, type Failure } from './client.js';

/** Few enough for a request's size limit, and for progress to show. */
const REQUEST_LIMITS = { maxCount: 200 };

export interface Tally {
  readonly total: number;
  readonly decided: number;
  readonly messages: readonly string[];
}

export interface BulkDecision {
  /** Of this very action. Absent until every record has been read. */
  readonly previews: readonly BulkPreview[] | undefined;
  readonly tally: Tally | undefined;
  readonly failure: Failure | undefined;
  readonly sending: boolean;
  send(plan: readonly BulkPreview[], reason: string): Promise<void>;
}

export function useBulk(
  ids: readonly string[],
  action: Action,
  onDecided: (...decided: Case[]) => void,
): BulkDecision {
  const [read, setRead] = useState<{ action: Action; previews: BulkPreview[] }>();
  const [tally, setTally] = useState<Tally>();
  const [failure, setFailure] = useState<Failure>();
  const [sending, setSending] = useState(false);

  useEffect(() => {
    let wanted = true;
    async function readAll(): Promise<void> {
      const previews: BulkPreview[] = [];
      for (const batch of inBatches(ids, REQUEST_LIMITS)) {
        const answer = await client.previewEach(batch, action);
        if (!wanted) return;
        setFailure(answer.failure);
        if (answer.failure) return;
        previews.push(...answer.value);
      }
      setRead({ action, previews });
    }
    void readAll();
    return () => {
      wanted = false;
    };
  }, [ids, action]);

  /** Sending the same plan again is harmless: the server recognises what it has recorded. */
  async function send(plan: readonly BulkPreview[], reason: string): Promise<void> {
    setSending(true);
    let soFar: Tally = { total: plan.length, decided: 0, messages: [] };
    setTally(soFar);
    for (const batch of inBatches(plan, REQUEST_LIMITS)) {
      const { value: ends = [], failure } = await client.decideEach(batch, action, reason);
      const decided = ends.flatMap((end) => ('shown' in end ? end.shown : []));
      const messages = ends.flatMap((end) => ('message' in end ? end.message : []));
      onDecided(...decided);
      soFar = {
        total: plan.length,
        decided: soFar.decided + decided.length,
        messages: [...new Set([...soFar.messages, ...messages])],
      };
      setTally(soFar);
      setFailure(failure);
      if (failure || ends.some(({ status }) => status === 'error')) break;
    }
    setSending(false);
  }

  const previews = read?.action === action ? read.previews : undefined;
  return { previews, tally, failure, sending, send };
}
