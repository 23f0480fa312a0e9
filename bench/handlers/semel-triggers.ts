import type { Context } from 'aws-lambda';
import { defineOperation, eventHandler, idempotent } from 'semel';
import { dynamoStore } from 'semel/dynamodb';
import { dynamoStreamHandler, kinesisHandler } from 'semel/streams';
import type { BusEvent } from '../trigger-events.js';

const operation = defineOperation({ name: 'bench', store: dynamoStore(), safeToRerun: true });

export const kinesis = kinesisHandler(operation, {}, async () => 'done');
export const dynamodb = dynamoStreamHandler(operation, {}, async () => 'done');
export { dynamodb as dynamodbInOrder, kinesis as kinesisInOrder };
export const event = eventHandler(operation, {}, async ({ reply }: BusEvent) => ({ body: reply }));

class Service {
  @idempotent(operation, {
    scope: 'bench',
    key: ({ id }: BusEvent) => id,
    fingerprint: ({ detail }: BusEvent) => detail,
  })
  async handler({ reply }: BusEvent, _context: Context): Promise<object> {
    return { body: reply };
  }
}
const service = new Service();
export const method = service.handler.bind(service);
