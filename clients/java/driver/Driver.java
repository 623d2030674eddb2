import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.toList;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.module.SimpleModule;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.ser.std.ToStringSerializer;
import hongbao.Hongbao;
import hongbao.HongbaoException;
import hongbao.InvalidWebhookException;
import hongbao.Items;
import hongbao.WebhookVerifier;
import hongbao.model.Claim;
import hongbao.model.EntriesQuery;
import hongbao.model.Entry;
import hongbao.model.Event;
import hongbao.model.NewEnvelope;
import hongbao.model.NewOrder;
import hongbao.model.Order;
import hongbao.model.OrdersQuery;
import hongbao.model.PageQuery;
import hongbao.model.Share;
import hongbao.model.Transfer;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;

/** Does the steps of tests/clients/cases.json: a line of JSON in, and a line of JSON out. */
public final class Driver {
  private static final ObjectMapper JSON = new ObjectMapper()
      .registerModule(new SimpleModule().addSerializer(Instant.class, ToStringSerializer.instance));

  private Hongbao client;
  private JsonNode step;

  public static void main(String[] arguments) throws IOException {
    var in = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    var out = new PrintStream(System.out, true, UTF_8);
    Driver driver = new Driver();
    for (String line = in.readLine(); line != null; line = in.readLine()) {
      driver.step = JSON.readTree(line);
      try {
        out.println(ok(driver.perform()));
      } catch (HongbaoException refusal) {
        out.println(error(refusal));
      }
    }
  }

  private static JsonNode ok(Object result) {
    ObjectNode fields = JSON.valueToTree(result);
    fields.put("replayed", fields.path("replayed").asBoolean());
    return JSON.createObjectNode().set("ok", fields);
  }

  private static JsonNode error(HongbaoException refusal) {
    return JSON.createObjectNode().set("error", JSON.createObjectNode()
        .put("code", refusal.code().toString())
        .put("detail", refusal.detail())
        .put("idempotency_key", refusal.idempotencyKey())
        .put("envelope", refusal.envelope()));
  }

  private Object perform() {
    String user = text("user");
    String key = text("key");
    switch (text("op")) {
      case "open": return open();
      case "deposit": return client.deposit(user, as(Transfer.class), key);
      case "withdraw": return client.withdraw(user, as(Transfer.class), key);
      case "wallet": return client.wallet(user);
      case "send": return client.send(as(NewEnvelope.class), key);
      case "check_send": return client.checkSend(as(NewEnvelope.class));
      case "claim": return client.claim(text("envelope"), as(Claim.class));
      case "crowd": return crowd();
      case "place_order": return client.placeOrder(text("sale"), as(NewOrder.class), key);
      case "confirm_order": return client.confirmOrder(text("order"));
      case "all_shares":
        return all(
            "users", client.iterateShares(text("envelope"), as(PageQuery.class)), Share::user);
      case "all_entries_of":
        return all("amounts", client.iterateEntries(user, as(EntriesQuery.class)), Entry::amount);
      case "all_orders":
        return all("ids", client.iterateOrders(text("sale"), as(OrdersQuery.class)), Order::id);
      case "verify_webhook": return verifyWebhook();
      default: throw new IllegalArgumentException("no such op: " + step);
    }
  }

  private String text(String name) {
    return step.path(name).textValue();
  }

  /** A step has its request's fields under the API's names. */
  private <T> T as(Class<T> request) {
    return JSON.convertValue(step, request);
  }

  private static <T> Object all(String name, Items<T> items, Function<T, Object> field) {
    return Map.of(name, items.stream().map(field).collect(toList()));
  }

  private Object open() {
    if (client != null) {
      client.close();
    }
    String addresses = String.join(",", JSON.convertValue(step.get("binary"), String[].class));
    client = Hongbao.builder(addresses, text("api_key"))
        .timeout(Duration.ofMillis(step.get("timeout_ms").asLong()))
        .attemptTimeout(Duration.ofMillis(step.get("attempt_timeout_ms").asLong()))
        .retries(step.get("retries").asBoolean())
        .build();
    return Map.of();
  }

  private Object crowd() {
    List<CompletableFuture<JsonNode>> results = new ArrayList<>();
    for (JsonNode user : step.get("users")) {
      results.add(client.async()
          .claim(text("envelope"), Claim.of(user.textValue(), text("token")))
          .handle((share, refusal) ->
              refusal == null ? ok(share) : error((HongbaoException) refusal)));
    }
    return Map.of("results", results.stream().map(CompletableFuture::join).collect(toList()));
  }

  private Object verifyWebhook() {
    try {
      List<Event> events = new WebhookVerifier(text("secret"))
          .verify(header -> text(header.replace("webhook-", "")), text("body").getBytes(UTF_8));
      return Map.of("valid", true, "ids", events.stream().map(Event::id).collect(toList()));
    } catch (InvalidWebhookException invalid) {
      return Map.of("valid", false);
    }
  }
}
