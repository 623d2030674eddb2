package hongbao;

import static java.util.Objects.requireNonNull;

import hongbao.model.Event;
import hongbao.model.PageQuery;

/**
 * Gives each event of the feed to a handler, in order and at least once. The cursor is stored after
 * the handler has returned for every event of a page, so a crash repeats events and skips none.
 * Run only one consumer for each stored cursor.
 */
public final class FeedConsumer {
  private static final long PAGE_EVENTS = 1_000;
  private static final long IDLE_MILLIS = 250;
  private static final System.Logger LOG = System.getLogger(FeedConsumer.class.getName());

  private final Api client;
  private final CursorStore store;
  private final Handler handler;

  /** Where the cursor is kept, such as a row in your database. */
  public interface CursorStore {
    /** What was saved last, or null to start at the beginning of the feed. */
    String load() throws Exception;

    void save(String cursor) throws Exception;
  }

  /** It may get an event again, so it must ignore an {@link Event#id} that it has dealt with. */
  @FunctionalInterface
  public interface Handler {
    void handle(Event event) throws Exception;
  }

  public FeedConsumer(Api client, CursorStore store, Handler handler) {
    this.client = requireNonNull(client, "client");
    this.store = requireNonNull(store, "store");
    this.handler = requireNonNull(handler, "handler");
  }

  /**
   * Handles what the feed has now, and returns. This suits a scheduled task.
   *
   * @throws Exception what the handler, the store or the client threw. The next call starts again
   *     at the page that failed
   */
  public void catchUp() throws Exception {
    String stored = store.load();
    String cursor = stored == null ? "0" : stored;
    while (true) {
      Page<Event> page =
          client.events(PageQuery.builder().limit(PAGE_EVENTS).cursor(cursor).build());
      for (Event event : page.items()) {
        handler.handle(event);
      }
      if (page.next().equals(cursor)) {
        return;
      }
      cursor = page.next();
      store.save(cursor);
    }
  }

  /**
   * Follows the feed until the thread is interrupted, and waits out refusals that are transient.
   *
   * @throws InterruptedException when the thread is interrupted
   * @throws Exception any other failure of the handler, the store or the client
   */
  public void follow() throws Exception {
    while (true) {
      try {
        catchUp();
      } catch (HongbaoException refusal) {
        if (!refusal.code().isTransient() || refusal.detail().endsWith(Daemons.CLOSED)) {
          throw refusal;
        }
        if (!Thread.currentThread().isInterrupted()) {
          LOG.log(System.Logger.Level.WARNING, "the feed will be read again", refusal);
        }
      }
      Thread.sleep(IDLE_MILLIS);
    }
  }
}
