import { randomUUID } from 'node:crypto';
import { sql } from 'drizzle-orm';
import { drizzle as drizzleOnMysql } from 'drizzle-orm/mysql2';
import { drizzle as drizzleOnPg } from 'drizzle-orm/node-postgres';
import { CamelCasePlugin, Kysely, sql as kyselySql, MysqlDialect, PostgresDialect } from 'kysely';
import mysql from 'mysql2/promise';
import pg from 'pg';
import { defineOperation } from 'semel';
import { mysqlStore } from 'semel/mysql';
import { fromDrizzle, fromKysely, fromPrisma, postgresStore } from 'semel/postgres';
import { inject, onTestFinished } from 'vitest';
import { startRelay } from '../../../infra/local/sql/relay.js';
import { fromRoot } from '../../../scripts/root.js';

const urls = inject('sqlUrls');
export const engines = Object.keys(urls).filter((name) => name !== 'PgBouncer');
export const innoDbEngines = engines.filter((name) => name !== 'PostgreSQL');
/** Every server with its driver, and every ORM on each dialect. */
export const setups = [
  ...Object.keys(urls).map((engine) => [engine, 'driver']),
  ...engines
    .slice(0, 2)
    .flatMap((engine) => ['Kysely', 'Drizzle', 'Prisma'].map((orm) => [engine, orm])),
  ...(urls.MySQL ? [['MySQL', 'Prisma as text']] : []),
];

const isPostgres = (url) => url.startsWith('postgres');
const newName = () => `t${randomUUID().slice(0, 8)}`;

export const poolOn = (url, size = 10) =>
  isPostgres(url)
    ? new pg.Pool({ connectionString: url, max: size })
    : mysql.createPool({ uri: url, connectionLimit: size });

/** pg needs this of every program, unless Semel is given the pool itself. */
function listening(pool) {
  if (pool instanceof pg.Pool)
    pool.on('error', () => {}).on('connect', (client) => client.on('error', () => {}));
  return pool;
}

const tool = (path) => import(fromRoot(`.cache/servers/${path}`));

/** Each gives the store's `db`, the user's `client`, and a way to run raw SQL on that or on a `tx`. */
const libraries = {
  'Prisma as text': (url, size) => libraries.Prisma(url, size, true),
  driver(url, size) {
    const db = poolOn(url, size);
    return { db, client: db, run: (tx, text) => tx.query(text) };
  },
  Kysely(url, size) {
    const pool = listening(poolOn(url, size));
    const dialect = isPostgres(url)
      ? new PostgresDialect({ pool })
      : new MysqlDialect({ pool: pool.pool });
    const client = new Kysely({ dialect, plugins: [new CamelCasePlugin()] });
    return { db: fromKysely(client), client, run: (tx, text) => kyselySql.raw(text).execute(tx) };
  },
  Drizzle(url, size) {
    const drizzle = isPostgres(url) ? drizzleOnPg : drizzleOnMysql;
    const client = drizzle(listening(poolOn(url, size)));
    return {
      db: fromDrizzle(client, sql),
      client,
      run: async (tx, text) => tx.execute(sql.raw(text)),
    };
  },
  async Prisma(url, size = 10, useTextProtocol = false) {
    const { PrismaClient } = await tool(`${isPostgres(url) ? 'postgresql' : 'mysql'}/client.ts`);
    const { PrismaPg } = await tool('node_modules/@prisma/adapter-pg/dist/index.mjs');
    const { PrismaMariaDb } = await tool('node_modules/@prisma/adapter-mariadb/dist/index.mjs');
    const adapter = isPostgres(url)
      ? new PrismaPg({ connectionString: url, max: size })
      : new PrismaMariaDb(`${url.replace('mysql', 'mariadb')}?connectionLimit=${size}`, {
          useTextProtocol,
        });
    const client = new PrismaClient({ adapter });
    return { db: fromPrisma(client), client, run: async (tx, text) => tx.$executeRawUnsafe(text) };
  },
};

/** A store and a table of orders in a database of their own, for the length of one test. */
export async function shop(engine, library = 'driver', options = {}) {
  const { poolSize, relayed, migrate = true, serverUrl = urls[engine], ...storeOptions } = options;
  const { url, query } = await newDatabase(serverUrl);
  await query('CREATE TABLE orders (id varchar(64) PRIMARY KEY, amount integer NOT NULL)');

  const relay = relayed && (await startRelay(url));
  const { db, client, run } = await libraries[library](relay ? relay.url : url, poolSize);
  const sent = [];
  const sender = {
    async send(envelopes) {
      sent.push(...envelopes);
      return envelopes.map(() => undefined);
    },
  };
  const store = (isPostgres(url) ? postgresStore : mysqlStore)({ db, sender, ...storeOptions });
  onTestFinished(async () => {
    await relay?.stop();
    await store.close().catch(() => {});
  });
  if (migrate) await store.migrate();

  const define = (settings) =>
    defineOperation({ name: 'order', store, safeToRerun: true, ...settings });
  const insert = (tx, id, amount = 1) => run(tx, `INSERT INTO orders VALUES ('${id}', ${amount})`);
  const orders = async () => (await query('SELECT id FROM orders ORDER BY id')).map(({ id }) => id);
  return { url, db, client, store, relay, sent, query, run, define, insert, orders };
}

/** A schema would be quicker to make, but PgBouncer and Prisma cannot be given a search path. */
async function newDatabase(serverUrl) {
  const url = Object.assign(new URL(serverUrl), { pathname: newName() });
  const server = poolOn(serverUrl);
  await server.query(`CREATE DATABASE ${url.pathname.slice(1)}`);
  await server.end();
  const pool = listening(poolOn(url.href));
  onTestFinished(() => pool.end());
  async function query(text) {
    const result = await pool.query(text);
    return isPostgres(serverUrl) ? result.rows : result[0];
  }
  return { url: url.href, query };
}

/** A connection of another program's, for the length of one test. */
export async function connectionTo(url) {
  const connection = isPostgres(url)
    ? await new pg.Client(url).connect()
    : await mysql.createConnection(url);
  connection.on('error', () => {});
  onTestFinished(() => connection.end().catch(() => {}));
  return connection;
}

export const request = (key, more) => ({ scope: 'shop', key, payload: null, ...more });

export function gate() {
  let open;
  const opened = new Promise((resolve) => {
    open = resolve;
  });
  return { open, opened };
}
