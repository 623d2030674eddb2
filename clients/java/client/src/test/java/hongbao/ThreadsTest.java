package hongbao;

import static hongbao.FramesTest.ENVELOPE;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import hongbao.error.BusyException;
import hongbao.error.UnknownException;
import hongbao.model.Claim;
import hongbao.model.Code;
import hongbao.model.Share;
import hongbao.model.Transfer;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.Semaphore;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** What callers' threads and callbacks can and cannot do to the client. */
@Timeout(value = 120, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class ThreadsTest {
  private static final Claim CLAIM = Claim.of("bob", FramesTest.TOKEN);

  private ScriptedDaemon daemon;
  private Hongbao client;

  @BeforeEach
  void open() throws IOException {
    daemon = new ScriptedDaemon();
    client = daemon.client().callbackThreads(1).futuresMax(2).build();
  }

  @AfterEach
  void close() throws IOException {
    client.close();
    daemon.close();
  }

  private CompletableFuture<Share> claim() {
    return client.async().claim(ENVELOPE, CLAIM);
  }

  private static Code codeOf(Future<?> call) {
    return ((HongbaoException) assertThrows(ExecutionException.class, call::get).getCause()).code();
  }

  @Test
  void aStuckCallbackStopsNoBlockingCall() throws Exception {
    Semaphore entered = new Semaphore(0);
    Semaphore released = new Semaphore(0);
    CompletableFuture<Void> stuck = claim().thenRun(() -> {
      entered.release();
      released.acquireUninterruptibly();
    });
    daemon.answerNextWithShare();
    entered.acquire();

    FutureTask<Share> blocking = new FutureTask<>(() -> client.claim(ENVELOPE, CLAIM));
    new Thread(blocking).start();
    daemon.answerNextWithShare();
    assertEquals(888, blocking.get().amount());
    assertFalse(stuck.isDone());
    released.release();
  }

  @Test
  void aCallbackMayWaitForOtherCalls() throws Exception {
    CompletableFuture<Long> sum = claim().thenApply(first ->
        first.amount() + claim().join().amount() + client.claim(ENVELOPE, CLAIM).amount());
    for (int answers = 0; answers < 3; answers++) {
      daemon.answerNextWithShare();
    }
    assertEquals(3 * 888, sum.get());
  }

  @Test
  void pendingFuturesAreBounded() throws Exception {
    CompletableFuture<Share> first = claim();
    claim();
    assertEquals(Code.BUSY, codeOf(claim()));
    daemon.answerNextWithShare();
    first.get();
    assertFalse(claim().isDone());
  }

  @Test
  void aBadArgumentFailsTheFutureAndThrowsNothing() {
    assertEquals(Code.NOT_FOUND, codeOf(client.async().claim("x", CLAIM)));
    assertEquals(Code.INVALID_REQUEST, codeOf(client.async().sharesOf(ENVELOPE, "")));
  }

  @Test
  void anInterruptedCallIsUnknownAndLeavesTheConnectionOpen() throws Exception {
    FutureTask<String> key = new FutureTask<>(() -> {
      var unknown = assertThrows(UnknownException.class, () -> client.deposit("a", Transfer.of(1)));
      assertThrows(BusyException.class, () -> client.wallet("a"));
      assertTrue(Thread.interrupted());
      return unknown.idempotencyKey();
    });
    Thread caller = new Thread(key);
    caller.start();
    daemon.receive();
    caller.interrupt();
    assertNotNull(key.get());

    CompletableFuture<Share> next = claim();
    daemon.answerNextWithShare();
    assertEquals(888, next.get().amount());
  }

  @Test
  void closingEndsCallsThatAreInFlightOrWaitToRetry() throws Exception {
    client.close();
    client = daemon.client().timeout(Duration.ofDays(1)).build();
    CompletableFuture<Share> paused = claim();
    byte[] forAnHour = Frame.buffer(6).putShort((short) 23).putInt(3_600).array();
    daemon.send(daemon.receive(), new Frame(Frame.REFUSED, forAnHour));
    CompletableFuture<Share> answered = claim();
    daemon.answerNextWithShare();
    answered.get();
    CompletableFuture<Share> inFlight = claim();
    daemon.receive();

    client.close();
    assertEquals(Code.PAUSED, codeOf(paused));
    assertEquals(Code.UNKNOWN, codeOf(inFlight));
    assertEquals(Code.BUSY, codeOf(claim()));
    FeedConsumer feed = new FeedConsumer(client, new StoredCursor(), event -> { });
    assertThrows(BusyException.class, feed::follow);
  }

  @Test
  void aDaemonThatNeverWelcomesIsBusy() {
    try (Hongbao hasty =
        daemon.client().connectTimeout(Duration.ofMillis(1)).retries(false).build()) {
      assertThrows(BusyException.class, () -> hasty.claim(ENVELOPE, CLAIM));
    }
  }
}
