package hongbao.bench;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/**
 * Measures the client beside Jedis and Lettuce. Each round has fresh servers, and only one runs at
 * a time, so that Redis never shares the cores with hongbao's settlement.
 */
public final class Main {
  private static final String HONGBAO = "hongbao";

  private Main() {}

  /** One load's claims a second in each round, by client. */
  private static final class Results {
    private final String load;
    private final Map<String, List<Double>> rates = new LinkedHashMap<>();
    private double postingSecsMax;

    Results(String load) {
      this.load = load;
    }

    void add(String client, double rate) {
      System.err.printf(Locale.ROOT, "%s, %s: %,.0f%n", load, client, rate);
      rates.computeIfAbsent(client, unused -> new ArrayList<>()).add(rate);
      Collections.sort(rates.get(client));
    }

    void measure(RedisSide redis, Map<String, Crowd.Load> loads, double seconds) throws Exception {
      for (Map.Entry<String, Crowd.Load> each : loads.entrySet()) {
        add(each.getKey(), redis.measure(each.getValue(), seconds));
      }
    }

    void measure(HongbaoSide hongbao, Crowd.Load load, double seconds) throws Exception {
      add(HONGBAO, hongbao.measure(load, seconds));
      postingSecsMax = Math.max(postingSecsMax, hongbao.postingSecs());
    }

    double median(String client) {
      return rates.get(client).get(rates.get(client).size() / 2);
    }

    void print() {
      rates.forEach((client, sorted) -> System.out.printf(
          Locale.ROOT, "| %s | %s | %,.0f | %.0f to %.0f | %s |%n", load, client, median(client),
          sorted.get(0) / 1e3, Collections.max(sorted) / 1e3, remark(client)));
    }

    private String remark(String client) {
      return client.equals(HONGBAO)
          ? String.format(Locale.ROOT, "all posted %.1f s after the last answer", postingSecsMax)
          : String.format(Locale.ROOT, "hongbao is %.2f times", median(HONGBAO) / median(client));
    }
  }

  /** The script {@code run} gives the arguments. */
  public static void main(String[] arguments) throws Exception {
    Path program = Path.of(arguments[0]);
    Path lua = Path.of(arguments[1]);
    Path directory = Path.of(arguments[2]);
    double seconds = Double.parseDouble(arguments[3]);
    Results threads = new Results(Crowd.THREADS + " threads");
    Results futures = new Results(Crowd.FUTURES + " in flight");
    for (int round = Integer.parseInt(arguments[4]); round > 0; round--) {
      try (RedisSide redis = new RedisSide(lua, directory)) {
        futures.measure(redis, redis.withFutures(), seconds);
        threads.measure(redis, redis.withThreads(), seconds);
      }
      try (HongbaoSide hongbao = new HongbaoSide(program, directory)) {
        threads.measure(hongbao, hongbao.withThreads(), seconds);
        futures.measure(hongbao, hongbao.withFutures(), seconds);
      }
    }
    System.out.println("| Load | Client | Claims a second | Spread, thousands | |");
    System.out.println("|---|---|---|---|---|");
    threads.print();
    futures.print();
  }
}
