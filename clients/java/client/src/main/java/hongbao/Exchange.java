package hongbao;

import hongbao.model.Code;
import java.util.concurrent.ThreadLocalRandom;

/**
 * One call, from its first attempt to its last: the retry rules of docs/protocol.md. It moves from
 * thread to thread, but only one has it at a time, and none of its methods blocks.
 */
abstract class Exchange implements Requests.Listener {
  private static final long PAUSE_FIRST_NANOS = 10_000_000;
  private static final long PAUSE_MAX_NANOS = 1_000_000_000;

  private final Transport transport;
  private final Daemons daemons;
  private final Frame request;
  private long deadline;
  private long pauseMaxNanos = PAUSE_FIRST_NANOS;
  private int daemon;
  private int firstChoice;
  private int unreachableCount;
  private Refusal failureToConnect;
  private boolean isInDoubt;

  Exchange(Transport transport, Frame request) {
    this.transport = transport;
    this.daemons = transport.daemons;
    this.request = request;
  }

  /** Is called once, with either a reply or a refusal. */
  abstract void finish(Frame reply, Refusal refusal);

  /** Whether an attempt before the last may have taken effect. */
  final boolean isInDoubt() {
    return isInDoubt;
  }

  final void start() {
    long now = System.nanoTime();
    deadline = now + transport.options.timeoutNanos;
    daemon = daemons.preferred();
    attempt(now);
  }

  final void retry() {
    daemon = (daemon + 1) % daemons.count();
    attempt(System.nanoTime());
  }

  private void attempt(long now) {
    firstChoice = daemons.preferred();
    unreachableCount = 0;
    failureToConnect = null;
    send(now);
  }

  private void send(long now) {
    daemons.connectionTo(daemon, now).send(new Requests.Attempt(request, this, now, deadline));
  }

  @Override
  public final void unreachable(Refusal refusal) {
    // A transient failure is kept over a permanent one, so that the call is retried.
    if (failureToConnect == null || !failureToConnect.code.isTransient()) {
      failureToConnect = refusal;
    }
    if (++unreachableCount < daemons.count()) {
      daemon = (daemon + 1) % daemons.count();
      send(System.nanoTime());
    } else {
      failed(failureToConnect);
    }
  }

  @Override
  public final void answered(Frame reply) {
    Refusal refusal = Refusal.in(reply);
    if (refusal == null) {
      daemons.prefer(daemon, firstChoice);
      finish(reply, null);
      return;
    }
    Code code = refusal.code;
    // A daemon that refuses the API key must not become the preferred one.
    if (!code.isTransient() && code != Code.UNAUTHORIZED && code != Code.FORBIDDEN) {
      daemons.prefer(daemon, firstChoice);
    }
    failed(refusal);
  }

  @Override
  public final void failed(Refusal refusal) {
    Refusal outcome = isInDoubt ? refusal.afterDoubt() : refusal;
    if (refusal.code.isTransient() && transport.options.retries && !isAbandoned()) {
      long pause = refusal.leastPauseNanos() + ThreadLocalRandom.current().nextLong(pauseMaxNanos);
      if (pause < deadline - System.nanoTime()) {
        isInDoubt |= refusal.code == Code.UNKNOWN;
        pauseMaxNanos = Math.min(PAUSE_MAX_NANOS, pauseMaxNanos * 2);
        transport.retryLater(this, pause, outcome);
        return;
      }
    }
    finish(null, outcome);
  }
}
