package hongbao.bench;

import java.util.Collections;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Function;
import java.util.function.ToLongFunction;

/** New users who claim from one envelope until the time is up, and what they were told they won. */
final class Crowd {
  static final long SHARES = 10_000_000;
  static final long TOTAL = 1_000_000_000;
  static final int THREADS = 256;
  static final int FUTURES = 8_192;

  private final AtomicLong turns = new AtomicLong();
  private final LongAdder count = new LongAdder();
  private final LongAdder amount = new LongAdder();
  private volatile boolean isOver;

  /** A way to make the crowd's claims. It returns once each claim has its answer. */
  interface Load {
    void run(Crowd crowd) throws Exception;
  }

  /** Returns claims a second. A quarter as long goes before that, to warm both ends up. */
  double measure(Load load, double seconds) throws Exception {
    runFor(load, seconds / 4);
    long before = count.sum();
    long start = System.nanoTime();
    runFor(load, seconds);
    return (count.sum() - before) * 1e9 / (System.nanoTime() - start);
  }

  private void runFor(Load load, double seconds) throws Exception {
    isOver = false;
    CompletableFuture.delayedExecutor((long) (seconds * 1e3), TimeUnit.MILLISECONDS, Runnable::run)
        .execute(() -> isOver = true);
    load.run(this);
  }

  /** Null when the time is up. Users come in no order, as real ones do. */
  String nextUser() {
    return isOver ? null : "u" + turns.getAndIncrement() * 654_435_761 % 1_000_000_000;
  }

  void won(long share) {
    count.increment();
    amount.add(share);
  }

  long amountWon() {
    return amount.sum();
  }

  void check(long storedCount, long storedAmount) {
    if (count.sum() != turns.get() || count.sum() != storedCount || amountWon() != storedAmount) {
      throw new IllegalStateException(String.format(
          "%s users won %s shares worth %s, but %s shares worth %s are stored",
          turns, count, amount, storedCount, storedAmount));
    }
  }

  /** Claims one user after another, and waits for each answer. */
  void claimInTurn(ToLongFunction<String> claim) {
    for (String user = nextUser(); user != null; user = nextUser()) {
      won(claim.applyAsLong(user));
    }
  }

  static void inThreads(int threads, Runnable work) throws Exception {
    ExecutorService pool = Executors.newFixedThreadPool(threads);
    try {
      var tasks = Collections.nCopies(threads, Executors.callable(work));
      for (Future<Object> done : pool.invokeAll(tasks)) {
        done.get();
      }
    } finally {
      pool.shutdown();
    }
  }

  /** Keeps {@link #FUTURES} claims in flight: each answer starts the next claim. */
  <T> void withFutures(Function<String, CompletionStage<T>> claim, ToLongFunction<T> amountOf) {
    CompletableFuture<?>[] chains = new CompletableFuture<?>[FUTURES];
    for (int index = 0; index < FUTURES; index++) {
      chains[index] = new CompletableFuture<>();
      chain(claim, amountOf, chains[index]);
    }
    CompletableFuture.allOf(chains).join();
  }

  private <T> void chain(
      Function<String, CompletionStage<T>> claim,
      ToLongFunction<T> amountOf,
      CompletableFuture<?> end) {
    String user = nextUser();
    if (user == null) {
      end.complete(null);
      return;
    }
    claim.apply(user)
        .thenAccept(answer -> {
          won(amountOf.applyAsLong(answer));
          chain(claim, amountOf, end);
        })
        .exceptionally(failure -> {
          end.completeExceptionally(failure);
          return null;
        });
  }
}
