import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import {
  GetQueueAttributesCommand,
  ReceiveMessageCommand,
  SendMessageCommand,
} from '@aws-sdk/client-sqs';
import { build } from 'esbuild';
import { execa } from 'execa';
import { defineOperation, RetryableError } from 'semel';
import { dynamoStore } from 'semel/dynamodb/lite';
import { messageIdKey, sqsHandler } from 'semel/sqs';
import { lambdaContext, sqsEvent, sqsRecord } from 'semel/testing';
import { expect, it, onTestFinished, vi } from 'vitest';
import { standIn } from '../../fixtures/stand-in.js';
import { checkout } from '../../support/bundle.js';
import { createQueue, createTable, sqsClient } from '../../support/services.js';
import { failuresOf, throwing } from './support.js';

/** Fails its message for good, so that it is made visible at once. */
const PROGRAM = `
  import { defineOperation, FinalError } from 'semel';
  import { dynamoStore } from 'semel/dynamodb/lite';
  import { messageIdKey, sqsHandler } from 'semel/sqs';
  const operation = defineOperation({ name: 'lite', store: dynamoStore(), safeToRerun: true });
  const options = { key: messageIdKey, reportBatchItemFailures: true };
  const handler = sqsHandler(operation, options, () => { throw new FinalError(); });
  handler(JSON.parse(process.argv[2]));
`;

it('a light handler changes the visibility of a failed message where no SDK is installed', async () => {
  const folder = mkdtempSync(join(tmpdir(), 'semel-lite-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const outfile = join(folder, 'handler.cjs');
  await build({
    stdin: { contents: PROGRAM, resolveDir: checkout },
    ...{ bundle: true, platform: 'node', mainFields: ['module', 'main'], outfile },
    external: ['@aws-sdk/client-*'],
  });
  const sqs = sqsClient();
  const { url: QueueUrl, arn } = await createQueue({ visibilitySeconds: 600 });
  await sqs.send(new SendMessageCommand({ QueueUrl, MessageBody: 'a' }));
  const { Messages } = await sqs.send(new ReceiveMessageCommand({ QueueUrl }));
  const receiptHandle = Messages[0].ReceiptHandle;
  const Records = [{ ...sqsRecord({ body: 'a' }), receiptHandle, eventSourceARN: arn }];

  const { stdout } = await execa(process.execPath, [outfile, JSON.stringify({ Records })], {
    env: { SEMEL_TABLE: await createTable(), SEMEL_LOG: 'on', NODE_PATH: '' },
  });
  expect(stdout).toContain('"type":"executed"');
  expect(stdout).not.toContain('hide-failed');
  const { Attributes } = await sqs.send(
    new GetQueueAttributesCommand({ QueueUrl, AttributeNames: ['All'] }),
  );
  expect(Attributes.ApproximateNumberOfMessages).toBe('1');
});

async function failOne(options = {}) {
  const onEvent = vi.fn();
  const credentials = () => ({ accessKeyId: 'local', secretAccessKey: 'a', sessionToken: 'own' });
  const store = dynamoStore({ tableName: await createTable(), credentials });
  const handler = sqsHandler(
    defineOperation({ name: 'lite', store, safeToRerun: true, onEvent }),
    { key: messageIdKey, reportBatchItemFailures: true, ...options },
    throwing(new RetryableError()),
  );
  const response = await handler(sqsEvent({ body: 'a', messageId: 'a' }), lambdaContext());
  expect(failuresOf(response)).toEqual(['a']);
  return onEvent.mock.calls.map(([event]) => event).filter(({ type }) => type === 'hide-failed');
}

it("it signs with the store's credentials, and reports an entry that SQS refuses", async () => {
  onTestFinished(() => vi.unstubAllEnvs());
  const requests = await standIn('SQS', () => [200, { Failed: [{ Id: '0', Code: 'No' }] }]);
  expect(await failOne()).toMatchObject([{ error: { name: 'No' } }]);
  expect(requests.map(({ headers }) => headers['x-amz-security-token'])).toEqual(['own']);
  expect(JSON.parse(requests[0].body).QueueUrl).toMatch(/\/123456789012\/test$/);
});

it("it still prefers the user's client", async () => {
  const send = vi.fn(async () => ({}));
  expect(await failOne({ client: { send } })).toEqual([]);
  expect(send).toHaveBeenCalledOnce();
});
