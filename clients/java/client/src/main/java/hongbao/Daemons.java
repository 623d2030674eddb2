package hongbao;

import hongbao.model.Code;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.function.Consumer;

/** The connections to each daemon, which open when needed, and again after they have closed. */
final class Daemons {
  static final String CLOSED = "the client is closed";

  private final Options options;
  private final AtomicReferenceArray<Connection> connections;
  private final AtomicInteger preferred = new AtomicInteger();
  private volatile boolean isClosed;

  Daemons(Options options) {
    this.options = options;
    this.connections = new AtomicReferenceArray<>(count() * options.connections);
  }

  int count() {
    return options.addresses.size();
  }

  /** The daemon that calls try first. It changes when that daemon fails and another answers. */
  int preferred() {
    return preferred.get();
  }

  void prefer(int daemon, int insteadOf) {
    if (daemon != insteadOf) {
      preferred.compareAndSet(insteadOf, daemon);
    }
  }

  Connection connectionTo(int daemon, long now) {
    int each = options.connections;
    int slot = daemon * each + ThreadLocalRandom.current().nextInt(each);
    Connection current = connections.get(slot);
    if (current != null && !current.needsReplacing(now)) {
      return current;
    }
    Connection fresh = new Connection(options.addresses.get(daemon), options);
    if (!connections.compareAndSet(slot, current, fresh)) {
      return connections.get(slot);
    }
    if (isClosed) {
      fresh.close(Code.BUSY, CLOSED);
    } else {
      fresh.start();
    }
    return fresh;
  }

  void checkDeadlines() {
    forEach(connection -> connection.checkDeadlines(System.nanoTime()));
  }

  boolean isClosed() {
    return isClosed;
  }

  void close() {
    isClosed = true;
    forEach(connection -> connection.close(Code.BUSY, CLOSED));
  }

  private void forEach(Consumer<Connection> action) {
    for (int slot = 0; slot < connections.length(); slot++) {
      Connection connection = connections.get(slot);
      if (connection != null) {
        action.accept(connection);
      }
    }
  }
}
