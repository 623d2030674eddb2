import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import org.openapitools.client.ApiClient;
import org.openapitools.client.ApiException;
import org.openapitools.client.api.EnvelopesApi;
import org.openapitools.client.api.SalesApi;
import org.openapitools.client.api.WalletsApi;
import org.openapitools.client.model.Batch;
import org.openapitools.client.model.BatchClaim;
import org.openapitools.client.model.Claim;
import org.openapitools.client.model.ClaimResult;
import org.openapitools.client.model.Envelope;
import org.openapitools.client.model.EnvelopeInput;
import org.openapitools.client.model.Event;
import org.openapitools.client.model.EventKind;
import org.openapitools.client.model.Order;
import org.openapitools.client.model.OrderInput;
import org.openapitools.client.model.Problem;
import org.openapitools.client.model.Receipt;
import org.openapitools.client.model.Sale;
import org.openapitools.client.model.SaleInput;
import org.openapitools.client.model.SearchState;
import org.openapitools.client.model.SendResult;
import org.openapitools.client.model.Share;
import org.openapitools.client.model.Split;
import org.openapitools.client.model.Transfer;

/** Uses the Java client that openapi-generator makes. It prints expected.txt. */
public final class Driver {
  private static final String SENDER = "java 红/包";
  private static final long TOTAL = 1_000_000_000_000_000L;

  private final WalletsApi wallets;
  private final EnvelopesApi envelopes;
  private final SalesApi sales;

  private Driver() {
    ApiClient client = new ApiClient().setBasePath(System.getenv("HONGBAO_URL")).setReadTimeout(0);
    client.setBearerToken(System.getenv("HONGBAO_API_KEY"));
    wallets = new WalletsApi(client);
    envelopes = new EnvelopesApi(client);
    sales = new SalesApi(client);
  }

  public static void main(String[] arguments) throws Exception {
    Driver driver = new Driver();
    SendResult sent = driver.send();
    driver.claim(sent.getId(), sent.getToken());
    String sale = driver.sell();
    EventKind finished =
        driver.awaitEvent(it -> sent.getId().equals(it.getEnvelope()) && it.getAmount() == null);
    EventKind confirmed =
        driver.awaitEvent(it -> sale.equals(it.getSale()) && it.getSequence() == 2);
    say("feed: %s, %s", finished, confirmed);
  }

  private static void say(String format, Object... values) {
    System.out.printf(format + "%n", values);
  }

  private SendResult send() throws ApiException {
    Receipt receipt = wallets.deposit(SENDER, "java-deposit", new Transfer().amount(TOTAL));
    say("deposit: balance %s", receipt.getBalance());
    EnvelopeInput terms =
        new EnvelopeInput().sender(SENDER).total(TOTAL).count(2L).split(Split.EQUAL);
    SendResult dry = envelopes.send(terms, true, null);
    say("dry run: total %s, has id %s", dry.getTotal(), dry.getId() != null);
    SendResult sent = envelopes.send(terms, null, "java-send");
    SendResult again = envelopes.send(terms, null, "java-send");
    say("send: %s, same id again %s", sent.getState(), again.getId().equals(sent.getId()));
    return sent;
  }

  private void claim(String id, String token) throws ApiException, IOException {
    Claim ann = new Claim().user("ann").token(token);
    Share share = envelopes.claim(id, ann);
    Share again = envelopes.claim(id, ann);
    say("claim: %s, same id again %s", share.getAmount(), again.getId().equals(share.getId()));

    Batch batch =
        new Batch()
            .addClaimsItem(new BatchClaim().envelope(id).user("bob").token(token))
            .addClaimsItem(new BatchClaim().envelope(id).user("ann").token(token))
            .addClaimsItem(new BatchClaim().envelope(id).user("cy").token("wrong"));
    List<ClaimResult> results = envelopes.claimMany(batch).getResults();
    say(
        "batch: %s replayed %s, replayed %s, %s",
        results.get(0).getAmount(),
        results.get(0).getReplayed(),
        results.get(1).getReplayed(),
        results.get(2).getCode());

    try {
      envelopes.claim(id, new Claim().user("cy").token(token));
    } catch (ApiException error) {
      Problem problem = Problem.fromJson(error.getResponseBody());
      say("refusal: %s %s", problem.getStatus(), problem.getCode());
    }
    Envelope shown = envelopes.envelope(id);
    say("envelope: %s, claimed %s", shown.getState(), shown.getClaimedAmount());
  }

  private String sell() throws ApiException {
    SaleInput terms = new SaleInput().stock(5L).perUserLimit((1L << 32) - 1);
    Sale sale = sales.createSale("java-sale", terms);
    String id = sale.getId();
    OrderInput order = new OrderInput().user("ann").token(sale.getToken());
    Order held = sales.placeOrder(id, "java-order", order);
    Order bought = sales.confirmOrder(id, held.getId());
    say("sale: limit %s, %s, %s", sale.getPerUserLimit(), held.getState(), bought.getState());
    List<Sale> found = sales.findSales(null, SearchState.OPEN, null, null).getItems();
    say("search: found %s", found.stream().anyMatch(it -> it.getId().equals(id)));
    return id;
  }

  private EventKind awaitEvent(Predicate<Event> isWanted)
      throws ApiException, InterruptedException {
    while (true) {
      Optional<Event> found =
          wallets.events(1000L, null).getItems().stream().filter(isWanted).findFirst();
      if (found.isPresent()) {
        return found.get().getKind();
      }
      Thread.sleep(100);
    }
  }
}
