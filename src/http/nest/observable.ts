// The part of RxJS that Semel needs, so that it does not depend on it.

export interface Observer {
  next(value: unknown): void;
  error(error: unknown): void;
  complete(): void;
}

export interface Observable {
  subscribe(observer: Observer): unknown;
}

type ObservableClass = new (subscribe: (observer: Observer) => unknown) => Observable;

/** A new `Observable`, of the class of `model`. */
export function observableLike(
  model: Observable,
  subscribe: (observer: Observer) => unknown,
): Observable {
  return new (model.constructor as ObservableClass)(subscribe);
}
