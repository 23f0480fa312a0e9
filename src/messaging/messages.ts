import { strictJson } from '../checks/json.js';
import { anObject, aText, checkOptions, type Rule } from '../checks/options.js';
import { invalidUse } from '../core/errors.js';
import type { BusMessage, Message, QueueMessage } from '../core/record.js';
import { loggable, sentence } from '../core/sentence.js';

/** A message for an SQS queue or an EventBridge bus, as `attempt.commit` takes it. */
export type OutboxMessage =
  | (Omit<QueueMessage, 'body'> & { readonly body: string | object })
  | (Omit<BusMessage, 'detail' | 'eventBusName'> & {
      readonly eventBusName?: string;
      readonly detail: object;
    });

/** The message attribute, and the member of an event's `detail`, that carries the stable id. */
export const MESSAGE_ID_FIELD = 'semelId';

/** Both services take about 1 MB; the rest is room for the id and other metadata. */
export const MAX_SENT_BYTES = 1_000_000;
const MAX_MESSAGE_BYTES = MAX_SENT_BYTES - 1024;
/** SQS takes ten, and the stable id is one. */
export const MAX_ATTRIBUTES = 9;
const REFUSED_BY_SQS = /[^\t\n\r\u0020-\ud7ff\ue000-\ufffd\u{10000}-\u{10ffff}]/u;
const ATTRIBUTE_NAME = /^(?=.{1,256}$)(?!aws\.|amazon\.|semelId$)[\w-]+(?:\.[\w-]+)*$/i;

function matching(pattern: RegExp, expected: string): Rule {
  return { expected, accepts: (value) => typeof value === 'string' && pattern.test(value) };
}

/** JSON would silently turn a Map, a Set or a promise into `{}`. */
function isPlain(value: unknown): value is object {
  return Object.prototype.toString.call(value) === '[object Object]';
}

export const aQueueUrl: Rule = {
  ...matching(/^https?:\/\/\S+$/, "the queue's URL"),
  required: true,
};
export const aGroupId = matching(/^[!-~]{1,128}$/, '1 to 128 ASCII characters without spaces');

const QUEUE_RULES: Record<string, Rule> = {
  queueUrl: aQueueUrl,
  body: {
    required: true,
    expected: 'a non-empty string, a plain object or an array',
    accepts: (body) =>
      typeof body === 'string' ? body !== '' : isPlain(body) || Array.isArray(body),
  },
  groupId: aGroupId,
  attributes: {
    expected: `at most ${MAX_ATTRIBUTES} non-empty strings, under names that SQS allows`,
    accepts: (value) =>
      isPlain(value) &&
      Object.keys(value).length <= MAX_ATTRIBUTES &&
      Object.entries(value).every(
        ([name, text]) => ATTRIBUTE_NAME.test(name) && aText.accepts(text),
      ),
  },
};

const BUS_RULES: Record<string, Rule> = {
  eventBusName: aText,
  source: { ...matching(/^(?!aws\.)\S/, 'a name that does not start with "aws."'), required: true },
  detailType: { ...matching(/^\S.{0,127}$/u, '1 to 128 characters'), required: true },
  detail: { expected: 'a plain object', accepts: isPlain, required: true },
};

/**
 * Refuses a message that SQS or EventBridge would refuse. After the commit it would be too late.
 */
export function checkedMessage(where: string, message: OutboxMessage): Message {
  const isEvent = anObject.accepts(message) && ('source' in message || 'detailType' in message);
  checkOptions(where, message, isEvent ? BUS_RULES : QUEUE_RULES);
  const checked = 'queueUrl' in message ? queueMessage(where, message) : busMessage(where, message);
  const text =
    'queueUrl' in checked
      ? checked.body + JSON.stringify(checked.attributes ?? {})
      : JSON.stringify(checked);
  const bytes = Buffer.byteLength(text);
  if (bytes > MAX_MESSAGE_BYTES)
    throw invalidUse(
      sentence`${loggable(where)} is ${bytes} bytes. The limit is ${MAX_MESSAGE_BYTES}.`,
    );
  return checked;
}

function queueMessage(
  where: string,
  message: Extract<OutboxMessage, { queueUrl: string }>,
): QueueMessage {
  const body = typeof message.body === 'string' ? message.body : jsonOf(where, message.body);
  const texts = [body, ...Object.values(message.attributes ?? {})];
  if (texts.some((text) => REFUSED_BY_SQS.test(text)))
    throw invalidUse(
      sentence`${loggable(where)} holds a character that SQS refuses. Send an object, or base64.`,
    );
  return { ...message, body };
}

function busMessage(
  where: string,
  message: Extract<OutboxMessage, { source: string }>,
): BusMessage {
  const detail: unknown = JSON.parse(jsonOf(where, message.detail));
  if (!isPlain(detail))
    throw invalidUse(sentence`${loggable(where)}: the JSON of detail must be an object.`);
  const eventBusName = message.eventBusName ?? 'default';
  return { ...message, eventBusName, detail: detail as BusMessage['detail'] };
}

function jsonOf(where: string, value: object): string {
  try {
    // JSON escapes every other character that SQS refuses.
    return (strictJson(value) ?? 'null')
      .replaceAll('\ufffe', '\\ufffe')
      .replaceAll('\uffff', '\\uffff');
  } catch (cause) {
    throw invalidUse(
      sentence`${loggable(where)} ${loggable((cause as Error).message)}. Send plain data.`,
      { cause },
    );
  }
}
