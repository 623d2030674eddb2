package hongbao;

import java.net.InetSocketAddress;
import java.util.List;
import javax.net.ssl.SSLContext;

/** What a {@link Hongbao.Builder} held when the client was built. */
final class Options {
  final List<InetSocketAddress> addresses;
  final String apiKey;
  final long timeoutNanos;
  final long attemptNanos;
  final long connectNanos;
  final boolean retries;
  final int connections;
  final int futuresMax;
  final int callbackThreads;
  /** Null for no TLS. */
  final SSLContext tls;

  Options(Hongbao.Builder builder) {
    addresses = builder.addresses;
    apiKey = builder.apiKey;
    timeoutNanos = builder.timeout.toNanos();
    attemptNanos = builder.attemptTimeout.toNanos();
    connectNanos = builder.connectTimeout.toNanos();
    retries = builder.retries;
    connections = builder.connections;
    futuresMax = builder.futuresMax;
    callbackThreads = builder.callbackThreads;
    tls = builder.tls;
  }
}
