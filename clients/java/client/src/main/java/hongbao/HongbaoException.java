package hongbao;

import hongbao.model.Code;
import java.time.Duration;

/**
 * A refusal by the daemon, or by the client on its behalf. Each {@link Code} has a subclass in
 * {@code hongbao.error}. Only {@link hongbao.error.UnknownException} leaves it open whether the
 * call took effect.
 */
public abstract class HongbaoException extends RuntimeException {
  private static final long serialVersionUID = 1;

  private final Code code;
  private final String detail;
  private long retryAfterSecs;
  private String envelope;
  private String idempotencyKey;

  protected HongbaoException(Code code, String detail) {
    super(detail.isEmpty() ? code.toString() : code + ": " + detail, null, true, !isRoutine(code));
    this.code = code;
    this.detail = detail;
  }

  /** Most of a crowd gets one of these, and a stack trace would cost more than the call. */
  private static boolean isRoutine(Code code) {
    return code == Code.SOLD_OUT || code == Code.ALL_HELD || code == Code.MISSED;
  }

  final HongbaoException with(long retryAfterSecs, String envelope, String idempotencyKey) {
    this.retryAfterSecs = retryAfterSecs;
    this.envelope = envelope;
    this.idempotencyKey = idempotencyKey;
    return this;
  }

  public final Code code() {
    return code;
  }

  /** Names the field or the cause. It may be empty. */
  public final String detail() {
    return detail;
  }

  /** Zero when waiting would not help. */
  public final Duration retryAfter() {
    return Duration.ofSeconds(retryAfterSecs);
  }

  /** With {@code payment_used}, the envelope that the payment funded. Otherwise null. */
  public final String envelope() {
    return envelope;
  }

  /** The call's key, or null if it takes none. After {@code unknown}, repeat it with this key. */
  public final String idempotencyKey() {
    return idempotencyKey;
  }
}
