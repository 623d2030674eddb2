package hongbao;

import java.util.concurrent.CompletableFuture;

/** What every method with a future is built on. */
public interface AsyncCaller {
  /** Starts the call. Cancelling the future ends its retries, but it may still take effect. */
  <T> CompletableFuture<T> call(Call<T> call);
}
