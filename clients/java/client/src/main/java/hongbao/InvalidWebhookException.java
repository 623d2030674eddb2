package hongbao;

/** A POST that hongbao did not sign, or signed too long ago. Answer it with status 401. */
public final class InvalidWebhookException extends RuntimeException {
  private static final long serialVersionUID = 1;

  InvalidWebhookException(String cause) {
    super(cause);
  }
}
