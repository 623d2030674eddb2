package hongbao;

/** What every blocking method is built on. */
public interface Caller {
  /** Makes the call, with its retries, and waits for the answer. */
  <T> T call(Call<T> call);
}
