import type { HidingSender, Sender } from '../../port.js';
import { batchingSender } from '../batching.js';
import { queueUrlAt } from '../queue.js';
import { signedApi } from './api.js';
import type { Service, SettingsOf } from './settings.js';

const SQS: Service = { id: 'SQS', name: 'sqs', targetPrefix: 'AmazonSQS', jsonVersion: '1.0' };
const EVENT_BRIDGE: Service = {
  id: 'EventBridge',
  name: 'events',
  targetPrefix: 'AWSEvents',
  jsonVersion: '1.1',
};

/** The stores' default sender. It needs neither service's client, so no bundle carries them. */
export function signedSender(settingsOf: SettingsOf): Sender {
  const sqs = signedApi(SQS, settingsOf);
  const eventBridge = signedApi(EVENT_BRIDGE, settingsOf);
  return batchingSender({
    sendMessageBatch: (input, signal) => sqs('SendMessageBatch', input, signal),
    putEvents: (Entries, signal) => eventBridge('PutEvents', { Entries }, signal),
  });
}

/** The same sender, for a store that must never load the SDK. */
export function signedHidingSender(settingsOf: SettingsOf): HidingSender {
  const sqs = signedApi(SQS, settingsOf);
  return {
    ...signedSender(settingsOf),
    async hideSqsMessages(queueArn, Entries, signal) {
      const QueueUrl = queueUrlAt((await settingsOf(SQS)).endpoint, queueArn);
      return sqs('ChangeMessageVisibilityBatch', { QueueUrl, Entries }, signal);
    },
  };
}
