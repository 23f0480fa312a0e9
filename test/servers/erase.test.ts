import { Valkey } from 'iovalkey';
import { defineOperation } from 'semel';
import { audit, erase } from 'semel/admin';
import { valkeyStore } from 'semel/valkey';
import { expect, onTestFinished, test } from 'vitest';
import { startValkey } from '../../infra/local/valkey.js';
import { Admin } from '../../src/admin/admin.js';

test("on Valkey, an erasure leaves nothing of a caller's in any key", async () => {
  const server = await startValkey();
  const client = new Valkey(server.port, '127.0.0.1');
  onTestFinished(async () => {
    await client.quit();
    await server.stop();
  });
  const store = valkeyStore({ client });
  const pay = defineOperation({ name: 'pay', store, safeToRerun: false });
  const input = (scope, key) => ({ scope, key, payload: null, subject: `${scope} Smith` });
  for (const scope of ['ann', 'bob']) await pay.run(input(scope, 'paid'), () => `${scope} Smith`);
  await expect(pay.run(input('ann', 'held'), () => Promise.reject(new Error()))).rejects.toThrow();
  const admin = new Admin(store, async () => 'ops');
  const { operationId, revision } = await admin.find(pay.idFor({ scope: 'ann', key: 'held' }));
  await admin.resolve({ operationId, revision, action: 'failed', reason: 'ann Smith called' });

  expect(await erase({ store, scope: 'ann', reason: 'Request 1' })).toMatchObject({ erased: 3 });
  const keys = await client.keys('*');
  const stored = JSON.stringify(await Promise.all(keys.map((key) => client.hgetall(key))));
  expect(stored).toContain('bob Smith');
  expect(stored).not.toContain('ann Smith');
  expect((await audit({ store })).entries.map(({ action }) => action).sort()).toEqual([
    'erase',
    'failed',
  ]);
});
