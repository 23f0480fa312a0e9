// Prints what a user, a stranger and the user's retry get, where authentication follows Semel.
import middy7 from '@middy/core';
import middy5 from 'middy5';
import middy6 from 'middy6';
import { defineOperation } from 'semel';
import { idempotentHttp } from 'semel/http';
import { httpApiEvent, memoryStore } from 'semel/testing';

const SETUPS = {
  none() {},
  'no frames': () => Object.assign(Error, { stackTraceLimit: 0 }),
  formatter: () => Object.assign(Error, { prepareStackTrace: () => 'formatted' }),
  'locked formatter': () =>
    Object.defineProperty(Error, 'prepareStackTrace', { value: () => 'same', writable: false }),
};

function signIn({ headers }) {
  if (!headers.user) throw new Error('stranger');
}

async function answersUnder(middy, before, scope) {
  const operation = defineOperation({ name: 'order', store: memoryStore(), safeToRerun: false });
  let runs = 0;
  const handler = middy(async () => ({ statusCode: 201, body: `secret ${++runs}` }))
    .use(idempotentHttp(operation, { scope }))
    .before(before);
  const answers = [];
  for (const headers of [{ user: 'ann' }, {}, { user: 'ann' }]) {
    const event = httpApiEvent({ key: 'k', headers });
    event.requestContext.authorizer = { jwt: { claims: { iss: 'idp', sub: 'ann' } } };
    const answer = await handler(event, {}).catch((error) => error);
    answers.push(answer.body ?? answer.code ?? answer.message);
  }
  return answers;
}

async function main() {
  SETUPS[process.argv[2]]();
  const settings = () => [Error.stackTraceLimit, Error.prepareStackTrace];
  const before = settings();
  const plain = ({ event }) => signIn(event);
  const readsContext = ({ event, context }) => signIn(event, context);
  const results = [];
  for (const middy of [middy5, middy6, middy7]) {
    results.push({
      plain: await answersUnder(middy, plain, () => 'acme'),
      readsContext: await answersUnder(middy, readsContext, () => 'acme'),
      verified: await answersUnder(middy, plain, 'caller'),
      isRestored: settings().every((value, index) => value === before[index]),
    });
  }
  process.stdout.write(JSON.stringify(results));
}

void main();
