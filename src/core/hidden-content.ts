/**
 * The read of a private field, as written and as TypeScript, esbuild and Babel compile it. Anything
 * beyond ASCII counts as a letter, since `\p{ID_Start}` would load Unicode's tables on a cold start.
 */
const PRIVATE_READ = /\.#[a-z_$\x80-\uffff]|private(?:Field)?Get/i;

const privateByPrototype = new WeakMap<object, boolean>();
const contentByPrototype = new WeakMap<object, string | undefined>();

/**
 * Describes the data that an object holds beyond `keys`, its enumerable ones. Two objects that
 * differ only there would otherwise share a fingerprint.
 */
export function hiddenContentOf(value: object, keys: readonly string[]): string | undefined {
  const members = value as Record<PropertyKey, unknown>;
  // These two together are much quicker than `Reflect.ownKeys`.
  const names = Object.getOwnPropertyNames(value);
  const symbols = Object.getOwnPropertySymbols(value);
  if (names.length + symbols.length > keys.length) {
    const ownKeys = [...names, ...symbols];
    const visible = new Set<PropertyKey>(keys);
    // Libraries attach methods in this way, such as one that prints the object.
    const key = ownKeys.find((each) => !visible.has(each) && typeof members[each] !== 'function');
    if (key !== undefined)
      return typeof key === 'symbol' ? 'a member keyed by a symbol' : 'a non-enumerable member';
  }
  return inheritedContent(Object.getPrototypeOf(value));
}

/** Whether the class of an instance, or one that it extends, keeps data in private fields. */
export function hasPrivateFields(prototype: object | null): boolean {
  if (prototype === null || prototype === Object.prototype) return false;
  const known = privateByPrototype.get(prototype);
  if (known !== undefined) return known;
  const source = String(Object.getOwnPropertyDescriptor(prototype, 'constructor')?.value);
  const found = PRIVATE_READ.test(source) || hasPrivateFields(Object.getPrototypeOf(prototype));
  privateByPrototype.set(prototype, found);
  return found;
}

function inheritedContent(prototype: object | null): string | undefined {
  if (prototype === null || prototype === Object.prototype) return undefined;
  if (!contentByPrototype.has(prototype)) {
    const content =
      declaredContent(prototype) ?? inheritedContent(Object.getPrototypeOf(prototype));
    contentByPrototype.set(prototype, content);
  }
  return contentByPrototype.get(prototype);
}

function declaredContent(prototype: object): string | undefined {
  for (const [name, member] of Object.entries(Object.getOwnPropertyDescriptors(prototype))) {
    // Under Jest, the `Object.prototype` of a payload may not be Semel's.
    if (name === '__proto__') continue;
    if (typeof member.value !== 'function') return 'a getter or an inherited member';
    // The language offers no other way to learn of private fields.
    if (PRIVATE_READ.test(Function.prototype.toString.call(member.value))) return 'private fields';
  }
  return undefined;
}
