package hongbao;

import static hongbao.DevDaemon.API_KEY;
import static hongbao.DevDaemon.eventually;
import static java.util.stream.Collectors.toList;
import static java.util.stream.Collectors.toSet;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.fasterxml.jackson.databind.JsonNode;
import com.sun.net.httpserver.HttpServer;
import hongbao.error.InsufficientFundsException;
import hongbao.error.PaymentUsedException;
import hongbao.error.SoldOutException;
import hongbao.error.TooLargeException;
import hongbao.error.UnauthorizedException;
import hongbao.model.Claim;
import hongbao.model.EntriesQuery;
import hongbao.model.EntryKind;
import hongbao.model.Envelope;
import hongbao.model.Event;
import hongbao.model.NewEnvelope;
import hongbao.model.NewOrder;
import hongbao.model.NewSale;
import hongbao.model.Order;
import hongbao.model.OrderState;
import hongbao.model.PageQuery;
import hongbao.model.Sale;
import hongbao.model.Share;
import hongbao.model.Split;
import hongbao.model.Transfer;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Against a real daemon, over TLS. The cases that all clients share cover the retry rules. */
class DaemonTest {
  private static final String WEBHOOK_SECRET = "whsec_" + "abcd".repeat(10);
  private static final Set<Event> DELIVERED = ConcurrentHashMap.newKeySet();

  @TempDir
  static Path directory;
  private static HttpServer receiver;
  private static DevDaemon daemon;
  private static String address;
  private static Hongbao client;

  @BeforeAll
  static void start() throws Exception {
    WebhookVerifier verifier = new WebhookVerifier(WEBHOOK_SECRET);
    receiver = HttpServer.create(new InetSocketAddress("127.0.0.1", 0), 0);
    receiver.createContext("/", post -> {
      byte[] body = post.getRequestBody().readAllBytes();
      DELIVERED.addAll(verifier.verify(post.getRequestHeaders()::getFirst, body));
      post.sendResponseHeaders(204, -1);
      post.close();
    });
    receiver.start();
    daemon = new DevDaemon(directory, Map.of(
        "HONGBAO_WEBHOOK_URL", "http://127.0.0.1:" + receiver.getAddress().getPort(),
        "HONGBAO_WEBHOOK_SECRET", WEBHOOK_SECRET));
    address = "127.0.0.1:" + daemon.port;
    client = daemon.client(address, API_KEY).connections(2).build();
  }

  @AfterAll
  static void stop() {
    client.close();
    daemon.close();
    receiver.stop(0);
  }

  private static Envelope send(String sender, long total, long count) {
    client.deposit(sender, Transfer.of(total));
    return client.send(NewEnvelope.of(sender, total, count));
  }

  @Test
  void manyThreadsEachGetTheirOwnShare() throws Exception {
    Envelope envelope = send("threads", 100_000, 1_000);
    List<Callable<Share>> claims = new ArrayList<>();
    for (int user = 0; user < 1_000; user++) {
      Claim claim = Claim.of("t" + user, envelope.token());
      claims.add(() -> client.claim(envelope.id(), claim));
    }
    ExecutorService threads = Executors.newFixedThreadPool(256);
    List<String> won = new ArrayList<>();
    for (Future<Share> share : threads.invokeAll(claims)) {
      won.add(describe(share.get()));
    }
    threads.shutdown();

    Items<Share> stored =
        client.iterateShares(envelope.id(), PageQuery.builder().limit(300).build());
    assertEquals(Set.copyOf(won), stored.stream().map(DaemonTest::describe).collect(toSet()));
    assertEquals(100_000, stored.stream().mapToLong(Share::amount).sum());
    Claim late = Claim.of("late", envelope.token());
    assertThrows(SoldOutException.class, () -> client.claim(envelope.id(), late));
  }

  private static String describe(Share share) {
    return List.of(share.id(), share.user(), share.amount(), share.claimedAt()).toString();
  }

  @Test
  void moreFuturesThanTheWindowsHoldAreAllAnswered() {
    Envelope envelope = send("futures", 5_000, 500);
    List<CompletableFuture<Long>> amounts = new ArrayList<>();
    for (int user = 0; user < 12_000; user++) {
      amounts.add(client.async()
          .claim(envelope.id(), Claim.of("f" + user, envelope.token()))
          .handle((share, refusal) -> refusal instanceof SoldOutException ? 0 : share.amount()));
    }
    assertEquals(5_000, amounts.stream().mapToLong(CompletableFuture::join).sum());
  }

  @Test
  void aModelKeepsEveryFieldOfItsJson() throws IOException {
    NewEnvelope terms = NewEnvelope.builder("a/b +😀", 900, 3).split(Split.EQUAL).paymentId("pay")
        .metadata(Map.of("room", "7")).recipients(List.of("bob", "b", "c")).build();
    Envelope envelope = client.send(terms, "json");
    assertTrue(!envelope.replayed() && client.send(terms, "json").replayed());
    var used = assertThrows(PaymentUsedException.class, () -> client.send(terms));
    assertEquals(envelope.id(), used.envelope());

    JsonNode sent = client.call(Call.get("/v1/envelopes/" + envelope.id()));
    JsonNode kept = Json.MAPPER.readTree(Json.bytes(client.envelope(envelope.id())));
    sent.fieldNames().forEachRemaining(name -> {
      if (name.endsWith("_at")) {
        assertEquals(Instant.parse(sent.get(name).asText()) + "", kept.get(name).asText());
      } else if (!sent.get(name).isNull()) {
        assertEquals(sent.get(name), kept.get(name), name);
      }
    });

    Claim claim = Claim.of("bob", envelope.token());
    assertEquals(Optional.empty(), client.peek(envelope.id(), claim));
    Share share = client.claim(envelope.id(), claim);
    assertEquals(Optional.of(share), client.peek(envelope.id(), claim));
    assertEquals(300, client.sharesOf(envelope.id(), "bob").get(0).amount());
  }

  @Test
  void aHoldIsTheOrderThatIsStored() {
    Sale sale = client.createSale(NewSale.of(5));
    NewOrder wanted = NewOrder.builder("ann", sale.token()).reference("cart-1").build();
    Order order = client.placeOrder(sale.id(), wanted);
    assertEquals(order, client.order(order.id()));
    assertEquals(OrderState.CANCELLED, client.cancelOrder(order.id()).state());
  }

  @Test
  void queriesCarryTimesAndChoices() {
    client.deposit("query", Transfer.of(5));
    client.withdraw("query", Transfer.of(2));
    assertThrows(InsufficientFundsException.class, () -> client.withdraw("query", Transfer.of(4)));
    EntriesQuery.Builder query = EntriesQuery.builder().kind(EntryKind.WITHDRAWAL);
    assertEquals(-2, client.entries("query", query.build()).items().get(0).amount());
    Instant tomorrow = Instant.now().plusSeconds(86_400);
    EntriesQuery later = query.from(tomorrow).to(tomorrow.plusSeconds(1)).build();
    assertFalse(client.iterateEntries("query", later).iterator().hasNext());
  }

  @Test
  void anOversizedCallIsRefused() {
    Transfer huge = Transfer.builder(1).reference("x".repeat(2 << 20)).build();
    assertThrows(TooLargeException.class, () -> client.deposit("huge", huge));
  }

  @Test
  void theCertificateTheHostNameAndTheKeyAreChecked() throws Exception {
    Path stranger = DevDaemon.makeCertificate(directory, "stranger");
    Map<String, Hongbao.Builder> wrong = Map.of(
        "PKIX", daemon.client(address, API_KEY).tls(stranger),
        "No name matching localhost", daemon.client("localhost:" + daemon.port, API_KEY),
        "key", daemon.client(address, "wrong"));
    wrong.forEach((cause, builder) -> {
      try (Hongbao wary = builder.build()) {
        String detail = assertThrows(UnauthorizedException.class, wary::currency).detail();
        assertTrue(detail.contains(cause), detail);
      }
    });
  }

  @Test
  void aDaemonThatIsDownIsPassedOver() throws IOException {
    String addresses = "127.0.0.1:" + DevDaemon.freePort() + ", " + address;
    try (Hongbao both = daemon.client(addresses, API_KEY).retries(false).build()) {
      assertEquals(client.currency(), both.currency());
    }
  }

  @Test
  void theCursorIsStoredOnlyAfterTheHandler() throws Exception {
    client.deposit("feed", Transfer.of(1));
    eventually(() -> !client.events().items().isEmpty());
    StoredCursor cursor = new StoredCursor();
    FeedConsumer failing = new FeedConsumer(client, cursor, event -> {
      throw new IOException("the payout failed");
    });
    assertThrows(IOException.class, failing::catchUp);
    assertNull(cursor.load());

    List<Event> seen = new ArrayList<>();
    FeedConsumer consumer = new FeedConsumer(client, cursor, event -> {
      assertTrue(cursor.load() == null || Long.parseLong(cursor.load()) <= seen.size());
      seen.add(event);
      if ("feed-last".equals(event.user())) {
        Thread.currentThread().interrupt();
      }
    });
    consumer.catchUp();
    FutureTask<Void> following = new FutureTask<>(() -> {
      consumer.follow();
      return null;
    });
    new Thread(following).start();
    client.deposit("feed-last", Transfer.of(1));
    Throwable end = assertThrows(ExecutionException.class, following::get).getCause();
    assertInstanceOf(InterruptedException.class, end);

    assertEquals(Integer.toString(seen.size()), cursor.load());
    List<String> feed = client.iterateEvents().stream().map(Event::id).collect(toList());
    assertEquals(feed.subList(0, seen.size()), seen.stream().map(Event::id).collect(toList()));
  }

  @Test
  void theDaemonsWebhooksPassTheCheck() throws Exception {
    client.deposit("webhook-小明", Transfer.of(7));
    eventually(() -> DELIVERED.stream().anyMatch(event -> "webhook-小明".equals(event.user())));
  }
}
