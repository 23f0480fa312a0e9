// Calls an AWS service without its SDK client: aws4 signs, and Node's own client sends.
import type { OutgoingHttpHeaders } from 'node:http';
import aws4 from 'aws4';
import { type Post, poster, type Reply } from './post.js';
import type { Service, Settings, SettingsOf } from './settings.js';

/** Resolves to the action's output. An error has the service's name for it, and its members. */
export type Api = <TOutput>(
  action: string,
  input: object,
  signal: AbortSignal | undefined,
) => Promise<TOutput>;

/** The tries and the waits are those of the SDK's DynamoDB client. */
const MAX_TRIES = 4;
const FIRST_WAIT_MS = 25;
const THROTTLED = /Throttl|^(ProvisionedThroughputExceeded|RequestLimitExceeded)/;

/** The settings are read on first use, so that a handler's module loads without them. */
export function signedApi(service: Service, settingsOf: SettingsOf): Api {
  let ready: { readonly settings: Settings; readonly post: Post } | undefined;

  return async (action, input, signal) => {
    if (!ready) {
      const settings = await settingsOf(service);
      ready ??= { settings, post: poster(settings.endpoint) };
    }
    const { settings, post } = ready;
    const body = JSON.stringify(input);
    for (let tries = 1; ; tries++) {
      const headers = await signedHeaders(service, settings, action, body);
      let reply: Reply | undefined;
      try {
        reply = await post(headers, body, signal);
        if (reply.status === 200) return JSON.parse(reply.body.toString());
        throw errorIn(reply);
      } catch (error) {
        if (tries === MAX_TRIES || signal?.aborted || !isTransient(reply, error)) throw error;
      }
      const waitMs = Math.random() * FIRST_WAIT_MS * 2 ** (tries - 1);
      await new Promise((resolve) => setTimeout(resolve, waitMs));
    }
  };
}

async function signedHeaders(
  { name, targetPrefix, jsonVersion }: Service,
  { region, endpoint, credentials }: Settings,
  action: string,
  body: string,
): Promise<OutgoingHttpHeaders> {
  const headers: OutgoingHttpHeaders = {
    'Content-Type': `application/x-amz-json-${jsonVersion}`,
    'X-Amz-Target': `${targetPrefix}.${action}`,
  };
  const traceId = lambdaTraceId();
  if (traceId) headers['X-Amzn-Trace-Id'] = traceId;
  const { host, pathname: path } = endpoint;
  const request = { service: name, region, method: 'POST', host, path, headers, body };
  return aws4.sign(request, (await credentials()) as aws4.Credentials).headers ?? {};
}

interface LambdaGlobals {
  readonly awslambda?: { readonly InvokeStore?: { getXRayTraceId(): string | undefined } };
}

/** Lambda stops a loop of functions and queues by this header, and X-Ray follows it. */
function lambdaTraceId(): string | undefined {
  const { awslambda } = globalThis as LambdaGlobals;
  return awslambda?.InvokeStore?.getXRayTraceId() ?? process.env._X_AMZN_TRACE_ID;
}

/** Without a reply, the connection failed. */
function isTransient(reply: Reply | undefined, error: unknown): boolean {
  if (!reply) return true;
  return reply.status >= 500 || reply.status === 429 || THROTTLED.test((error as Error).name);
}

function errorIn({ status, body }: Reply): Error {
  let members: { __type?: string; message?: string; Message?: string } = {};
  try {
    members = Object(JSON.parse(body.toString()));
  } catch {
    // A proxy's page has no members.
  }
  const { __type = 'UnknownError', message, Message, ...rest } = members;
  const error = new Error(message ?? Message ?? `HTTP ${status}`);
  // Such as `com.amazonaws.dynamodb.v20120810#ResourceNotFoundException`.
  return Object.assign(error, rest, { name: __type.replace(/^.*#|:.*$/g, '') });
}
