package hongbao;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.toList;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;

import hongbao.error.UnknownException;
import hongbao.model.Batch;
import hongbao.model.ClaimResult;
import hongbao.model.ClaimResults;
import hongbao.model.Code;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Places beside a plain call's retries where {@code unknown} could be lost. */
@Timeout(value = 120, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class DoubtTest {
  private static final Batch BATCH = Batch.of(List.of());
  private static final Frame UNKNOWN =
      new Frame(Frame.REFUSED, Frame.buffer(6).putShort((short) 24).array());
  private static final Frame RESULTS =
      document("{'results': [{'code': 'frozen'}, {'code': 'sold_out'}, {'amount': 1}]}");

  private ScriptedDaemon daemon;
  private Hongbao client;

  @BeforeEach
  void open() throws IOException {
    daemon = new ScriptedDaemon();
    client = daemon.client().build();
  }

  @AfterEach
  void close() throws IOException {
    client.close();
    daemon.close();
  }

  private static Frame document(String json) {
    byte[] text = json.replace('\'', '"').getBytes(UTF_8);
    ByteBuffer body = Frame.buffer(9 + text.length).putShort((short) 200).position(9);
    return new Frame(Frame.DOCUMENT, body.put(text).array());
  }

  private static <T> Future<T> onThread(Callable<T> work) {
    FutureTask<T> task = new FutureTask<>(work);
    Threads.daemon("test", task).start();
    return task;
  }

  private void answerWith(Frame... replies) throws IOException {
    for (Frame reply : replies) {
      daemon.send(daemon.receive(), reply);
    }
  }

  private List<Code> codes(Future<ClaimResults> batch, Frame... replies) throws Exception {
    answerWith(replies);
    return batch.get().results().stream().map(ClaimResult::code).collect(toList());
  }

  @Test
  void aRepeatedBatchHidesNoDoubt() throws Exception {
    List<Code> inDoubt = Arrays.asList(Code.UNKNOWN, Code.SOLD_OUT, null);
    assertEquals(inDoubt, codes(client.async().claimMany(BATCH), UNKNOWN, RESULTS));
    assertEquals(inDoubt, codes(onThread(() -> client.claimMany(BATCH)), UNKNOWN, RESULTS));
    assertEquals(Code.FROZEN, codes(client.async().claimMany(BATCH), RESULTS).get(0));
  }

  @Test
  void followingWaitsOutItsOwnRefusalsButNotThoseOfTheHandler() throws Exception {
    client.close();
    client = daemon.client().retries(false).build();
    StoredCursor cursor = new StoredCursor();
    var ofPayout = new UnknownException("the handler's own call");
    FeedConsumer consumer = new FeedConsumer(client, cursor, event -> {
      throw ofPayout;
    });
    Future<Void> following = onThread(() -> {
      consumer.follow();
      return null;
    });
    answerWith(UNKNOWN, document("{'items': [{'id': '1', 'kind': 'claim'}], 'next': '1'}"));
    assertSame(ofPayout, assertThrows(ExecutionException.class, following::get).getCause());
    assertNull(cursor.load());
  }
}
