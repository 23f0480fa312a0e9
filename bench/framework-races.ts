// Usage: framework-races PATTERN [POSTGRES_URL DISTANT_URL], where the second URL adds 1 ms to each
// round trip. The guards for web frameworks, beside steadykey's.
//
// All requests go over loopback from this process, so the figures show what each guard adds.
//
// Both hash the method, the path and the body, serialise what they store, take a lease and set an
// expiry. Semel's log is off, as steadykey has none. Only Semel renews its lease, limits the time of
// its store calls, keeps a history and stores every header.
// On Express steadykey answers before it stores. A call is timed until that write has ended, or the
// write would run in the time of the next call, which may be another guard's.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';
import { getRequestListener } from '@hono/node-server';
import express from 'express';
import Fastify, { type FastifyRequest } from 'fastify';
import { type Context, Hono } from 'hono';
import pg from 'pg';
import { defineOperation } from 'semel';
import { idempotentExpress } from 'semel/express';
import { idempotentFastify } from 'semel/fastify';
import { fetchHandler } from 'semel/fetch';
import { idempotentHono } from 'semel/http';
import { postgresStore } from 'semel/postgres';
import type { Store } from 'semel/store';
import { memoryStore } from 'semel/testing';
import { IdempotencyManager, InMemoryIdempotencyStore, PostgresIdempotencyStore } from 'steadykey';
import { createIdempotencyMiddleware, fastifyIdempotency } from 'steadykey/middleware';
import { Client } from 'undici';
import { lead, median, row, summary, table } from './report.js';

const GUARDS = ['none', 'steadykey', 'semel'] as const;
type Guard = (typeof GUARDS)[number];
type Edge = (
  guard: Guard,
  stores: Stores,
  work: () => object,
) => RequestListener | Promise<RequestListener>;

interface Stores {
  semel(): Store;
  peer(): InMemoryIdempotencyStore | PostgresIdempotencyStore;
}

interface Input {
  readonly title: string;
  /** In each round. */
  readonly calls: number;
  readonly body?: object;
  readonly reply?: object;
  readonly isReplay?: boolean;
}

const [, , pattern = '', postgresUrl, distantUrl] = process.argv;
const ROUNDS = 9;
/** Unmeasured, for the compiler. With fewer, both guards are still getting faster. */
const WARM_ROUNDS = 12;
const SMALL = { cents: 500, currency: 'eur' };
/** About 600 KB, which is under the 1 MiB that steadykey stores and Fastify reads. */
const LARGE = {
  lines: Array.from({ length: 6500 }, (_, index) => ({ index, sku: randomUUID(), ...SMALL })),
};
const small = (calls: number): Input[] => [
  { title: 'small', calls },
  { title: 'small replay', calls, isReplay: true },
];
const LARGE_INPUTS: Input[] = [
  { title: '600 KB request', calls: 4, body: LARGE },
  { title: '600 KB response', calls: 4, reply: LARGE },
];

/** Semel's default. */
const RETENTION_SECONDS = 30 * 24 * 3600;
const PUBLIC = { scope: 'public' } as const;
const operation = ({ semel }: Stores) =>
  defineOperation({ name: 'pay', store: semel(), safeToRerun: true });
/** The peer's latest call, which ends with its last write. */
let peerCall: Promise<unknown> | undefined;

const IN_MEMORY: Stores = { semel: memoryStore, peer: () => new InMemoryIdempotencyStore() };

async function inPostgres(connectionString: string): Promise<Stores> {
  const newPool = () => new pg.Pool({ connectionString, allowExitOnIdle: true });
  const semel = postgresStore({ db: newPool() });
  const peer = new PostgresIdempotencyStore(newPool());
  await semel.migrate();
  return { semel: () => semel as Store, peer: () => peer };
}

function manager({ peer }: Stores): IdempotencyManager {
  const keys = new IdempotencyManager(peer(), { defaultTtlSeconds: RETENTION_SECONDS });
  const execute = keys.execute.bind(keys);
  keys.execute = (...args) => {
    const call = execute(...args);
    peerCall = call;
    return call;
  };
  return keys;
}

/** By default steadykey compares only the body, and would replay one route's answer on another. */
function fingerprint(request: object): unknown {
  const { method, url, body } = Object(request);
  return [method, url, body];
}

const EDGES: Record<string, Edge> = {
  Express(guard, stores, work) {
    const before = {
      none: [],
      steadykey: [createIdempotencyMiddleware(manager(stores), { fingerprint })],
      semel: [idempotentExpress(operation(stores), PUBLIC)],
    }[guard] as express.RequestHandler[];
    return express().post(
      '/',
      express.json({ limit: '1mb' }),
      before,
      (_: unknown, response: express.Response) => {
        response.json(work());
      },
    );
  },
  async Fastify(guard, stores, work) {
    const app = Fastify();
    const route = async (_: FastifyRequest) => work();
    if (guard === 'steadykey')
      await fastifyIdempotency(manager(stores), { fingerprint })(app as never);
    await app
      .post('/', guard === 'semel' ? idempotentFastify(operation(stores), PUBLIC, route) : route)
      .ready();
    return app.routing;
  },
  fetch(guard, stores, work) {
    const route = async (request: Request) => Response.json((await request.json()) && work());
    const byHand = executeByHand(stores, work);
    const semel = fetchHandler(operation(stores), PUBLIC, route);
    return getRequestListener({ none: route, steadykey: byHand, semel }[guard]);
  },
  Hono(guard, stores, work) {
    const route = async (c: Context) => c.json((await c.req.json()) && work());
    const byHand = executeByHand(stores, work);
    const app = new Hono();
    if (guard === 'semel') app.post('/', idempotentHono(operation(stores), PUBLIC));
    return getRequestListener(
      app.post('/', guard === 'steadykey' ? (c) => byHand(c.req.raw) : route).fetch,
    );
  },
};

/**
 * steadykey has no middleware for `Request`. This does less: it guards a value and not a route, so
 * it reads no `Response`, and keeps no status and no headers.
 */
function executeByHand(
  stores: Stores,
  work: () => object,
): (request: Request) => Promise<Response> {
  const keys = manager(stores);
  return async (request) => {
    const idempotencyKey = request.headers.get('idempotency-key') ?? '';
    const payload = fingerprint({
      method: request.method,
      url: request.url,
      body: await request.json(),
    });
    return Response.json((await keys.execute(payload, work, { idempotencyKey })).value);
  };
}

/** `round` resolves to the microseconds for each call, and fails if the work ran too often. */
async function contestant(edge: Edge, guard: Guard, stores: Stores, input: Input) {
  const { calls, reply = SMALL, isReplay } = input;
  const body = JSON.stringify(input.body ?? SMALL);
  let runs = 0;
  const work = (): object => {
    runs++;
    return reply;
  };
  const server = createServer(await edge(guard, stores, work));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const client = new Client(`http://127.0.0.1:${(server.address() as AddressInfo).port}`);
  return {
    samples: [] as number[],
    async round(): Promise<number> {
      runs = 0;
      const sharedKey = randomUUID();
      const startedAtMs = performance.now();
      for (let call = 0; call < calls; call++) {
        const key = isReplay ? sharedKey : randomUUID();
        const headers = { 'content-type': 'application/json', 'idempotency-key': key };
        const response = await client.request({ method: 'POST', path: '/', headers, body });
        await response.body.arrayBuffer();
        await peerCall;
        if (response.statusCode !== 200)
          throw new Error(`${guard} answered ${response.statusCode}`);
      }
      if (runs !== (isReplay && guard !== 'none' ? 1 : calls))
        throw new Error(`${guard} ran the work ${runs} times`);
      return ((performance.now() - startedAtMs) * 1000) / calls;
    },
    close: () => client.close().then(() => server.close()),
  };
}

async function race(where: string, stores: Stores, inputs: Input[]): Promise<void> {
  const columns = ['Case', 'No guard', 'steadykey', 'Semel', 'Lead'];
  table(`Web frameworks, on ${where}: µs for each request`, ...columns);
  for (const [name, edge] of Object.entries(EDGES)) {
    for (const input of inputs) {
      const title = `${name}, ${input.title}`;
      if (!new RegExp(pattern, 'i').test(`${title}, ${where}`)) continue;
      const all = await Promise.all(GUARDS.map((guard) => contestant(edge, guard, stores, input)));
      for (let round = 0; round < WARM_ROUNDS + ROUNDS; round++) {
        const first = round % all.length;
        for (const each of [...all.slice(first), ...all.slice(0, first)]) {
          const microseconds = await each.round();
          if (round >= WARM_ROUNDS) each.samples.push(microseconds);
        }
      }
      const [none = [], peer = [], semel = []] = all.map(({ samples }) => samples);
      row(title, summary(none), summary(peer), summary(semel), lead(median(peer), median(semel)));
      await Promise.all(all.map((each) => each.close()));
    }
  }
}

if (postgresUrl && distantUrl) {
  await race('PostgreSQL', await inPostgres(postgresUrl), [...small(160), ...LARGE_INPUTS]);
  // These calls are too few to warm the compiler, so they come second.
  await race('PostgreSQL, +1 ms a round trip', await inPostgres(distantUrl), small(25));
} else await race('memory', IN_MEMORY, [...small(500), ...LARGE_INPUTS]);
