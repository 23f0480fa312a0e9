import {
  BatchExecuteStatementCommand,
  BatchGetItemCommand,
  DeleteItemCommand,
  DynamoDBClient,
  GetItemCommand,
  PutItemCommand,
  QueryCommand,
  ScanCommand,
  TransactWriteItemsCommand,
} from '@aws-sdk/client-dynamodb';
import { checkSdkClient } from '../../checks/sdk-client.js';
import { type SdkRequest, sdkPoster } from './sdk-post.js';
import { aws4Signer } from './sdk-signer.js';
import type { ApiAction, Transport } from './transport.js';

export type Client = Pick<DynamoDBClient, 'send'>;

const COMMANDS = {
  BatchExecuteStatement: BatchExecuteStatementCommand,
  BatchGetItem: BatchGetItemCommand,
  DeleteItem: DeleteItemCommand,
  GetItem: GetItemCommand,
  PutItem: PutItemCommand,
  Query: QueryCommand,
  Scan: ScanCommand,
  TransactWriteItems: TransactWriteItemsCommand,
} satisfies Record<ApiAction, unknown>;

/** Sends through the AWS SDK. Without a client, it makes one on first use. */
export function sdkTransport(client: Client | undefined): Transport {
  if (client) checkSdkClient(client, '@aws-sdk/client-dynamodb', new GetItemCommand({} as never));
  return (action, input, abortSignal) => {
    client ??= defaultClient();
    // The compiler cannot tell that the command, the input and the output are those of one action.
    const Command = COMMANDS[action] as new (input: never) => unknown;
    return client.send(
      new Command(input as never) as never,
      abortSignal ? { abortSignal } : {},
    ) as never;
  };
}

type SendOptions = { readonly abortSignal?: AbortSignal };

/**
 * Building the SDK's middleware stack for each request costs a tenth of a call's CPU, and the SDK
 * reuses a built stack only for calls without options. So this client sends without options, and
 * adds the abort signal in a last middleware, which posts the request.
 */
function defaultClient(): Client {
  const signer = aws4Signer(() => client.config);
  const client: DynamoDBClient = new DynamoDBClient({
    cacheMiddleware: true,
    cacheEndpoints: true,
    signer,
  });
  const post = sdkPoster();
  const optionsByInput = new WeakMap<object, SendOptions>();
  client.middlewareStack.add(
    () =>
      async ({ input, request }) => ({
        response: await post(request as SdkRequest, optionsByInput.get(input)?.abortSignal),
      }),
    { step: 'deserialize', priority: 'low' },
  );
  function send(command: Parameters<DynamoDBClient['send']>[0], options: SendOptions): unknown {
    optionsByInput.set(command.input, options);
    return client.send(command);
  }
  return { send } as Client;
}
