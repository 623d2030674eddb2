package hongbao;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import hongbao.model.Code;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executors;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.LockSupport;

/**
 * Carries calls, and hands each result to the thread that should have it.
 *
 * <pre>
 * caller, queue, writer, daemon, reader, then: the caller, if it waits
 *                                              a callback thread, if it has a future
 *                                              the timer, and the queue again, to retry
 * </pre>
 *
 * <p>Users' code never runs on the writer, the reader or the timer.
 */
final class Transport {
  /** How often deadlines are checked, and so how late one may be noticed. */
  private static final long SWEEP_MILLIS = 50;

  final Options options;
  final Daemons daemons;
  private final ScheduledExecutorService timer =
      Executors.newSingleThreadScheduledExecutor(work -> Threads.daemon("timer", work));
  private final ForkJoinPool callbacks;
  private final Semaphore futures;
  /** Calls that wait to retry, each with its outcome if it never does. */
  private final Map<Exchange, Refusal> pausing = new ConcurrentHashMap<>();

  Transport(Options options) {
    this.options = options;
    daemons = new Daemons(options);
    callbacks = Threads.callbacks(options.callbackThreads);
    futures = new Semaphore(options.futuresMax);
    timer.scheduleWithFixedDelay(daemons::checkDeadlines, SWEEP_MILLIS, SWEEP_MILLIS, MILLISECONDS);
  }

  <T> T await(Call<T> call) {
    if (Thread.currentThread().isInterrupted()) {
      throw call.failure(new Refusal(Code.BUSY, "not sent: the thread is interrupted"));
    }
    Waiting waiting = new Waiting(call.encode());
    waiting.start();
    while (!waiting.isDone) {
      if (Thread.currentThread().isInterrupted()) {
        waiting.isAbandoned = true;
        throw call.failure(new Refusal(Code.UNKNOWN, "interrupted while waiting for the answer"));
      }
      LockSupport.park(waiting);
    }
    return call.result(waiting.reply, waiting.refusal, waiting.isInDoubt());
  }

  <T> CompletableFuture<T> submit(Call<T> call) {
    Promised<T> promised;
    try {
      promised = new Promised<>(call);
    } catch (HongbaoException invalid) {
      return CompletableFuture.failedFuture(invalid);
    }
    if (!futures.tryAcquire()) {
      Refusal full = new Refusal(Code.BUSY, "too many futures are pending in this client");
      return CompletableFuture.failedFuture(call.failure(full));
    }
    promised.start();
    return promised.future;
  }

  void retryLater(Exchange exchange, long pauseNanos, Refusal outcome) {
    pausing.put(exchange, outcome);
    try {
      timer.schedule(() -> endPause(exchange), pauseNanos, NANOSECONDS);
    } catch (RejectedExecutionException closed) {
      endPause(exchange);
    }
  }

  private void endPause(Exchange exchange) {
    Refusal outcome = pausing.remove(exchange);
    if (outcome != null && daemons.isClosed()) {
      exchange.finish(null, outcome);
    } else if (outcome != null) {
      exchange.retry();
    }
  }

  void close() {
    daemons.close();
    timer.shutdownNow();
    pausing.keySet().forEach(this::endPause);
    callbacks.shutdown();
  }

  /** A call whose thread waits for it. The reader wakes that thread directly. */
  private final class Waiting extends Exchange {
    private final Thread caller = Thread.currentThread();
    private Frame reply;
    private Refusal refusal;
    private volatile boolean isDone;
    private volatile boolean isAbandoned;

    Waiting(Frame request) {
      super(Transport.this, request);
    }

    @Override
    void finish(Frame reply, Refusal refusal) {
      this.reply = reply;
      this.refusal = refusal;
      isDone = true;
      LockSupport.unpark(caller);
    }

    @Override
    public boolean isAbandoned() {
      return isAbandoned;
    }
  }

  /** A call with a future. Completing that runs users' code, so a callback thread does it. */
  private final class Promised<T> extends Exchange {
    private final CompletableFuture<T> future = new CompletableFuture<>();
    private final Call<T> call;

    Promised(Call<T> call) {
      super(Transport.this, call.encode());
      this.call = call;
    }

    @Override
    void finish(Frame reply, Refusal refusal) {
      Runnable completion = () -> complete(reply, refusal);
      try {
        callbacks.execute(completion);
      } catch (RejectedExecutionException closed) {
        ForkJoinPool.commonPool().execute(completion);
      }
    }

    private void complete(Frame reply, Refusal refusal) {
      futures.release();
      try {
        future.complete(call.result(reply, refusal, isInDoubt()));
      } catch (RuntimeException | Error failure) {
        future.completeExceptionally(failure);
      }
    }

    @Override
    public boolean isAbandoned() {
      return future.isDone();
    }
  }
}
