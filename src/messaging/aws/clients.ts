import { checkSdkClient } from '../../checks/sdk-client.js';
import { invalidUse } from '../../core/errors.js';

/** An AWS SDK client, typed loosely so that users need not install the ones that they do not use. */
export interface AwsClient {
  send(command: never, options?: never): unknown;
}

type SqsSdk = Pick<
  typeof import('@aws-sdk/client-sqs'),
  'SendMessageBatchCommand' | 'ChangeMessageVisibilityBatchCommand'
>;
export type Sqs = SqsSdk & { readonly client: import('@aws-sdk/client-sqs').SQSClient };

export function lazySqs(given: AwsClient | undefined): () => Promise<Sqs> {
  let client = given as Sqs['client'] | undefined;
  return async () => {
    // The package itself: an ESM bundle would lift a static import in a file of ours to its top.
    const { SQSClient, SendMessageBatchCommand, ChangeMessageVisibilityBatchCommand } =
      await import('@aws-sdk/client-sqs');
    if (given)
      checkSdkClient(given, '@aws-sdk/client-sqs', new SendMessageBatchCommand({} as never));
    // By default the SDK would call whatever host a queue URL names.
    client ??= new SQSClient({ useQueueUrlAsEndpoint: false });
    return { client, SendMessageBatchCommand, ChangeMessageVisibilityBatchCommand };
  };
}

export interface EventEntry {
  readonly EventBusName: string;
  readonly Source: string;
  readonly DetailType: string;
  readonly Detail: string;
}

export type PutEvents = (
  entries: EventEntry[],
  signal: AbortSignal | undefined,
) => Promise<{
  Entries?: { EventId?: string | undefined; ErrorCode?: string | undefined }[] | undefined;
}>;

export function lazyEventBridge(given: AwsClient | undefined): () => Promise<PutEvents> {
  let client = given as import('@aws-sdk/client-eventbridge').EventBridgeClient | undefined;
  return async () => {
    // The `catch` also tells bundlers that the package is optional.
    const sdk = await import('@aws-sdk/client-eventbridge').catch((cause: unknown) => {
      throw invalidUse(
        'Sending to EventBridge needs its client. Run: npm install @aws-sdk/client-eventbridge',
        { cause },
      );
    });
    const ready = client ?? new sdk.EventBridgeClient({});
    client = ready;
    return (Entries, signal) =>
      ready.send(new sdk.PutEventsCommand({ Entries }), signal && { abortSignal: signal });
  };
}

/** Both services report a failed entry inside an HTTP 200. */
export function entryError(code: string | undefined): Error {
  return Object.assign(new Error('The service did not accept the message'), {
    name: code ?? 'NotAccepted',
  });
}
