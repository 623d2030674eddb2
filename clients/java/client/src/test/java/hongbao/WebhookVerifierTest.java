package hongbao;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertDoesNotThrow;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.time.Clock;
import java.time.Instant;
import java.time.ZoneOffset;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;

/** With the example that the Standard Webhooks libraries are tested with. */
class WebhookVerifierTest {
  private static final String SECRET = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw";
  private static final String OTHER_SECRET = "whsec_" + "A".repeat(32);
  private static final String SIGNATURE = "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=";
  private static final String BODY = "{\"test\": 2432232314}";
  private static final long SENT_AT = 1_614_265_330;

  private static Executable check(String secrets, String signature, String body, long ageSecs) {
    Clock clock = Clock.fixed(Instant.ofEpochSecond(SENT_AT + ageSecs), ZoneOffset.UTC);
    Map<String, String> headers = Map.of(
        "webhook-id", "msg_p5jXN8AQM9LWM0D4loKWxJek",
        "webhook-timestamp", Long.toString(SENT_AT),
        "webhook-signature", signature);
    return () -> new WebhookVerifier(secrets, clock).check(headers::get, body.getBytes(UTF_8));
  }

  @Test
  void anyOneSecretAndSignatureMayMatch() {
    assertDoesNotThrow(check(SECRET, SIGNATURE, BODY, 300));
    assertDoesNotThrow(check(OTHER_SECRET + " " + SECRET, "v2,x !! " + SIGNATURE, BODY, -300));
  }

  @Test
  void anythingElseIsRefused() {
    Executable[] forgeries = {
      check(SECRET, SIGNATURE, BODY + " ", 0),
      check(OTHER_SECRET, SIGNATURE, BODY, 0),
      check(SECRET, SIGNATURE.replace("v1", "v2"), BODY, 0),
      check(SECRET, "", BODY, 0),
      check(SECRET, SIGNATURE, BODY, 301),
      check(SECRET, SIGNATURE, BODY, -301),
    };
    for (Executable forgery : forgeries) {
      assertThrows(InvalidWebhookException.class, forgery);
    }
    Executable withoutHeaders = () -> new WebhookVerifier(SECRET).verify(name -> null, new byte[0]);
    assertThrows(InvalidWebhookException.class, withoutHeaders);
  }

  @Test
  void aSecretThatTheDaemonWouldRefuseIsRefused() {
    for (String secret : new String[] {"", "whsec_", "null", "changeme", "!".repeat(32)}) {
      assertThrows(IllegalArgumentException.class, () -> new WebhookVerifier(secret), secret);
    }
  }
}
