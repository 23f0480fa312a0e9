// The part of RxJS that Semel needs, so that it does not depend on it.

interface Observer {
  next(value: unknown): void;
  error(error: unknown): void;
  complete(): void;
}

export interface Observable {
  subscribe(observer: Observer): { unsubscribe(): void };
}

type Subscriber = Observer & { readonly closed: boolean };
type ObservableClass = new (subscribe: (subscriber: Subscriber) => () => void) => Observable;

/** What happens to one subscription. */
export interface Listener {
  subscribing(subscribe: () => void): void;
  gave?(): void;
  /** It has completed, failed, or given the last value that its subscriber wanted. */
  ended(failure?: { readonly error: unknown }): void;
  /** The subscriber has left. If that is before the end, the source runs on. */
  left(isBeforeEnd: boolean): void;
}

/** As RxJS tells. Any class may have a `subscribe` method. */
export function isObservable(value: unknown): value is Observable {
  const { subscribe, lift } = Object(value);
  return typeof subscribe === 'function' && typeof lift === 'function';
}

/** Gives what `source` gives, and follows it to its end. It has the class of `model`. */
export function followed(source: Observable, model: Observable, listener: Listener): Observable {
  return new (model.constructor as ObservableClass)((subscriber) => {
    let subscription: { unsubscribe(): void } | undefined;
    let hasEnded = false;
    let isGiving = false;
    const end: Listener['ended'] = (failure) => {
      if (!hasEnded) listener.ended(failure);
      hasEnded = true;
    };
    const observer: Observer = {
      next(value) {
        if (subscriber.closed) return;
        listener.gave?.();
        isGiving = true;
        subscriber.next(value);
        isGiving = false;
        // As `take(1)` does.
        if (subscriber.closed) end();
      },
      error(error) {
        end({ error });
        subscriber.error(error);
      },
      complete() {
        end();
        subscriber.complete();
      },
    };
    listener.subscribing(() => {
      subscription = source.subscribe(observer);
    });
    return () => {
      const isBeforeEnd = !hasEnded && !isGiving;
      if (!isBeforeEnd) subscription?.unsubscribe();
      listener.left(isBeforeEnd);
    };
  });
}
