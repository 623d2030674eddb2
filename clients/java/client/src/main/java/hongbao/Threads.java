package hongbao;

import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.ForkJoinWorkerThread;

/** The client's own threads. None of them keeps the JVM alive. */
final class Threads {
  private Threads() {}

  static Thread daemon(String name, Runnable work) {
    Thread thread = new Thread(null, work, "hongbao-" + name, 0, false);
    thread.setDaemon(true);
    return thread;
  }

  /**
   * Runs users' callbacks. This kind of pool adds a thread while one waits in {@code join}, so a
   * callback that waits for another call's future cannot deadlock it.
   */
  static ForkJoinPool callbacks(int threads) {
    // The default is the system's loader, which cannot see the classes in a Spring Boot jar.
    ClassLoader loader = Thread.currentThread().getContextClassLoader();
    ForkJoinPool.ForkJoinWorkerThreadFactory factory = pool -> {
      ForkJoinWorkerThread thread = new ForkJoinWorkerThread(pool) {};
      thread.setName("hongbao-callback");
      thread.setContextClassLoader(loader);
      return thread;
    };
    return new ForkJoinPool(threads, factory, null, true);
  }
}
