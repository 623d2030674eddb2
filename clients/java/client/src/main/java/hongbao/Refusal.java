package hongbao;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.SECONDS;

import com.fasterxml.jackson.databind.JsonNode;
import hongbao.error.Errors;
import hongbao.model.Code;
import java.nio.ByteBuffer;

/** Why an attempt failed. It becomes an exception on the caller's thread, for a useful trace. */
final class Refusal {
  final Code code;
  final String detail;
  private final long retryAfterSecs;
  private final String envelope;

  Refusal(Code code, String detail) {
    this(code, detail, 0, null);
  }

  private Refusal(Code code, String detail, int retryAfterSecs, String envelope) {
    this.code = code;
    this.detail = detail;
    this.retryAfterSecs = Integer.toUnsignedLong(retryAfterSecs);
    this.envelope = envelope;
  }

  /** The refusal that a reply holds, as a frame or as a problem document. Null if it has none. */
  static Refusal in(Frame reply) {
    try {
      if (reply.kind == Frame.REFUSED) {
        ByteBuffer fields = reply.fields();
        Code code = Code.ofNumber(fields.getShort());
        int retryAfterSecs = fields.getInt();
        return new Refusal(code, UTF_8.decode(fields).toString(), retryAfterSecs, null);
      }
      Document document = reply.kind == Frame.DOCUMENT ? new Document(reply) : null;
      if (document == null || document.status < 400) {
        return null;
      }
      JsonNode problem = document.as(JsonNode.class);
      return new Refusal(
          Code.of(problem.path("code").asText()),
          problem.path("detail").asText(),
          document.retryAfterSecs,
          problem.path("envelope").textValue());
    } catch (RuntimeException malformed) {
      return unreadable(malformed);
    }
  }

  static Refusal unreadable(RuntimeException cause) {
    return new Refusal(Code.UNKNOWN, "the answer could not be read: " + cause);
  }

  /**
   * What to report if an earlier attempt may have taken effect. Only a final refusal settles that
   * doubt, so any other becomes {@code unknown}.
   */
  Refusal afterDoubt() {
    if (code.isFinal() || code == Code.UNKNOWN) {
      return this;
    }
    return new Refusal(
        Code.UNKNOWN, "an earlier attempt may have happened, and the last got " + code);
  }

  /** That of {@code busy} is ignored: it is a whole second only because HTTP cannot say less. */
  long leastPauseNanos() {
    return code == Code.RATE_LIMITED || code == Code.PAUSED ? SECONDS.toNanos(retryAfterSecs) : 0;
  }

  HongbaoException toException(String idempotencyKey) {
    return Errors.of(code, detail).with(retryAfterSecs, envelope, idempotencyKey);
  }
}
