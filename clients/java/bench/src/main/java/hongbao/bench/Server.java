package hongbao.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/** A server on loopback, with a directory of its own that is removed when it stops. */
final class Server implements AutoCloseable {
  private final Path directory;
  private final Process process;
  private final Thread stopOnExit;

  /** Returns once the server has printed {@code ready}. */
  Server(Path parent, List<String> command, Map<String, String> settings, String ready)
      throws IOException, InterruptedException {
    directory = Files.createTempDirectory(parent, "server");
    Path log = directory.resolve("log");
    ProcessBuilder builder = new ProcessBuilder(command).directory(directory.toFile());
    builder.environment().keySet().retainAll(Set.of("PATH", "HONGBAO_MYSQLD"));
    builder.environment().putAll(settings);
    process = builder.redirectErrorStream(true).redirectOutput(log.toFile()).start();
    stopOnExit = new Thread(process::destroy);
    Runtime.getRuntime().addShutdownHook(stopOnExit);
    for (int tries = 0; !Files.readString(log, UTF_8).contains(ready); tries++) {
      if (!process.isAlive() || tries > 1_200) {
        throw new IOException(command.get(0) + " did not start:\n" + Files.readString(log, UTF_8));
      }
      Thread.sleep(50);
    }
  }

  static int freePort() throws IOException {
    try (ServerSocket probe = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      return probe.getLocalPort();
    }
  }

  @Override
  public void close() throws IOException {
    process.destroy();
    process.onExit().join();
    Runtime.getRuntime().removeShutdownHook(stopOnExit);
    try (Stream<Path> files = Files.walk(directory)) {
      files.sorted(Comparator.reverseOrder()).forEach(file -> file.toFile().delete());
    }
  }
}
