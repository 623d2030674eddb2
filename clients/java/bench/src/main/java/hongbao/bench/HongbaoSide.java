package hongbao.bench;

import hongbao.Hongbao;
import hongbao.model.Claim;
import hongbao.model.Envelope;
import hongbao.model.NewEnvelope;
import hongbao.model.Share;
import hongbao.model.Transfer;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.UUID;

/** {@code hongbao dev} and the client, both with their default settings. */
final class HongbaoSide implements AutoCloseable {
  private static final long POSTING_NANOS_MAX = 60_000_000_000L;

  private final Server server;
  private final Hongbao client;
  private Envelope envelope;
  private long amountWon;
  private double postingSecs;

  HongbaoSide(Path program, Path directory) throws IOException, InterruptedException {
    String binary = "127.0.0.1:" + Server.freePort();
    String key = UUID.randomUUID().toString();
    Map<String, String> settings = Map.of(
        "HONGBAO_BINARY", binary,
        "HONGBAO_HTTP", "127.0.0.1:" + Server.freePort(),
        "HONGBAO_ADMIN", "127.0.0.1:" + Server.freePort(),
        "HONGBAO_API_KEY", key);
    server = new Server(directory, List.of(program.toString(), "dev"), settings, "is ready");
    client = Hongbao.builder(binary, key).build();
  }

  Crowd.Load withThreads() {
    return crowd -> Crowd.inThreads(Crowd.THREADS, () ->
        crowd.claimInTurn(user -> client.claim(envelope.id(), claimBy(user)).amount()));
  }

  Crowd.Load withFutures() {
    return crowd -> crowd.withFutures(
        user -> client.async().claim(envelope.id(), claimBy(user)), Share::amount);
  }

  private Claim claimBy(String user) {
    return Claim.of(user, envelope.token());
  }

  double measure(Crowd.Load load, double seconds) throws Exception {
    client.deposit("bench", Transfer.of(Crowd.TOTAL));
    envelope = client.send(NewEnvelope.of("bench", Crowd.TOTAL, Crowd.SHARES));
    Crowd crowd = new Crowd();
    double rate = crowd.measure(load, seconds);
    amountWon += crowd.amountWon();
    awaitPosting();
    Envelope stored = client.cancel(envelope.id());
    crowd.check(stored.claimedCount(), stored.claimedAmount());
    return rate;
  }

  /** The statement is made from the ledger, so it has a share only once its winner has it. */
  private void awaitPosting() throws InterruptedException {
    long start = System.nanoTime();
    while (client.statement().claimed().longValueExact() != amountWon) {
      if (System.nanoTime() - start > POSTING_NANOS_MAX) {
        throw new IllegalStateException(amountWon + " was won, but see " + client.statement());
      }
      Thread.sleep(50);
    }
    postingSecs = (System.nanoTime() - start) / 1e9;
  }

  /** From the last answer of the last measurement until the ledger had all that was won. */
  double postingSecs() {
    return postingSecs;
  }

  @Override
  public void close() throws IOException {
    client.close();
    server.close();
  }
}
