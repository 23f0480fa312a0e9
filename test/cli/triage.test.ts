import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ISSUER, LOST_CONNECTION, openShop } from '../admin/shop.js';
import { builtCli } from './support.js';

const service = builtCli();
const SURE = ['--reason', 'Checked', '--yes'];

async function shop(options) {
  const cli = await service();
  const as = (id, action, ...more) => cli.semel('resolve', id, '--as', action, ...more, ...SURE);
  return { ...cli, as, ...(await openShop(cli.store, options)) };
}

test('after a bad deploy the bug is retried, and the two real doubts stay held', async () => {
  const { semel, badDeploy, post, charges } = await shop();
  const { doubts, bugs } = await badDeploy(12);
  const { stdout } = await semel('list');
  expect(stdout).toMatch(new RegExp(`12 +order +TypeError\n2 +order +${LOST_CONNECTION}`));
  expect(stdout).toContain('POST /carts/*/orders, request ');

  const blind = await semel('resolve', '--operation', 'order', '--as', 'retry', ...SURE);
  expect(blind.exitCode).toBe(1);
  expect(blind.stdout).toMatch(/UND_ERR_SOCKET\n +Risk: high/);
  expect(blind.stderr).toMatch(/different causes.*Nothing was changed/);

  const verified = await semel('resolve', '--operation', 'order', '--as', 'verify', '--dry-run');
  expect(verified.stdout).toContain('14 operations would be decided');

  const retried = await semel('resolve', '--error', 'typeerror', '--as', 'retry', ...SURE);
  expect(retried.stdout).toContain('12 operations decided');
  for (const cart of bugs) expect((await post(cart)).statusCode).toBe(201);
  for (const cart of doubts) expect((await post(cart)).statusCode).toBe(409);
  expect(charges).toEqual([...doubts, ...bugs]);
});

test('advice after a bulk decision names its operations, unless it is for all', async () => {
  const { semel, json, loseReply, reconcileNow } = await shop({ inStep: true });
  const ids = [await loseReply('a'), await loseReply('b')];
  await reconcileNow();
  const verified = await semel('resolve', '--operation', 'order', '--as', 'verify', ...SURE);
  for (const [id, cart] of [
    [ids[0], 'a'],
    [ids[1], 'b'],
  ]) {
    const { text } = (await json('show', id)).recommended;
    expect(text).toContain(`PAY-${cart}`);
    expect(verified.stderr).toContain(`${id}\n  ${text}`);
  }

  const { stderr } = await semel('resolve', ...ids, '--as', 'retry', ...SURE);
  expect(stderr.match(/It runs again/g)).toHaveLength(1);
  expect(stderr).not.toContain(ids[0]);
});

test('a bulk decision that the store cuts short says how many it did not reach', async () => {
  const { semel, unknown, directory } = await service();
  const ids = await Promise.all(Array.from({ length: 27 }, (_, key) => unknown(`key-${key}`)));
  const module = join(directory, 'failing-store.js');
  await writeFile(
    module,
    `import { dynamoStore } from 'semel/dynamodb';
    export default { ...dynamoStore(), replace: () => Promise.reject(new Error('Down')) };`,
  );
  const { stderr } = await semel('resolve', ...ids, '--store', module, '--as', 'retry', ...SURE);
  expect(stderr.match(/^\w{32} may or may not have been decided/gm)).toHaveLength(25);
  expect(stderr).toContain('The run stopped before 2 operations.');
});

test("a step's result is required, and a wrong one is amended without a second charge", async () => {
  const { as, json, loseReply, post, charges } = await shop({ inStep: true });
  const id = await loseReply('cart');
  const step = ['--step', 'charge'];
  expect((await as(id, 'completed', ...step)).stderr).toContain('Give what step charge returns');
  await as(id, 'completed', ...step, '--result', 'null');
  expect((await post('cart')).statusCode).toBe(500);
  expect((await json('show', id)).recommended.action).toBe('amend');
  await as(id, 'amend', ...step, '--result', '{"id":"ch_1"}');
  expect(await post('cart')).toMatchObject({ statusCode: 201, body: '{"chargeId":"ch_1"}' });
  expect(charges).toHaveLength(1);
});

test('a response is checked and previewed, and repeating the decision is no refusal', async () => {
  const { as, loseReply, post } = await shop();
  const id = await loseReply('cart');
  const bare = await as(id, 'failed', '--result', '{"error":"declined"}');
  expect([bare.exitCode, bare.stderr]).toEqual([1, expect.stringContaining('with a statusCode')]);
  const declined = ['--result', '{"statusCode":402,"body":"declined"}'];
  expect((await as(id, 'failed', ...declined)).stdout).toMatch(
    /A retry then +HTTP 402 .* declined/,
  );
  expect(await post('cart')).toMatchObject({ statusCode: 402, body: 'declined' });
  const again = await as(id, 'failed', ...declined);
  expect([again.exitCode, again.stderr]).toEqual([0, expect.stringContaining('recorded already')]);
});

test('compensate is called risky where nothing can compensate, and the 201 comes back', async () => {
  const { as, post, idOf, reconcileNow } = await shop();
  await post('cart');
  expect((await as(idOf('cart'), 'compensate')).stdout).toMatch(/Risk +high. Nothing that ran/);
  await reconcileNow();
  expect((await post('cart')).statusCode).toBe(201);
});

test("support finds a record by key, by a step's id and by the provider's reference", async () => {
  const { semel, json, loseReply } = await shop({ inStep: true });
  const id = await loseReply('cart');
  await loseReply('other');
  const byKey = ['show', '--operation', 'order', '--key', ' "cart" ', '--scope'];
  expect((await semel(...byKey, 'ann lee')).stderr).toContain('"jwt ISSUER SUB"');
  const found = await json(...byKey, `jwt ${ISSUER} ann%20lee`);
  expect(found.recommended.text).toContain('gave the reference PAY-cart');
  expect((await json('show', found.steps[0].id)).operationId).toBe(id);
  expect(await json('list', '--reference', 'PAY-cart')).toMatchObject([{ operationId: id }]);
});
