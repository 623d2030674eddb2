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
    consume(this::pageAt);
  }

  /**
   * Follows the feed until the thread is interrupted, and waits while it cannot be read.
   *
   * @throws InterruptedException when the thread is interrupted
   * @throws Exception what the handler or the store threw, or a refusal that is not transient
   */
  public void follow() throws Exception {
    while (true) {
      consume(this::awaitPageAt);
      Thread.sleep(IDLE_MILLIS);
    }
  }

  private void consume(PageReader reader) throws Exception {
    String stored = store.load();
    String cursor = stored == null ? "0" : stored;
    while (true) {
      Page<Event> page = reader.read(cursor);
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

  private Page<Event> pageAt(String cursor) {
    return client.events(PageQuery.builder().limit(PAGE_EVENTS).cursor(cursor).build());
  }

  /** Only reading is repeated here. An {@code unknown} from the handler must reach its owner. */
  private Page<Event> awaitPageAt(String cursor) throws InterruptedException {
    while (true) {
      try {
        return pageAt(cursor);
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

  private interface PageReader {
    Page<Event> read(String cursor) throws InterruptedException;
  }
}
