import { once } from 'node:events';
import { createServer } from 'node:http';
import { ScanCommand } from '@aws-sdk/client-dynamodb';
import { dynamoStore } from 'semel/dynamodb';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { claimed } from '../../fixtures/records.js';
import { standIn as answering, authorizationBySdk } from '../../fixtures/stand-in.js';
import { createTable, dynamoClient } from '../../support/services.js';

/** Takes the place of DynamoDB for the clients made from now on. */
async function standIn(respond) {
  const server = createServer(respond).listen(0, '127.0.0.1');
  await once(server, 'listening');
  vi.stubEnv('AWS_ENDPOINT_URL_DYNAMODB', `http://127.0.0.1:${server.address().port}`);
  onTestFinished(() => {
    vi.unstubAllEnvs();
    server.closeAllConnections();
    server.close();
  });
  return server;
}

describe("the store's own client", () => {
  it('closes the connection of the call that is aborted, and of no other', async () => {
    const server = await standIn(() => {});
    const store = dynamoStore({ tableName: 'table' });
    const calls = [];
    for (const id of ['a', 'b']) {
      const controller = new AbortController();
      const failure = store.get(id, { signal: controller.signal }).catch((error) => error);
      const [{ socket }] = await once(server, 'request');
      calls.push({ controller, failure, socket });
    }
    calls[0].controller.abort();
    await once(calls[0].socket, 'close').catch(() => {});

    expect(await calls[0].failure).toMatchObject({ name: 'AbortError' });
    expect(calls[1].socket.destroyed).toBe(false);
    calls[1].controller.abort();
  });

  it("signs each try as the SDK's own signer would", async () => {
    vi.stubEnv('AWS_SESSION_TOKEN', 'token');
    const requests = await answering('DYNAMODB', (_, count) => [count === 1 ? 500 : 200, {}]);
    await dynamoStore({ tableName: 'table' }).create(claimed());

    expect(requests).toHaveLength(2);
    for (const each of requests) {
      expect(each.headers['x-amz-security-token']).toBe('token');
      expect(each.headers.authorization).toBe(await authorizationBySdk(each));
    }
  });

  it('sends no write again once it is aborted', async () => {
    const controller = new AbortController();
    const respond = vi.fn((_, response) => {
      response.writeHead(500).end('{}', () => controller.abort());
    });
    await standIn(respond);
    const write = dynamoStore({ tableName: 'table' }).create(claimed(), {
      signal: controller.signal,
    });

    await expect(write).rejects.toThrow();
    expect(respond).toHaveBeenCalledOnce();
  });

  it('does not take the end of its time for a fault to retry', async () => {
    const controller = new AbortController();
    await standIn(() => controller.abort(new DOMException('Too slow', 'TimeoutError')));
    const read = dynamoStore({ tableName: 'table' }).get('a', { signal: controller.signal });

    await expect(read).rejects.toMatchObject({ name: 'AbortError', $metadata: { attempts: 1 } });
  });

  it('tries again when the connection breaks, before the reply or within it', async () => {
    const respond = vi
      .fn((_, response) => response.end('{}'))
      .mockImplementationOnce(({ socket }) => socket.destroy())
      .mockImplementationOnce(({ socket }, response) => response.write('{', () => socket.end()));
    await standIn(respond);

    await expect(dynamoStore({ tableName: 'table' }).get('a')).resolves.toBeUndefined();
    expect(respond).toHaveBeenCalledTimes(3);
  });

  it("signs with the server's date after a refusal for a wrong clock", async () => {
    const refusal = JSON.stringify({ __type: 'InvalidSignatureException', message: 'Too early' });
    const respond = vi
      .fn((_, response) => response.end('{}'))
      .mockImplementationOnce((_, response) =>
        response.writeHead(400, { date: 'Sun, 15 Jun 2098 12:00:00 GMT' }).end(refusal),
      );
    await standIn(respond);
    await dynamoStore({ tableName: 'table' }).get('a');

    expect(respond.mock.calls[1][0].headers['x-amz-date']).toMatch(/^20980615T/);
  });
});

describe('warmUp', () => {
  it('reaches the table and writes nothing', async () => {
    const TableName = await createTable();
    const client = dynamoClient();
    const send = vi.spyOn(client, 'send');
    await dynamoStore({ tableName: TableName, client }).warmUp();

    expect(send).toHaveBeenCalledTimes(2);
    expect(await client.send(new ScanCommand({ TableName }))).toMatchObject({ Count: 0 });
  });

  it('lets a function start although the table is unnamed, missing or silent', async () => {
    await expect(dynamoStore().warmUp()).resolves.toBeUndefined();
    await expect(dynamoStore({ tableName: 'missing' }).warmUp()).resolves.toBeUndefined();
    await standIn(() => {});
    await expect(dynamoStore({ tableName: 'table' }).warmUp()).resolves.toBeUndefined();
  });
});
