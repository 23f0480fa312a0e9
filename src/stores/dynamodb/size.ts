import type { AttributeValue } from '@aws-sdk/client-dynamodb';
import type { Item } from './item.js';

/** What a map costs beyond its members. An item is not charged this. */
const CONTAINER_BYTES = 3;

/** DynamoDB's own accounting, as its developer guide gives it. */
export function sizeOfItem(item: Item = {}): number {
  let bytes = 0;
  for (const name of Object.keys(item))
    bytes += Buffer.byteLength(name) + sizeOf(item[name] as AttributeValue);
  return bytes;
}

function sizeOf(value: AttributeValue): number {
  if (value.S !== undefined) return Buffer.byteLength(value.S);
  if (value.N !== undefined) return Math.ceil(value.N.length / 2) + 1;
  if (value.B) return value.B.byteLength;
  if (value.L) return CONTAINER_BYTES + value.L.length + sum(value.L.map(sizeOf));
  if (value.M) return CONTAINER_BYTES + Object.keys(value.M).length + sizeOfItem(value.M);
  if (value.NS) return sum(value.NS.map((N) => sizeOf({ N })));
  const members = value.SS ?? value.BS;
  return members ? sum(members.map((member) => Buffer.byteLength(member))) : 1;
}

export function sum(sizes: readonly number[]): number {
  return sizes.reduce((total, size) => total + size, 0);
}
