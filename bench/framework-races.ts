// Usage: framework-races PATTERN [POSTGRES_URL]. The guards for web frameworks, beside steadykey's.
// All requests go over loopback from this process, so the figures show what each guard adds.
//
// Both hash the body, serialise what they store and take a lease. Semel's log is off, as steadykey
// has none. Only Semel renews its lease, compares the method and path, and stores every header.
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
type Edge = (guard: Guard, work: () => object) => RequestListener | Promise<RequestListener>;

interface Input {
  readonly title: string;
  /** In each round. */
  readonly calls: number;
  readonly body?: object;
  readonly reply?: object;
  readonly isReplay?: boolean;
}

const [, , pattern = '', connectionString] = process.argv;
const ROUNDS = 9;
/** Unmeasured, for the compiler. With fewer, both guards are still getting faster. */
const WARM_ROUNDS = 12;
const SMALL = { cents: 500, currency: 'eur' };
/** About 600 KB, which is under the 1 MiB that steadykey stores and Fastify reads. */
const LARGE = {
  lines: Array.from({ length: 6500 }, (_, index) => ({ index, sku: randomUUID(), ...SMALL })),
};
const SMALL_CALLS = connectionString ? 160 : 500;
const INPUTS: Input[] = [
  { title: 'small', calls: SMALL_CALLS },
  { title: 'small replay', calls: SMALL_CALLS, isReplay: true },
  { title: '600 KB request', calls: 4, body: LARGE },
  { title: '600 KB response', calls: 4, reply: LARGE },
];

const PUBLIC = { scope: 'public' } as const;
const newPool = () => new pg.Pool({ connectionString, allowExitOnIdle: true });
const inPostgres = connectionString
  ? { semel: postgresStore({ db: newPool() }), peer: new PostgresIdempotencyStore(newPool()) }
  : undefined;
const operation = () =>
  defineOperation({
    name: 'pay',
    store: (inPostgres?.semel ?? memoryStore()) as Store,
    safeToRerun: true,
  });
/** The peer's latest call, which ends with its last write. */
let peerCall: Promise<unknown> | undefined;

function manager(): IdempotencyManager {
  const keys = new IdempotencyManager(inPostgres?.peer ?? new InMemoryIdempotencyStore());
  const execute = keys.execute.bind(keys);
  keys.execute = (...args) => {
    const call = execute(...args);
    peerCall = call;
    return call;
  };
  return keys;
}

const EDGES: Record<string, Edge> = {
  Express(guard, work) {
    const before = {
      none: [],
      steadykey: [createIdempotencyMiddleware(manager())],
      semel: [idempotentExpress(operation(), PUBLIC)],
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
  async Fastify(guard, work) {
    const app = Fastify();
    const route = async (_: FastifyRequest) => work();
    if (guard === 'steadykey') await fastifyIdempotency(manager())(app as never);
    await app
      .post('/', guard === 'semel' ? idempotentFastify(operation(), PUBLIC, route) : route)
      .ready();
    return app.routing;
  },
  fetch(guard, work) {
    const route = async (request: Request) => Response.json((await request.json()) && work());
    const byHand = executeByHand(work);
    const semel = fetchHandler(operation(), PUBLIC, route);
    return getRequestListener({ none: route, steadykey: byHand, semel }[guard]);
  },
  Hono(guard, work) {
    const route = async (c: Context) => c.json((await c.req.json()) && work());
    const byHand = executeByHand(work);
    const app = new Hono();
    if (guard === 'semel') app.post('/', idempotentHono(operation(), PUBLIC));
    return getRequestListener(
      app.post('/', guard === 'steadykey' ? (c) => byHand(c.req.raw) : route).fetch,
    );
  },
};

/**
 * steadykey has no middleware for `Request`. This does less: it guards a value and not a route, so
 * it reads no `Response`, and keeps no status and no headers.
 */
function executeByHand(work: () => object): (request: Request) => Promise<Response> {
  const keys = manager();
  return async (request) => {
    const idempotencyKey = request.headers.get('idempotency-key') ?? '';
    return Response.json(
      (await keys.execute(await request.json(), work, { idempotencyKey })).value,
    );
  };
}

/** `round` resolves to the microseconds for each call, and fails if the work ran too often. */
async function contestant(edge: Edge, guard: Guard, input: Input) {
  const { calls, reply = SMALL, isReplay } = input;
  const body = JSON.stringify(input.body ?? SMALL);
  let runs = 0;
  const work = (): object => {
    runs++;
    return reply;
  };
  const server = createServer(await edge(guard, work));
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

await inPostgres?.semel.migrate();
const where = inPostgres ? 'PostgreSQL' : 'memory';
table(
  `Web frameworks, on ${where}: µs for each request`,
  'Case',
  'No guard',
  'steadykey',
  'Semel',
  'Lead',
);
for (const [name, edge] of Object.entries(EDGES)) {
  for (const input of INPUTS) {
    const title = `${name}, ${input.title}`;
    if (!new RegExp(pattern, 'i').test(`${title}, ${where}`)) continue;
    const all = await Promise.all(GUARDS.map((guard) => contestant(edge, guard, input)));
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
