package hongbao;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import hongbao.model.Code;
import java.util.Map;
import java.util.TreeMap;
import org.junit.jupiter.api.Test;

class RequestsTest {
  private static final long NEVER = 1_000_000;
  private static final Frame REPLY = new Frame(Frame.AVAILABLE, new byte[0]);

  private final Requests requests = new Requests();
  private final Map<String, String> outcomes = new TreeMap<>();

  private void add(String name, int bodyBytes, long deadline) {
    Requests.Listener listener = new Requests.Listener() {
      @Override
      public void answered(Frame reply) {
        outcomes.merge(name, "answered", String::concat);
      }

      @Override
      public void failed(Refusal refusal) {
        outcomes.merge(name, refusal.code.toString(), String::concat);
      }

      @Override
      public void unreachable(Refusal refusal) {
        outcomes.merge(name, "unreachable", String::concat);
      }

      @Override
      public boolean isAbandoned() {
        return name.equals("abandoned");
      }
    };
    Frame frame = new Frame(Frame.CALL, new byte[bodyBytes]);
    requests.add(new Requests.Attempt(frame, listener, 0, deadline));
  }

  private int bytesOfOneWrite() {
    return requests.takeFrames(Frame.buffer(100)).position();
  }

  @Test
  void oneWriteFillsTheWindowAndOnlyWhatWasWrittenIsInDoubt() {
    requests.open(2, 1_000, 0);
    for (String name : "abcd".split("")) {
      add(name, 0, NEVER);
    }
    assertEquals(2 * Frame.HEADER_BYTES, bytesOfOneWrite());
    assertFalse(requests.canWrite());
    requests.answer(2, REPLY);
    assertEquals(Frame.HEADER_BYTES, bytesOfOneWrite());
    requests.close(new Refusal(Code.BUSY, "cut"));
    add("e", 0, NEVER);
    assertEquals("{a=unknown, b=answered, c=unknown, d=busy, e=busy}", outcomes.toString());
  }

  @Test
  void lateAbandonedAndOversizedRequestsAreNeverWritten() {
    requests.open(8, 1_000, 0);
    add("late", 0, 5);
    add("abandoned", 0, NEVER);
    add("oversized", 1_001, NEVER);
    add("large", 1_000, NEVER);
    assertTrue(requests.expire(5, NEVER));
    assertEquals(Frame.HEADER_BYTES + 1_000, bytesOfOneWrite());
    assertEquals("{abandoned=busy, late=busy, oversized=too_large}", outcomes.toString());
  }

  @Test
  void oneSlowRequestDoesNotCondemnTheConnectionButSilenceDoes() {
    requests.open(8, 1_000, 0);
    add("slow", 0, NEVER);
    add("quick", 0, NEVER);
    bytesOfOneWrite();
    requests.answer(2, REPLY);
    assertTrue(requests.expire(10, 10));
    requests.answer(1, REPLY);
    add("unheard", 0, NEVER);
    bytesOfOneWrite();
    assertFalse(requests.expire(10, 10));
    assertEquals("{quick=answered, slow=unknown, unheard=unknown}", outcomes.toString());
  }

  @Test
  void connectingDoesNotUseUpTheAttempt() {
    add("a", 0, NEVER);
    assertTrue(requests.expire(500, 10));
    requests.close(new Refusal(Code.BUSY, "refused"));
    assertEquals("{a=unreachable}", outcomes.toString());
  }
}
