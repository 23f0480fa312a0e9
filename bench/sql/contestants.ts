// Each makes a function that handles one key. Rivals get the same client, with its default settings.
import { createRequire } from 'node:module';
import { IdempotencyConfig, makeIdempotent } from '@aws-lambda-powertools/idempotency';
import { CachePersistenceLayer } from '@aws-lambda-powertools/idempotency/cache';
import { createClient } from '@redis/client';
import type { Context } from 'aws-lambda';
import { sql } from 'drizzle-orm';
import { drizzle } from 'drizzle-orm/node-postgres';
import mysql from 'mysql2/promise';
import pg from 'pg';
import { defineOperation, type Store } from 'semel';
import { mysqlStore } from 'semel/mysql';
import { fromDrizzle, postgresStore } from 'semel/postgres';
import { sqsHandler } from 'semel/sqs';
import { lambdaContext, sqsEvent } from 'semel/testing';
import { valkeyStore } from 'semel/valkey';
import { IdempotencyManager, MySqlIdempotencyStore, PostgresIdempotencyStore } from 'steadykey';
import { fromRoot } from '../../scripts/root.js';

type Contestant = (connectionString: string) => Promise<(key: string) => Promise<unknown>>;

const insertOrder = (key: string, tag = sql) => tag`INSERT INTO orders VALUES (${key})`;

const batchOf = (key: string) =>
  sqsEvent(...Array.from({ length: 10 }, (_, index) => ({ messageId: key + index, body: '{}' })));

function steadykeyOn(url: string): IdempotencyManager {
  const store = url.startsWith('postgres')
    ? new PostgresIdempotencyStore(new pg.Pool({ connectionString: url }))
    : new MySqlIdempotencyStore(mysql.createPool(url) as never);
  return new IdempotencyManager(store, { defaultTtlSeconds: 86_400 });
}

async function storeOn(url: string): Promise<Store> {
  if (url.startsWith('redis'))
    return valkeyStore({ client: await createClient({ url }).connect() });
  const store = url.startsWith('postgres')
    ? postgresStore({ db: new pg.Pool({ connectionString: url }) })
    : mysqlStore({ db: mysql.createPool(url) });
  await store.migrate();
  return store;
}

export const CONTESTANTS = {
  async steadykey(url) {
    const manager = steadykeyOn(url);
    return async (key) => (await manager.execute({ key }, async () => key)).value;
  },

  // Unlike Semel, it compares no payloads here: with that option, its cache layer fails every replay.
  async powertools(url) {
    const client = await createClient({ url }).connect();
    const handle = makeIdempotent(async ({ key }: { key: string }, _context: Context) => key, {
      persistenceStore: new CachePersistenceLayer({ client }),
      config: new IdempotencyConfig({ eventKeyJmesPath: 'key' }),
    });
    const context = lambdaContext(900);
    return (key) => handle({ key }, context);
  },

  async semel(url) {
    const operation = defineOperation({
      name: 'call',
      store: await storeOn(url),
      safeToRerun: true,
    });
    return (key) => operation.run({ scope: 'bench', key, payload: { key } }, () => key);
  },

  async steadykeyBatch(url) {
    const manager = steadykeyOn(url);
    return async (key) => {
      const { Records } = batchOf(key);
      await Promise.all(
        Records.map(({ messageId }) => manager.execute({ messageId }, async () => 1)),
      );
      return key;
    };
  },

  async semelBatch(url) {
    const operation = defineOperation({
      name: 'each',
      store: await storeOn(url),
      safeToRerun: true,
    });
    const consume = sqsHandler(operation, { key: ({ messageId }) => messageId }, () => 1);
    const context = lambdaContext(900);
    return async (key) => {
      const { batchItemFailures } = await consume(batchOf(key), context);
      return batchItemFailures.length === 0 && key;
    };
  },

  async dbos(connectionString) {
    const installed = createRequire(fromRoot('.cache/bench-sql/package.json'));
    const { DBOS } = installed('@dbos-inc/dbos-sdk');
    const { DrizzleDataSource } = installed('@dbos-inc/drizzle-datasource');
    const tag = installed('drizzle-orm').sql;
    await DrizzleDataSource.initializeDBOSSchema({ connectionString });
    const source = new DrizzleDataSource('orders', { connectionString });
    const insert = source.registerTransaction(
      async (key: string) => source.client.execute(insertOrder(key, tag)).then(() => key),
      { name: 'insert' },
    );
    const place = DBOS.registerWorkflow((key: string) => insert(key), { name: 'place' });
    const local = { runAdminServer: false, enableOTLP: false, logLevel: 'error' };
    DBOS.setConfig({ name: 'bench', systemDatabaseUrl: connectionString, ...local });
    await DBOS.launch();
    return (key) => DBOS.withNextWorkflowID(key, () => place(key));
  },

  async semelTransaction(connectionString) {
    const store = postgresStore({
      db: fromDrizzle(drizzle(new pg.Pool({ connectionString })), sql),
    });
    await store.migrate();
    const operation = defineOperation({ name: 'place', store, safeToRerun: true });
    return (key) =>
      operation.run({ scope: 'bench', key, payload: { key } }, (attempt) =>
        attempt.transaction((tx) => tx.execute(insertOrder(key)).then(() => ({ result: key }))),
      );
  },
} satisfies Record<string, Contestant>;
