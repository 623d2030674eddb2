import { setTimeout as sleep } from "node:timers/promises";

const POLL_MS = 200;

/** One part of a list. It can be short, or even empty: the list ends only where `next` is null. */
export interface Page<T> {
  items: T[];
  next: string | null;
}

/** One part of the feed, which has no end. */
export interface FeedPage<T> extends Page<T> {
  next: string;
}

interface Paged {
  cursor?: string | undefined;
}

export async function* items<T, Query extends Paged>(
  query: Query,
  read: (query: Query) => Promise<Page<T>>,
): AsyncGenerator<T, void> {
  let page = await read(query);
  yield* page.items;
  while (page.next !== null) {
    page = await read({ ...query, cursor: page.next });
    yield* page.items;
  }
}

/** Gives each page that has items, and ends only when `signal` aborts. */
export async function* follow<T, Query extends Paged>(
  query: Query,
  signal: AbortSignal | undefined,
  read: (query: Query) => Promise<FeedPage<T>>,
): AsyncGenerator<FeedPage<T>, void> {
  while (!signal?.aborted) {
    let page;
    try {
      page = await read(query);
      if (page.items.length === 0) await sleep(POLL_MS, undefined, { signal });
    } catch (error) {
      if (signal?.aborted) return;
      throw error;
    }
    query = { ...query, cursor: page.next };
    if (page.items.length > 0) yield page;
  }
}
