import { isPlainObject } from '../checks/returned.js';

/** Names the class on whose behalf a decorated method is called with this `this`. */
export type OwnerOf = (self: unknown) => string;

/** The part of a standard decorator's context that tells of the class. */
export interface MethodContext {
  readonly access: { has(object: object): boolean };
  addInitializer(initializer: (this: object) => void): void;
}

/** A standard decorator first meets its class in an initializer, before any call. */
export function standardOwner(context: MethodContext): OwnerOf {
  let unbound: string | undefined;
  context.addInitializer(function () {
    unbound ??= nameOf(this);
  });
  return (self) => (isInstance(self) && context.access.has(self) ? nameOf(self) : (unbound ?? ''));
}

/** With `experimentalDecorators`. `target` is the prototype, or a static method's class. */
export function experimentalOwner(target: object, name: PropertyKey): OwnerOf {
  return (self) => nameOf(isInstance(self) && name in self ? self : target);
}

/** A method that is exported unbound gets no `this`, or its module's exports. */
function isInstance(self: unknown): self is object {
  return Object(self) === self && !isPlainObject(self as object);
}

function nameOf(owner: object): string {
  return typeof owner === 'function' ? `static ${owner.name}` : owner.constructor.name;
}
