import type {
  AttributeValue,
  BatchStatementRequest,
  ConditionalCheckFailedException,
  Put,
} from '@aws-sdk/client-dynamodb';
import type { BatchLimits } from '../../runtime/batches.js';
import { type Flush, gather, type Request } from '../gather.js';
import { BatchPermission } from './batch-permission.js';
import type { Connection } from './connection.js';
import { retryContention } from './contention.js';
import type { Item } from './item.js';
import type { ReadItem } from './reader.js';
import { sizeOfItem } from './size.js';
import { isNamed } from './transport.js';

const BATCH_LIMITS: BatchLimits<Swap> = {
  // DynamoDB's limit for one `BatchExecuteStatement`.
  maxCount: 25,
  // It documents no limit on the size. This is a quarter of what a transaction takes.
  size: { maxBytes: 1024 * 1024, bytesOf: ({ item }) => sizeOfItem(item) },
};

const DENIED_ADVICE =
  'This role may not write in batches, so each record is written in a request of its own. ' +
  'To save requests, grant it dynamodb:PartiQLInsert and dynamodb:PartiQLUpdate on the table.';

/** The attributes that a write may set or drop. */
const MUTABLE = ['format', 'revision', 'body', 'blocks', 'dueShard', 'dueAtMs', 'expiresAt'];

/** A conditional write of one item. */
export interface Swap extends Request {
  readonly item: Item;
  /** The stored revision that the write expects, or `undefined` for no item. */
  readonly revision: string | undefined;
}

export type SwapResult =
  { readonly kind: 'written' } | { readonly kind: 'conflict'; readonly item: Item | undefined };

export type WriteItem = (swap: Swap) => Promise<SwapResult>;

export function conditionalPut(tableName: string, { item, revision }: Swap): Put {
  const put = {
    TableName: tableName,
    Item: item,
    ReturnValuesOnConditionCheckFailure: 'ALL_OLD',
  } as const;
  return revision === undefined
    ? { ...put, ConditionExpression: 'attribute_not_exists(pk)' }
    : {
        ...put,
        ConditionExpression: 'revision = :seen',
        ExpressionAttributeValues: { ':seen': { S: revision } },
      };
}

/** Conditional writes. Those that are ready together go out together, each with its own outcome. */
export function itemWriter(connection: Connection, read: ReadItem): WriteItem {
  const permission = new BatchPermission(connection, DENIED_ADVICE);

  function writeOne(swap: Swap): Promise<SwapResult> {
    return retryContention(swap.signal, async () => {
      try {
        await connection.send('PutItem', conditionalPut(connection.tableName, swap), swap.signal);
        return { kind: 'written' };
      } catch (error) {
        if (!isNamed(error, 'ConditionalCheckFailedException')) throw error;
        return conflict(swap, (error as ConditionalCheckFailedException).Item);
      }
    });
  }

  /** A refusal need not include the stored item, and a batch's often does not. It is then read. */
  async function conflict(swap: Swap, item: Item | undefined): Promise<SwapResult> {
    return { kind: 'conflict', item: item ?? (await read(swap)) };
  }

  const writeBatch: Flush<Swap, SwapResult> = async (batch, signal) => {
    const Statements = batch.map((swap) => statement(connection.tableName, swap));
    const { Responses = [] } = await connection.send(
      'BatchExecuteStatement',
      { Statements },
      signal,
    );
    return batch.map((swap, index): SwapResult | Promise<SwapResult> => {
      const response = Responses[index];
      if (response && !response.Error) return { kind: 'written' };
      const code = response?.Error?.Code;
      if (code === 'DuplicateItem' || code === 'ConditionalCheckFailed')
        return conflict(swap, response?.Error?.Item);
      if (code === 'AccessDenied') return permission.fallBackTo(writeOne(swap));
      // Throttled or unknown. Alone it gets the transport's retries, and repeating a swap is safe.
      return writeOne(swap);
    });
  };

  return gather(BATCH_LIMITS, async (batch, signal) => {
    // PartiQL takes only a name, which would reach this account's table and not the ARN's.
    if (batch.length === 1 || permission.denied || connection.tableName.startsWith('arn:'))
      return batch.map(writeOne);
    return writeBatch(batch, signal).catch((error: unknown) => {
      if (isNamed(error, 'AccessDeniedException'))
        return batch.map((swap) => permission.fallBackTo(writeOne(swap)));
      // Whatever made the batch invalid must not fail the writes that merely shared it.
      if (isNamed(error, 'ValidationException')) return batch.map(writeOne);
      throw error;
    });
  });
}

/** Only fixed names enter the text. Table names cannot hold a quote, and values are parameters. */
function statement(tableName: string, { key, item, revision }: Swap): BatchStatementRequest {
  const table = `"${tableName}"`;
  const present = MUTABLE.filter((name) => item[name]);
  const values = present.map((name) => item[name] as AttributeValue);
  if (revision === undefined) {
    const members = present.map((name) => `'${name}':?`).join(',');
    return {
      Statement: `INSERT INTO ${table} VALUE {'pk':?,${members}}`,
      Parameters: [{ S: key }, ...values],
    };
  }
  const changes = MUTABLE.map((name) => (item[name] ? `SET "${name}"=?` : `REMOVE "${name}"`)).join(
    ' ',
  );
  return {
    Statement: `UPDATE ${table} ${changes} WHERE pk=? AND revision=?`,
    Parameters: [...values, { S: key }, { S: revision }],
  };
}
