import { expect, it } from 'vitest';
import { escalate } from '../../src/core/advance.js';
import { markSent, markUnsent, mayBeUnsent } from '../../src/core/delivery.js';
import { HEARTBEAT_ID, isReconcilerAlive } from '../../src/core/heartbeat.js';
import { operationId } from '../../src/core/identity.js';
import { isUnsent } from '../../src/core/turn.js';
import { accepted, admit, at, claimed } from './support.js';

it('a reconciler is alive for five minutes after its heartbeat', () => {
  expect(HEARTBEAT_ID).toBe(operationId('semel:reconciler', 'semel', 'heartbeat'));
  expect(isReconcilerAlive({ createdAtMs: 7 }, 300_006)).toBe(true);
  expect(isReconcilerAlive({ createdAtMs: 7 }, 300_007)).toBe(false);
  expect(isReconcilerAlive(undefined, 0)).toBe(false);
});

it('a job is unsent after its first send has failed, or when its sender has let go', () => {
  const failed = markUnsent(accepted(), 'Throttled', at(1));
  const others = [undefined, accepted(), { ...failed, state: 'retryable' }, { state: 'pending' }];
  expect(isUnsent(failed, 2)).toBe(true);
  expect(others.some((record) => isUnsent(record, 2))).toBe(false);
  const held = accepted(false, { reservation: { ticket: 't', isFirst: true } });
  expect([isUnsent(held, 4999), isUnsent(held, 5000)]).toEqual([false, true]);
});

it('a job may be unsent until a send is noted or a worker has claimed it', () => {
  const inReview = (record, cause?) => escalate(record, { cause }, at(2));
  const failed = markUnsent(accepted(), 'Throttled', at(1));
  const unsure = [accepted(), failed, inReview(failed, 'abandoned')];
  expect(unsure.map(mayBeUnsent)).toEqual([true, true, true]);
  const sent = markSent(failed, failed.delivery, at(2));
  const started = admit(accepted(), 1, { startsJobs: true }).next;
  const others = [undefined, claimed(), sent, inReview(started, 'abandoned'), inReview(failed)];
  expect(others.filter(mayBeUnsent)).toEqual([]);
  expect(mayBeUnsent({ ...accepted(), history: [] })).toBe(false);
  expect(mayBeUnsent({ ...failed, history: [] })).toBe(true);
});
