package hongbao;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toUnmodifiableList;

import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import javax.net.ssl.SSLContext;

/**
 * A client for all the daemons of a deployment. Make one, and share it between all threads.
 *
 * <p>Its methods wait for the answer, and {@link #async()} has the same methods with futures. A
 * call that is refused throws a {@link HongbaoException}.
 */
public final class Hongbao implements Api, AutoCloseable {
  private final Transport transport;
  private final AsyncApi async = new AsyncApi() {
    @Override
    public <T> CompletableFuture<T> call(Call<T> call) {
      return transport.submit(call);
    }
  };

  private Hongbao(Options options) {
    transport = new Transport(options);
  }

  /**
   * Starts to describe a client.
   *
   * @param addresses each daemon's binary port as {@code host:port}, in order of preference,
   *     separated by commas
   * @param apiKey its scopes decide which calls are allowed
   */
  public static Builder builder(String addresses, String apiKey) {
    return new Builder(addresses, apiKey);
  }

  /** The same calls with futures, over the same connections. They never block or throw. */
  public AsyncApi async() {
    return async;
  }

  @Override
  public <T> T call(Call<T> call) {
    return transport.await(call);
  }

  /** Calls that were sent and have no answer yet fail as {@code unknown}, and others as busy. */
  @Override
  public void close() {
    transport.close();
  }

  /** The client's options. */
  public static final class Builder {
    private static final Pattern ADDRESS = Pattern.compile("(?:\\[(.+)]|([^\\s:/]+)):(\\d{1,5})");

    final List<InetSocketAddress> addresses;
    final String apiKey;
    Duration timeout = Duration.ofSeconds(30);
    Duration attemptTimeout = Duration.ofSeconds(10);
    Duration connectTimeout = Duration.ofSeconds(3);
    boolean retries = true;
    int connections = 1;
    int futuresMax = 1 << 16;
    int callbackThreads = Math.max(2, Runtime.getRuntime().availableProcessors());
    SSLContext tls;

    private Builder(String addresses, String apiKey) {
      this.addresses = Stream.of(requireNonNull(addresses, "addresses").split(",", -1))
          .map(Builder::address)
          .collect(toUnmodifiableList());
      this.apiKey = requireNonNull(apiKey, "apiKey");
    }

    /** How long a call may take, with all its attempts. 30 seconds by default. */
    public Builder timeout(Duration timeout) {
      this.timeout = positive("timeout", timeout);
      return this;
    }

    /** How long one attempt waits for its answer. 10 seconds by default. */
    public Builder attemptTimeout(Duration attemptTimeout) {
      this.attemptTimeout = positive("attemptTimeout", attemptTimeout);
      return this;
    }

    /** How long connecting to one address may take, with the hello. 3 seconds by default. */
    public Builder connectTimeout(Duration connectTimeout) {
      this.connectTimeout = positive("connectTimeout", connectTimeout);
      return this;
    }

    /** When false, a call is sent at most once, and has that attempt's answer. */
    public Builder retries(boolean retries) {
      this.retries = retries;
      return this;
    }

    /** Connections to a daemon. One by default; each carries 4,096 calls at once. */
    public Builder connections(int connections) {
      this.connections = positive("connections", connections);
      return this;
    }

    /** How many futures may be pending before calls fail as {@code busy}. 65,536 by default. */
    public Builder futuresMax(int futuresMax) {
      this.futuresMax = positive("futuresMax", futuresMax);
      return this;
    }

    /** Threads that complete futures and run their callbacks. By default, one for each core. */
    public Builder callbackThreads(int callbackThreads) {
      this.callbackThreads = positive("callbackThreads", callbackThreads);
      return this;
    }

    /** Uses TLS, and trusts only the authorities in this PEM file. Host names are checked. */
    public Builder tls(Path caFile) {
      return tls(Tls.trusting(caFile));
    }

    /** Uses TLS, and trusts what this context trusts. Host names are checked. */
    public Builder tls(SSLContext context) {
      this.tls = requireNonNull(context, "context");
      return this;
    }

    /** Nothing connects until the first call. */
    public Hongbao build() {
      return new Hongbao(new Options(this));
    }

    private static InetSocketAddress address(String text) {
      Matcher parts = ADDRESS.matcher(text.strip());
      if (!parts.matches()) {
        throw new IllegalArgumentException("an address is host:port, and not \"" + text + "\"");
      }
      String host = parts.group(1) == null ? parts.group(2) : parts.group(1);
      return InetSocketAddress.createUnresolved(host, Integer.parseInt(parts.group(3)));
    }

    private static Duration positive(String name, Duration value) {
      positive(name, value.compareTo(Duration.ZERO));
      return value;
    }

    private static int positive(String name, int value) {
      if (value <= 0) {
        throw new IllegalArgumentException(name + " must be more than zero");
      }
      return value;
    }
  }
}
