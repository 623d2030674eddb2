package hongbao;

import hongbao.model.Code;
import java.nio.ByteBuffer;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;

/**
 * The requests of one connection that have no reply yet. No I/O happens here.
 *
 * <p>Whoever removes a request from {@code queued} or {@code sent} answers it, so each is answered
 * once. Callers and the reader take no lock: with hundreds of threads on a few cores, one that is
 * descheduled while it holds a lock stops all the others.
 */
final class Requests {
  private final Queue<Attempt> queued = new ConcurrentLinkedQueue<>();
  private final Map<Integer, Attempt> sent = new ConcurrentHashMap<>();
  private volatile int window;
  private volatile long repliesSeen;
  private volatile Refusal closedWith;
  private int lengthMax;
  private long openedAt;
  private int lastId;

  /** Is told once what became of a request. It must not block. */
  interface Listener {
    void answered(Frame reply);

    void failed(Refusal refusal);

    /** The connection never opened, so another daemon can be tried at once. */
    void unreachable(Refusal refusal);

    boolean isAbandoned();
  }

  /** One request on its way. Times are those of {@link System#nanoTime}. */
  static final class Attempt {
    private final Frame frame;
    private final Listener listener;
    private final long queuedAt;
    private final long callDeadline;
    private long repliesSeen;

    Attempt(Frame frame, Listener listener, long queuedAt, long callDeadline) {
      this.frame = frame;
      this.listener = listener;
      this.queuedAt = queuedAt;
      this.callDeadline = callDeadline;
    }
  }

  synchronized void open(int window, int lengthMax, long now) {
    if (closedWith == null) {
      this.lengthMax = lengthMax;
      this.openedAt = now;
      this.window = Math.max(1, window);
    }
  }

  boolean hasOpened() {
    return window > 0;
  }

  boolean isClosed() {
    return closedWith != null;
  }

  boolean canWrite() {
    return !queued.isEmpty() && sent.size() < window;
  }

  void add(Attempt attempt) {
    queued.add(attempt);
    if (isClosed()) {
      failQueued();
    }
  }

  /**
   * Moves as many frames as the window allows into {@code out}, or into a larger buffer if one
   * frame needs that. From here on they may take effect.
   */
  synchronized ByteBuffer takeFrames(ByteBuffer out) {
    for (int room = window - sent.size(); room > 0 && !isClosed(); room--) {
      Attempt attempt = queued.peek();
      if (attempt == null || out.position() > 0 && attempt.frame.size() > out.remaining()) {
        break;
      }
      queued.remove();
      if (attempt.listener.isAbandoned()) {
        attempt.listener.failed(new Refusal(Code.BUSY, "it was cancelled before it was sent"));
      } else if (Integer.compareUnsigned(attempt.frame.body.length, lengthMax) > 0) {
        // The daemon would close the connection, under all the other calls.
        attempt.listener.failed(new Refusal(Code.TOO_LARGE, "at most " + lengthMax + " bytes"));
      } else {
        attempt.repliesSeen = repliesSeen;
        sent.put(++lastId, attempt);
        int size = attempt.frame.size();
        out = attempt.frame.putInto(size > out.remaining() ? Frame.buffer(size) : out, lastId);
      }
    }
    return out;
  }

  /** Only the connection's reader calls this. */
  void answer(int id, Frame reply) {
    repliesSeen++;
    Attempt attempt = sent.remove(id);
    if (attempt != null) {
      attempt.listener.answered(reply);
    }
  }

  /**
   * Fails the requests that are past their deadline. Returns false if no reply of any kind came in
   * all the time that one of them was allowed: the daemon has then probably hung or been cut off.
   */
  synchronized boolean expire(long now, long attemptNanos) {
    for (var waiting = queued.iterator(); waiting.hasNext(); ) {
      Attempt attempt = waiting.next();
      if (isLate(attempt, now, attemptNanos)) {
        waiting.remove();
        attempt.listener.failed(new Refusal(Code.BUSY, "the deadline passed before it was sent"));
      }
    }
    boolean isAlive = true;
    for (Map.Entry<Integer, Attempt> entry : sent.entrySet()) {
      Attempt attempt = entry.getValue();
      if (isLate(attempt, now, attemptNanos) && sent.remove(entry.getKey()) != null) {
        isAlive &= attempt.repliesSeen < repliesSeen;
        attempt.listener.failed(new Refusal(Code.UNKNOWN, "no answer by the deadline"));
      }
    }
    return isAlive;
  }

  /** The time spent on connecting counts for the call, but not for the attempt. */
  private boolean isLate(Attempt attempt, long now, long attemptNanos) {
    return now - attempt.callDeadline >= 0
        || hasOpened() && Math.min(now - attempt.queuedAt, now - openedAt) >= attemptNanos;
  }

  /** Requests that were not sent fail with {@code cause}, and the others are in doubt. */
  void close(Refusal cause) {
    synchronized (this) {
      if (isClosed()) {
        return;
      }
      closedWith = cause;
    }
    failQueued();
    for (Integer id : sent.keySet()) {
      Attempt attempt = sent.remove(id);
      if (attempt != null) {
        attempt.listener.failed(new Refusal(Code.UNKNOWN, "no answer: " + cause.detail));
      }
    }
  }

  /** Listeners are told outside the lock, because they go on to other connections. */
  private void failQueued() {
    for (Attempt attempt = pollQueued(); attempt != null; attempt = pollQueued()) {
      if (hasOpened()) {
        attempt.listener.failed(closedWith);
      } else {
        attempt.listener.unreachable(closedWith);
      }
    }
  }

  private synchronized Attempt pollQueued() {
    return queued.poll();
  }
}
