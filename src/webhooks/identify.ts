import { isOfOtherFunction, otherFunctionError, ownedByFunction } from '../batch/function-owner.js';
import type { Mismatch } from '../core/answer.js';
import { parseExactly } from '../core/exact-json.js';
import type { Identity } from '../core/same-request.js';
import type { KeyedRequest } from '../http/claim.js';
import { type Invocation, type RequestReader, select } from '../operation/run-attempt.js';
import type { WebhookOptions } from './options.js';
import type { Preset, Webhook } from './preset.js';

/**
 * Says which operation an event is. A sender never corrects a delivery, so one that is refused
 * because other content holds its key would be lost. `ifTaken` keeps that from happening.
 */
export async function identifyWebhook<TPayload>(
  invocation: Invocation,
  preset: Preset<TPayload>,
  options: WebhookOptions<TPayload>,
  webhook: Webhook<TPayload>,
): Promise<KeyedRequest> {
  const reader = ownedByFunction(readerOf(preset, options), options, invocation.context);
  // The receiver reports a failure here, as it does those that come before.
  const identified = await invocation.identify(webhook, reader, { quiet: true });
  const { identity, facts } = identified;
  const otherContentIsOtherEvent =
    preset.sharesIds || options.key || preset.fingerprint || options.fingerprint;
  async function ifTaken(mismatch: Mismatch): Promise<Identity> {
    if (isOfOtherFunction(mismatch)) {
      const error = otherFunctionError(invocation.definition.name);
      invocation.reportRefusal(error);
      throw error;
    }
    if (otherContentIsOtherEvent)
      return invocation.withKey(identified, JSON.stringify([facts.key, identity.fingerprint]));
    // It may be the same event rendered anew, or another. So it does not run, and a person is told.
    const stored = await invocation.raiseConcern(identity.id, 'other-content');
    return { ...identity, formerFingerprint: stored?.fingerprint };
  }
  return { identity, ifTaken };
}

function readerOf<TPayload>(
  preset: Preset<TPayload>,
  options: WebhookOptions<TPayload>,
): RequestReader<Webhook<TPayload>> {
  const compared = (webhook: Webhook<TPayload>): unknown => {
    if (options.fingerprint) return options.fingerprint(webhook);
    // Events that a `key` joins differ in their content, but another type is other work.
    if (options.key) return webhook.type ?? null;
    if (preset.fingerprint) return preset.fingerprint(webhook);
    return parseExactly(webhook.json) ?? webhook.json;
  };
  return {
    scope: options.scope ?? preset.name,
    key: async (webhook) => (await options.key?.(webhook)) ?? webhook.id,
    content: async (webhook) => ({ payload: await select('fingerprint', compared, webhook) }),
    subject: options.subject ?? (({ type, account }) => ({ type, account })),
  };
}
