import { defineOperation } from 'semel';
import { memoryStore } from 'semel/testing';
import { expect, it } from 'vitest';

it("gives each attempt a signal of its own, which the attempt's copies and proxies share", async () => {
  const operation = defineOperation({ name: 'pay', store: memoryStore(), safeToRerun: true });
  const attempts = [];
  for (const key of ['a', 'b'])
    await operation.run({ scope: 'user', key, payload: null }, (each) => void attempts.push(each));
  const [attempt, other] = attempts;

  expect(attempt.signal).toBeInstanceOf(AbortSignal);
  expect(other.signal).not.toBe(attempt.signal);
  for (const copy of [{ ...attempt }, Object.create(attempt), new Proxy(attempt, {})])
    expect(copy.signal).toBe(attempt.signal);
});
