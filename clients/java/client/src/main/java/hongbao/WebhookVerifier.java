package hongbao;

import static java.nio.charset.StandardCharsets.UTF_8;

import hongbao.model.Event;
import java.nio.ByteBuffer;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.time.Clock;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.function.UnaryOperator;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;

/** Checks that a webhook's POST came from hongbao, as Standard Webhooks describes. Thread-safe. */
public final class WebhookVerifier {
  private static final String ALGORITHM = "HmacSHA256";
  private static final String SECRET_PREFIX = "whsec_";
  /** As in the daemon. A setting such as "null" or "changeme" is base64 that anyone can guess. */
  private static final int KEY_BYTES_MIN = 24;
  /** A POST that someone recorded cannot be played again after this long. */
  private static final long TOLERANCE_SECS = 300;

  private final List<SecretKeySpec> keys = new ArrayList<>();
  private final Clock clock;

  /** Takes the daemon's {@code HONGBAO_WEBHOOK_SECRET}: one secret, or several with spaces. */
  public WebhookVerifier(String secrets) {
    this(secrets, Clock.systemUTC());
  }

  public WebhookVerifier(String secrets, Clock clock) {
    this.clock = clock;
    for (String secret : secrets.strip().split("\\s+")) {
      byte[] key = Base64.getDecoder().decode(secret.replaceFirst("^" + SECRET_PREFIX, ""));
      if (key.length < KEY_BYTES_MIN) {
        throw new IllegalArgumentException(
            "a webhook's secret is whsec_ and at least 24 bytes in base64");
      }
      keys.add(new SecretKeySpec(key, ALGORITHM));
    }
  }

  /**
   * Returns the events of a POST, once its signature and its time have passed the check.
   *
   * @param header gives a header's value by its lower-case name, or null
   * @param body the bytes as they arrived, and not JSON that was parsed and written again
   * @throws InvalidWebhookException if the POST fails the check
   */
  public List<Event> verify(UnaryOperator<String> header, byte[] body) {
    check(header, body);
    return Json.items(Json.parse(ByteBuffer.wrap(body)), Event.class);
  }

  void check(UnaryOperator<String> header, byte[] body) {
    String id = required(header, "webhook-id");
    String timestamp = required(header, "webhook-timestamp");
    String[] signatures = required(header, "webhook-signature").split(" ");
    if (!timestamp.matches("[0-9]{1,18}")
        || Math.abs(Long.parseLong(timestamp) - clock.millis() / 1000) > TOLERANCE_SECS) {
      throw new InvalidWebhookException("webhook-timestamp is not within five minutes of now");
    }
    for (SecretKeySpec key : keys) {
      byte[] expected = sign(key, id + "." + timestamp + ".", body).getBytes(UTF_8);
      for (String signature : signatures) {
        // Takes the same time wherever the first difference is.
        if (MessageDigest.isEqual(expected, signature.getBytes(UTF_8))) {
          return;
        }
      }
    }
    throw new InvalidWebhookException("no signature matches");
  }

  private static String required(UnaryOperator<String> header, String name) {
    String value = header.apply(name);
    if (value == null) {
      throw new InvalidWebhookException(name + " is missing");
    }
    return value;
  }

  private static String sign(SecretKeySpec key, String prefix, byte[] body) {
    try {
      Mac mac = Mac.getInstance(ALGORITHM);
      mac.init(key);
      mac.update(prefix.getBytes(UTF_8));
      return "v1," + Base64.getEncoder().encodeToString(mac.doFinal(body));
    } catch (GeneralSecurityException impossible) {
      throw new IllegalStateException("every JVM has " + ALGORITHM, impossible);
    }
  }
}
