package hongbao;

import static java.util.Objects.requireNonNull;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.Callable;

/** A {@code hongbao dev} of the tests' own, with a certificate for 127.0.0.1 alone. */
final class DevDaemon implements AutoCloseable {
  static final Duration PATIENCE = Duration.ofSeconds(90);
  static final String API_KEY = "0123456789abcdef0123456789abcdef";

  final int port = freePort();
  final Path certificate;
  private final Process process;

  DevDaemon(Path directory, Map<String, String> settings) throws Exception {
    certificate = makeCertificate(directory, "daemon");
    String program = requireNonNull(System.getenv("HONGBAO_BIN"), "set HONGBAO_BIN");
    Path log = directory.resolve("log");
    ProcessBuilder builder = new ProcessBuilder(program, "dev").directory(directory.toFile());
    Map<String, String> environment = builder.environment();
    environment.keySet().removeIf(name -> name.matches("HONGBAO_(?!MYSQLD).*"));
    environment.putAll(settings);
    environment.putAll(Map.of(
        "HONGBAO_BINARY", "127.0.0.1:" + port,
        "HONGBAO_HTTP", "127.0.0.1:" + freePort(),
        "HONGBAO_ADMIN", "127.0.0.1:" + freePort(),
        "HONGBAO_API_KEY", API_KEY,
        "HONGBAO_TLS_CERT_FILE", certificate.toString(),
        "HONGBAO_TLS_KEY_FILE", directory.resolve("daemon.key").toString()));
    process = builder.redirectErrorStream(true).redirectOutput(log.toFile()).start();
    Runtime.getRuntime().addShutdownHook(new Thread(process::destroy));
    eventually(() -> !process.isAlive() || Files.readString(log).contains("is ready"));
    assertTrue(process.isAlive(), Files.readString(log));
  }

  static Path makeCertificate(Path directory, String name) throws Exception {
    String command = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256"
        + " -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
        + " -keyout " + name + ".key -out " + name + ".pem";
    ProcessBuilder openssl = new ProcessBuilder(command.split(" ")).directory(directory.toFile());
    assertEquals(0, openssl.start().waitFor());
    return directory.resolve(name + ".pem");
  }

  static int freePort() throws IOException {
    try (ServerSocket probe = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      return probe.getLocalPort();
    }
  }

  static void eventually(Callable<Boolean> condition) throws Exception {
    long start = System.nanoTime();
    while (!condition.call()) {
      assertTrue(System.nanoTime() - start < PATIENCE.toNanos(), "it never came true");
      Thread.sleep(20);
    }
  }

  Hongbao.Builder client(String addresses, String apiKey) {
    return Hongbao.builder(addresses, apiKey)
        .tls(certificate)
        .connectTimeout(PATIENCE)
        .attemptTimeout(PATIENCE)
        .timeout(PATIENCE);
  }

  @Override
  public void close() {
    process.destroy();
    process.onExit().join();
  }
}
