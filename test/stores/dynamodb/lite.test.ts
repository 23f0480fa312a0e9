import { once } from 'node:events';
import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { defineOperation } from 'semel';
import { dynamoStore as sdkStore } from 'semel/dynamodb';
import { dynamoStore } from 'semel/dynamodb/lite';
import { storeContract } from 'semel/testing';
import { afterEach, describe, expect, it, vi } from 'vitest';
import { environmentSettings } from '../../../src/stores/dynamodb/lite/settings.js';
import { liteTransport } from '../../../src/stores/dynamodb/lite/transport.js';
import { sdkTransport } from '../../../src/stores/dynamodb/sdk-transport.js';
import { authorizationBySdk, standIn } from '../../fixtures/stand-in.js';
import { failureOf, request } from '../../fixtures/world.js';
import { createTable } from '../../support/services.js';

afterEach(() => {
  vi.unstubAllEnvs();
  vi.useRealTimers();
});

const ok = () => [200, {}];
const get = (options, signal) =>
  dynamoStore({ tableName: 'table', ...options }).get('a', { signal });
const keysOf = (accessKeyId) => ({ accessKeyId, secretAccessKey: 'secret' });
const signerOf = ({ headers }) => headers.authorization.match(/Credential=(\w+)/)[1];

describe('the contract', () => {
  const makeStore = async () => dynamoStore({ tableName: await createTable() });
  for (const { name, run } of storeContract(makeStore)) it(name, run);
});

describe('beside the SDK', () => {
  const bytes = new Uint8Array([9, 0, 255, 254, 9]).subarray(1, 4);
  const Item = { pk: { S: 'naïve 😀' }, B: { L: [{ B: bytes }] }, BS: { BS: [bytes] } };
  const Key = { pk: { S: 'a' } };
  const TableName = 'table';

  it.each([
    ['PutItem', { TableName, Item, ReturnValuesOnConditionCheckFailure: 'ALL_OLD' }],
    ['GetItem', { TableName, Key, ConsistentRead: true }],
    ['DeleteItem', { TableName, Key }],
    ['Query', { TableName, Limit: 2, ExclusiveStartKey: undefined }],
    ['BatchGetItem', { RequestItems: { table: { Keys: [Key] } } }],
    ['BatchExecuteStatement', { Statements: [{ Statement: '?', Parameters: [{ B: bytes }] }] }],
    ['TransactWriteItems', { TransactItems: [{ Put: { TableName, Item } }] }],
  ])(
    "%s has the same content, and the signature that the SDK's signer gives",
    async (action, input) => {
      vi.stubEnv('AWS_SESSION_TOKEN', 'token');
      const requests = await standIn('DYNAMODB', ok);
      const client = new DynamoDBClient({});
      await sdkTransport(client)(action, input);
      await liteTransport(environmentSettings())(action, input);

      const [sdk, lite] = requests.map(({ url, headers, body }) => ({
        url,
        headers: ['host', 'content-type', 'x-amz-target', 'x-amz-security-token'].map(
          (name) => headers[name],
        ),
        input: JSON.parse(body, (name, value) =>
          name === 'ClientRequestToken' ? value.length : value,
        ),
      }));
      expect(lite).toEqual(sdk);

      expect(requests[1].headers.authorization).toBe(await authorizationBySdk(requests[1]));
    },
  );

  it("a commit's bytes, and the item of a failed condition, come back the same", async () => {
    const tableName = await createTable();
    const item = { pk: 'order', B: bytes, BS: new Set([bytes]), nested: { B: 'text' } };
    const Put = {
      ...{ TableName: tableName, Item: item, ConditionExpression: 'attribute_not_exists(pk)' },
      ReturnValuesOnConditionCheckFailure: 'ALL_OLD',
    };
    const commit = (makeStore, key) =>
      defineOperation({ name: 'pay', store: makeStore({ tableName }), safeToRerun: true }).run(
        { ...request, key },
        (attempt) => attempt.commit({ result: key, writes: [{ Put }] }),
      );
    await commit(dynamoStore, 'first');
    for (const [key, makeStore] of Object.entries({ sdkStore, dynamoStore }))
      expect((await failureOf(commit(makeStore, key))).item).toEqual(item);
  });

  it.each(['us-east-1', 'us-gov-west-1', 'cn-north-1', 'ap-southeast-7', 'eusc-de-east-1'])(
    'the host in %s is the same',
    (Region) => {
      vi.stubEnv('AWS_REGION', Region);
      vi.stubEnv('AWS_IGNORE_CONFIGURED_ENDPOINT_URLS', 'true');
      const { endpoint } = environmentSettings()({ id: 'DynamoDB', name: 'dynamodb' });
      expect(endpoint.href).toBe(
        new DynamoDBClient({}).config.endpointProvider({ Region }).url.href,
      );
    },
  );
});

describe('failures', () => {
  it.each([
    [500, { __type: 'a#InternalServerError', message: 'why' }, 'InternalServerError', 'why', 4],
    [400, { __type: 'a#ThrottlingException', message: 'why' }, 'ThrottlingException', 'why', 4],
    [
      400,
      { __type: 'ProvisionedThroughputExceededException' },
      'ProvisionedThroughputExceededException',
      'HTTP 400',
      4,
    ],
    [502, '<html>', 'UnknownError', 'HTTP 502', 4],
    [400, { __type: 'a#AccessDeniedException', Message: 'why' }, 'AccessDeniedException', 'why', 1],
    [302, '', 'UnknownError', 'HTTP 302', 1],
  ])('%i %j is a %s, "%s", after %i tries', async (status, body, name, message, tries) => {
    const requests = await standIn('DYNAMODB', () => [status, body]);
    await expect(get()).rejects.toMatchObject({ name, message });
    expect(requests).toHaveLength(tries);
  });

  it.each(['', '{"Item":'])(
    'a 200 with the body "%s" does not mean that the key is free',
    async (body) => {
      await standIn('DYNAMODB', () => [200, body]);
      await expect(get()).rejects.toThrow(SyntaxError);
    },
  );

  it('a transaction keeps its token when it is sent again', async () => {
    const requests = await standIn('DYNAMODB', (_, count) => [count === 1 ? 500 : 200, {}]);
    await liteTransport(environmentSettings())('TransactWriteItems', { TransactItems: [] });
    expect(requests[1].body).toBe(requests[0].body);
  });

  it('an abort closes the connection, and nothing is sent again', async () => {
    const controller = new AbortController();
    const requests = await standIn('DYNAMODB', () => controller.abort());
    await expect(get({}, controller.signal)).rejects.toMatchObject({ name: 'AbortError' });
    if (!requests[0].socket.destroyed) await once(requests[0].socket, 'close');
    await expect(get({}, controller.signal)).rejects.toMatchObject({ name: 'AbortError' });
    expect(requests).toHaveLength(1);
  });

  it.each([
    ['reset', ({ socket }) => void socket.resetAndDestroy()],
    ['silent', (_, controller) => controller.abort()],
  ])('when every kept connection is %s, only one of them is tried', async (_, fail) => {
    const dead = new Set();
    const controller = new AbortController();
    const requests = await standIn('DYNAMODB', (each) =>
      dead.has(each.socket) ? fail(each, controller) : ok(),
    );
    const send = liteTransport(environmentSettings());
    await Promise.all(Array.from({ length: 8 }, () => send('GetItem', {})));
    for (const { socket } of requests) dead.add(socket);

    await send('GetItem', {}, controller.signal).catch(() => send('GetItem', {}));
    expect(dead.size).toBe(8);
    expect(requests.slice(8).map(({ socket }) => dead.has(socket))).toEqual([true, false]);
  });
});

describe('settings', () => {
  it('credentials are fetched once for simultaneous calls, and again before they expire', async () => {
    vi.useFakeTimers({ toFake: ['Date'] });
    const requests = await standIn('DYNAMODB', ok);
    let count = 0;
    const send = liteTransport(
      environmentSettings(async () => {
        if (++count === 1) throw new Error('not yet');
        return { ...keysOf(`key${count}`), expiration: new Date(Date.now() + 3_600_000) };
      }),
    );
    await expect(send('GetItem', {})).rejects.toThrow('not yet');
    await Promise.all([send('GetItem', {}), send('GetItem', {})]);
    for (const minutes of [54, 2]) {
      vi.advanceTimersByTime(minutes * 60_000);
      await send('GetItem', {});
    }
    expect(requests.map(signerOf)).toEqual(['key2', 'key2', 'key2', 'key3']);
  });

  it('a fetch of credentials that never ends does not hold up the next try', async () => {
    vi.useFakeTimers({ toFake: ['Date'] });
    const provider = vi.fn(() => keysOf('second')).mockReturnValueOnce(new Promise(() => {}));
    const { credentials } = environmentSettings(provider)({ id: 'DynamoDB', name: 'dynamodb' });
    credentials();
    vi.advanceTimersByTime(2500);
    const next = credentials();
    expect(provider).toHaveBeenCalledTimes(2);
    expect(await next).toEqual(keysOf('second'));
  });

  it('credentials that cannot be renewed serve until they expire', async () => {
    vi.useFakeTimers({ toFake: ['Date'] });
    const first = { ...keysOf('first'), expiration: new Date(Date.now() + 60_000) };
    const provider = vi.fn().mockResolvedValueOnce(first).mockRejectedValue(new Error('down'));
    const { credentials } = environmentSettings(provider)({ id: 'DynamoDB', name: 'dynamodb' });
    expect([await credentials(), await credentials()]).toEqual([first, first]);
    vi.advanceTimersByTime(60_000);
    await expect(credentials()).rejects.toThrow('down');
  });

  it.each([
    [{ AWS_REGION: '' }, 'AWS_REGION is not set'],
    [{ AWS_PROFILE: 'dev' }, 'AWS_PROFILE is set'],
    [{ AWS_ACCESS_KEY_ID: '' }, 'as under SnapStart'],
    [{ AWS_ENDPOINT_URL_DYNAMODB: 'localhost:8000' }, 'is no http or https URL'],
  ])('%j is refused, and not taken for an outage', async (variables, reason) => {
    for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
    const store = dynamoStore({ tableName: 'table' });
    const error = await failureOf(
      defineOperation({ name: 'pay', store, safeToRerun: true }).run(request, vi.fn()),
    );
    expect(error).toMatchObject({
      code: 'SEMEL_INVALID_USE',
      message: expect.stringContaining(reason),
    });
  });

  it.each([
    ['AWS_USE_FIPS_ENDPOINT', 'true'],
    ['AWS_USE_DUALSTACK_ENDPOINT', 'true'],
    ['AWS_REGION', 'us-iso-east-1'],
  ])('%s=%s needs an endpoint', (name, value) => {
    vi.stubEnv(name, value);
    const settings = () => environmentSettings()({ id: 'SQS', name: 'sqs' });
    expect(settings().endpoint.hostname).toBe('127.0.0.1');
    vi.stubEnv('AWS_IGNORE_CONFIGURED_ENDPOINT_URLS', 'true');
    expect(settings).toThrow(new RegExp(`${name} .* Name the host in AWS_ENDPOINT_URL_SQS`));
  });

  it('a client is refused, and so are keys in place of a function, without quoting them', async () => {
    expect(() => dynamoStore({ client: {} })).toThrow("there is no option 'client'");
    expect(() => dynamoStore({ credentials: keysOf('key') })).toThrow("credentials is '(hidden)'");
    await expect(get({ credentials: () => ({}) })).rejects.toThrow('returned no accessKeyId');
  });
});
