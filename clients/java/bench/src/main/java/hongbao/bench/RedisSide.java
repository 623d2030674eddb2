package hongbao.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.lettuce.core.RedisClient;
import io.lettuce.core.ScriptOutputType;
import io.lettuce.core.api.StatefulRedisConnection;
import io.lettuce.core.resource.ClientResources;
import io.lettuce.core.resource.NettyCustomizer;
import io.netty.channel.Channel;
import io.netty.handler.flush.FlushConsolidationHandler;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import redis.clients.jedis.Jedis;
import redis.clients.jedis.Pipeline;

/** Redis with {@code appendfsync always} and the Lua script, from Jedis and from Lettuce. */
final class RedisSide implements AutoCloseable {
  private static final String HOST = "127.0.0.1";
  private static final String KEY = "envelope";
  private static final String[] KEYS = {KEY};
  private static final int PIPELINES = 8;
  private static final int TIMEOUT_MILLIS = 30_000;

  private final int port = Server.freePort();
  private final Queue<Jedis> idle = new ConcurrentLinkedQueue<>();
  private final Server server;
  private final String script;
  private final ClientResources resources;
  private final RedisClient lettuce;
  private final StatefulRedisConnection<String, String> shared;

  RedisSide(Path lua, Path directory) throws IOException, InterruptedException {
    List<String> command = List.of(
        "redis-server", "--bind", HOST, "--port", Integer.toString(port), "--save", "",
        "--appendonly", "yes", "--appendfsync", "always", "--auto-aof-rewrite-percentage", "0");
    server = new Server(directory, command, Map.of(), "Ready to accept");
    resources = ClientResources.builder().nettyCustomizer(new GatherWrites()).build();
    lettuce = RedisClient.create(resources, "redis://" + HOST + ":" + port);
    shared = lettuce.connect();
    script = shared.sync().scriptLoad(Files.readString(lua));
  }

  /** Without this, Lettuce makes a system call for each command. */
  private static final class GatherWrites implements NettyCustomizer {
    @Override
    public void afterChannelInitialized(Channel channel) {
      channel.pipeline().addFirst(new FlushConsolidationHandler(256, true));
    }
  }

  Map<String, Crowd.Load> withThreads() {
    Map<String, Crowd.Load> loads = new LinkedHashMap<>();
    loads.put("Jedis, a connection for each thread", crowd -> Crowd.inThreads(Crowd.THREADS, () ->
        withJedis(jedis ->
            crowd.claimInTurn(user -> amountIn(jedis.evalsha(script, 1, KEY, user))))));
    // Lettuce's own blocking API goes through reflection, so waiting for its future is faster.
    loads.put("Lettuce, one shared connection", crowd -> Crowd.inThreads(Crowd.THREADS, () ->
        crowd.claimInTurn(user -> amountIn(claimAsync(user).toCompletableFuture().join()))));
    return loads;
  }

  Map<String, Crowd.Load> withFutures() {
    Map<String, Crowd.Load> loads = new LinkedHashMap<>();
    loads.put("Jedis pipelines", crowd ->
        Crowd.inThreads(PIPELINES, () -> withJedis(jedis -> pipelines(crowd, jedis))));
    loads.put("Lettuce futures", crowd -> crowd.withFutures(this::claimAsync, RedisSide::amountIn));
    return loads;
  }

  private CompletionStage<String> claimAsync(String user) {
    return shared.async().evalsha(script, ScriptOutputType.VALUE, KEYS, user);
  }

  /** Connections are kept from the warm-up, so that connecting is not measured. */
  private void withJedis(Consumer<Jedis> work) {
    Jedis kept = idle.poll();
    Jedis jedis = kept == null ? new Jedis(HOST, port, TIMEOUT_MILLIS) : kept;
    work.accept(jedis);
    idle.add(jedis);
  }

  private void pipelines(Crowd crowd, Jedis jedis) {
    try (Pipeline pipeline = jedis.pipelined()) {
      int queued = 0;
      for (String user = crowd.nextUser(); user != null; user = crowd.nextUser()) {
        pipeline.evalsha(script, 1, KEY, user);
        if (++queued % (Crowd.FUTURES / PIPELINES) == 0) {
          pipeline.syncAndReturnAll().forEach(answer -> crowd.won(amountIn(answer)));
        }
      }
      pipeline.syncAndReturnAll().forEach(answer -> crowd.won(amountIn(answer)));
    }
  }

  /** The script answers "POSITION AMOUNT". A pipeline gives it as bytes. */
  private static long amountIn(Object answer) {
    String text = answer instanceof byte[] ? new String((byte[]) answer, UTF_8) : (String) answer;
    return Long.parseLong(text, text.indexOf(' ') + 1, text.length(), 10);
  }

  double measure(Crowd.Load load, double seconds) throws Exception {
    var redis = shared.sync();
    String shares = Long.toString(Crowd.SHARES);
    redis.hset(
        KEY, Map.of("#amount", Long.toString(Crowd.TOTAL), "#left", shares, "#shares", shares));
    Crowd crowd = new Crowd();
    double rate = crowd.measure(load, seconds);
    crowd.check(
        Crowd.SHARES - Long.parseLong(redis.hget(KEY, "#left")),
        Crowd.TOTAL - Long.parseLong(redis.hget(KEY, "#amount")));
    redis.del(KEY);
    return rate;
  }

  @Override
  public void close() throws IOException {
    idle.forEach(Jedis::close);
    lettuce.shutdown();
    resources.shutdown(0, 1, TimeUnit.SECONDS);
    server.close();
  }
}
