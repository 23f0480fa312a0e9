import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { escalate } from '../core/advance.js';
import type { OperationRecord } from '../core/record.js';
import type { Store, WriteResult } from '../store/port.js';
import {
  assertDue,
  assertOneWins,
  assertSame,
  claimed,
  completed,
  crowd,
  randomHex,
  stamp,
  stored,
  WRITTEN,
} from './contract-checks.js';
import { OPTIONAL_RULES } from './optional-rules.js';

export interface ContractCase {
  readonly name: string;
  /** Rejects if the store breaks the rule. */
  readonly run: () => Promise<void>;
}

/**
 * The rules that every store must keep, as cases for any test runner. Each uses random ids, so the
 * store need not be empty. The records are left behind: use a store that can be thrown away.
 *
 * @example
 * for (const { name, run } of storeContract(() => myStore())) test(name, run);
 */
export function storeContract(makeStore: () => Store | Promise<Store>): ContractCase[] {
  return Object.entries(RULES).map(([name, rule]) => ({
    name,
    run: async () => rule(await makeStore()),
  }));
}

const RULES: Record<string, (store: Store) => Promise<void>> = {
  async 'an id that was never written has no record'(store) {
    assert.equal(await store.get(randomHex()), undefined);
  },

  async 'a created record is read back at once, unchanged'(store) {
    const record = { ...claimed(), subject: { text: 'é\n"\u0000😀\ud800', list: [1.5, null, ''] } };
    assertSame(await store.create(record), WRITTEN);
    assertSame(await store.get(record.id), record);
  },

  async 'create keeps an existing record and returns it'(store) {
    const first = await stored(store);
    assertSame(await store.create(claimed(first.id)), { kind: 'conflict', current: first });
    assertSame(await store.get(first.id), first);
  },

  async 'replace writes when the revision is unchanged, and drops the old fields'(store) {
    const first = await stored(store);
    const next = completed(first, '{"b":1,"a":12345678901234567890}');
    assertSame(await store.replace(first, next), WRITTEN);
    assertSame(await store.get(first.id), next);
  },

  async 'replace with a stale revision changes nothing and returns what is stored'(store) {
    const first = await stored(store);
    const winner = completed(first, '1');
    await store.replace(first, winner);
    assertSame(await store.replace(first, completed(first, '2')), {
      kind: 'conflict',
      current: winner,
    });
    assertSame(await store.get(first.id), winner);
  },

  async 'replace does not bring back a record that is gone'(store) {
    const gone = claimed();
    assertSame(await store.replace(gone, completed(gone)), { kind: 'conflict' });
    assert.equal(await store.get(gone.id), undefined);
  },

  async 'a repeated write conflicts with itself, so that its writer can find it'(store) {
    const first = await stored(store);
    assertSame(await store.create(first), { kind: 'conflict', current: first });
    const next = completed(first);
    await store.replace(first, next);
    assertSame(await store.replace(first, next), { kind: 'conflict', current: next });
  },

  async 'exactly one of many simultaneous creates wins'(store) {
    const id = randomHex();
    await assertOneWins(
      store,
      crowd(() => claimed(id)),
      (record) => store.create(record),
    );
  },

  async 'exactly one of many simultaneous replaces wins'(store) {
    const first = await stored(store);
    await assertOneWins(
      store,
      crowd(() => completed(first)),
      (next) => store.replace(first, next),
    );
  },

  async 'simultaneous writes to different records each get their own outcome'(store) {
    const records = await Promise.all(crowd(() => stored(store)));
    const checks = records.map(async (existing, index) => {
      const fresh = claimed();
      const next = completed(existing, String(index));
      const held = { kind: 'conflict', current: existing };
      const [write, id, result, record] = [
        [() => store.create(fresh), fresh.id, WRITTEN, fresh],
        [() => store.create(claimed(existing.id)), existing.id, held, existing],
        [() => store.replace(existing, next), existing.id, WRITTEN, next],
        [() => store.replace(claimed(existing.id), next), existing.id, held, existing],
        [() => store.replace(fresh, completed(fresh)), fresh.id, { kind: 'conflict' }, undefined],
      ][index % 5] as [() => Promise<WriteResult>, string, unknown, unknown];
      assertSame(await write(), result);
      assertSame(await store.get(id), record);
    });
    await Promise.all(checks);
  },

  async 'a 6 MB result that does not compress is kept, and survives a losing writer'(store) {
    const large = (): string => JSON.stringify(randomBytes(4.5 * 1024 * 1024).toString('base64'));
    const first = await stored(store);
    const winner = completed(first, large());
    assertSame(await store.replace(first, winner), WRITTEN);
    assert.equal((await store.replace(first, completed(first, large()))).kind, 'conflict');
    const read = await store.get(first.id);
    assert.ok(read?.outcome?.resultJson === winner.outcome?.resultJson, 'The result has changed');
  },

  async 'a job that is read without its payload keeps it when it is replaced'(store) {
    const payloadJson = JSON.stringify(randomBytes(50_000).toString('base64'));
    const message = { queueUrl: 'http://127.0.0.1/1/jobs', body: '{}' };
    const job = { ...claimed(), delivery: { message, payloadJson, sends: 1 } };
    assertSame(await store.create(job), WRITTEN);
    const read = (await store.get(job.id, { withoutPayload: true })) as OperationRecord;
    assertSame(await store.replace(read, escalate(read, {}, stamp())), WRITTEN);
    const kept = (await store.get(job.id))?.delivery?.payloadJson;
    assert.ok(kept === payloadJson, 'The payload has changed');
  },

  async 'changing a record that was passed in or read does not change the stored one'(store) {
    const record = { ...claimed(), subject: { amount: 1 } };
    await store.create(record);
    record.subject.amount = 2;
    Object.assign((await store.get(record.id))?.subject as object, { amount: 3 });
    assertSame((await store.get(record.id))?.subject, { amount: 1 });
  },

  async 'attached records are written with their record, or not at all'(store) {
    const first = await stored(store);
    const [kept, lost] = [claimed(), claimed()];
    const commit = (attached: OperationRecord): Promise<WriteResult> =>
      store.replace(first, completed(first), { attachments: { writes: [], records: [attached] } });
    assertSame(await commit(kept), WRITTEN);
    assert.equal((await commit(lost)).kind, 'conflict');
    assertSame(await store.get(kept.id), kept);
    assert.equal(await store.get(lost.id), undefined);
  },

  async 'due lists records up to and including the given time, over all its pages'(store) {
    const atMs = Date.now();
    const records = await Promise.all(crowd((index) => stored(store, atMs + index)));
    await assertDue(store, 'work', atMs + 19, records, records.slice(0, 20));
  },

  async 'due pages through records that share one time'(store) {
    const atMs = Date.now();
    const records = await Promise.all(crowd(() => stored(store, atMs)));
    await assertDue(store, 'work', atMs, records, records);
  },

  async 'a record is listed only in its present lane, and in none once settled'(store) {
    const records = await Promise.all(crowd(() => stored(store)));
    const moved = records.map((record, index) =>
      index % 2 ? completed(record) : escalate(record, {}, stamp()),
    );
    await Promise.all(moved.map((next, index) => store.replace(records[index] ?? next, next)));
    const inReview = moved.filter(({ due }) => due);
    await assertDue(store, 'review', Number.MAX_SAFE_INTEGER, records, inReview);
    await assertDue(store, 'work', Number.MAX_SAFE_INTEGER, records, []);
    await assertDue(store, 'outbox', Number.MAX_SAFE_INTEGER, records, []);
  },

  async 'scan, if there is one, lists every record, even those replaced between its pages'(store) {
    if (!store.scan) return;
    const first = await Promise.all(crowd(() => stored(store)));
    const large = JSON.stringify(randomBytes(600_000).toString('base64'));
    const next = first.map((record, index) => completed(record, index ? '1' : large));
    const listed = new Map<string, OperationRecord>();
    const before = await store.scan({ limit: 7 });
    await Promise.all(next.map((record, index) => store.replace(first[index] ?? record, record)));
    for (let { cursor } = before; cursor !== undefined; ) {
      const page = await store.scan({ limit: 7, cursor });
      for (const record of page.records) listed.set(record.id, record);
      assert.notEqual(page.cursor, cursor, 'The cursor does not advance');
      cursor = page.cursor;
    }
    for (const [index, record] of next.entries()) {
      if (listed.has(record.id)) assertSame(listed.get(record.id), record);
      else
        assertSame(
          before.records.find(({ id }) => id === record.id),
          first[index],
        );
    }
  },

  ...OPTIONAL_RULES,
};
