import { standingOf, type Waiting } from '../../core/turn.js';
import {
  hasMoreThanFront,
  leave,
  listIn,
  moveUp,
  type Place,
  pageId,
  type WaitingList,
} from '../../core/waiting-list.js';
import type { StoreClient } from '../../store/client.js';
import { changeList, LEAVE_LIMIT_MS } from './change-list.js';

/** Messages read, and then sent, together. Each may be a megabyte. */
const BATCH_SIZE = 10;

/** One sender's use of a group's waiting list. It remembers the places that it knows to be over. */
export class GroupList {
  readonly #storeClient: StoreClient;
  readonly #listId: string;
  /** The places whose message was sent, or will never be stored. */
  readonly #over = new Set<string>();

  constructor(storeClient: StoreClient, listId: string) {
    this.#storeClient = storeClient;
    this.#listId = listId;
  }

  async read(): Promise<WaitingList> {
    return listIn(await this.#storeClient.get(this.#listId));
  }

  markOver(place: Place): void {
    this.#over.add(keyOf(place));
  }

  /**
   * Reads the places' messages a batch at a time, and returns those of the first batch in which any
   * wait.
   */
  async firstWaiting(places: readonly Place[]): Promise<Waiting[]> {
    const distinct = new Map(places.map((place) => [keyOf(place), place]));
    const open = [...distinct.values()].filter((place) => !this.#isOver(place));
    // A commit may land between two reads. If one of its messages was not there yet, all are
    // skipped this time, so that its later messages cannot overtake that one.
    const unstoredTickets = new Set<string>();
    for (let start = 0; start < open.length; start += BATCH_SIZE) {
      const readAtMs = this.#storeClient.env.now();
      const found = await Promise.all(
        open.slice(start, start + BATCH_SIZE).map(async (place) => {
          const record = await this.#storeClient.get(place.id, { withoutPayload: true });
          const standing = standingOf(place, record, readAtMs);
          if (standing === 'over') this.markOver(place);
          if (standing === 'unstored') unstoredTickets.add(place.ticket);
          return typeof standing === 'string' ? [] : [standing];
        }),
      );
      const waiting = found
        .flat()
        .filter(({ delivery }) => !unstoredTickets.has(delivery.turn.ticket));
      if (waiting.length > 0) return waiting;
    }
    return [];
  }

  /** Takes the places that are over out of the stored list. */
  async prune(seen: WaitingList): Promise<void> {
    if (!seen.front.some(this.#isOver)) return;
    await changeList(this.#storeClient, this.#listId, LEAVE_LIMIT_MS, (list) =>
      leave(this.#listId, list, this.#isOver, this.#storeClient.stamp()),
    );
  }

  /** Brings the next places to the front, once nothing in `seen.front` is waiting. */
  async refillFront(seen: WaitingList): Promise<void> {
    const storeClient = this.#storeClient;
    const seenKeys = new Set(seen.front.map(keyOf));
    await changeList(storeClient, this.#listId, LEAVE_LIMIT_MS, async (list) => {
      // Another sender has refilled it already, and a second refill would make the front too long.
      if (!hasMoreThanFront(list) || !list.front.every((place) => seenKeys.has(keyOf(place))))
        return undefined;
      const hasPage = list.firstPage < list.nextPage;
      const page = hasPage
        ? await storeClient.get(pageId(this.#listId, list.firstPage))
        : undefined;
      return moveUp(this.#listId, list, this.#isOver, page, storeClient.stamp());
    });
  }

  readonly #isOver = (place: Place): boolean => this.#over.has(keyOf(place));
}

function keyOf({ id, ticket }: Place): string {
  return `${id}/${ticket}`;
}
