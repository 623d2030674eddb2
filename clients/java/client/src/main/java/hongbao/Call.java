package hongbao;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.UUID;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * One request, which takes effect once however often it is sent. The client's methods make these
 * for you; {@link #get} and {@link #post} are for a call that is newer than this library.
 *
 * @param <T> the answer
 */
public final class Call<T> {
  private final String key;
  private final Supplier<Frame> encoder;
  private final Function<Frame, T> decoder;
  /** Reads the reply instead, if an earlier attempt may have taken effect. */
  private final Function<Frame, T> decoderAfterDoubt;

  /** Encoding is left for later, so that a bad argument fails a future instead of throwing. */
  Call(String key, Supplier<Frame> encoder, Function<Frame, T> decoder) {
    this(key, encoder, decoder, decoder);
  }

  Call(
      String key,
      Supplier<Frame> encoder,
      Function<Frame, T> decoder,
      Function<Frame, T> decoderAfterDoubt) {
    this.key = key;
    this.encoder = encoder;
    this.decoder = decoder;
    this.decoderAfterDoubt = decoderAfterDoubt;
  }

  /** Any GET of the HTTP API. The target is a percent-encoded path with its query string. */
  public static Call<JsonNode> get(String target) {
    return Route.get(target).one(JsonNode.class);
  }

  /** Any POST of the HTTP API. The body may be null. If the key is null, one is made up. */
  public static Call<JsonNode> post(String target, Object body, String key) {
    return Route.post(target).body(body).key(key).one(JsonNode.class);
  }

  static String keyOrNew(String key) {
    return key == null ? UUID.randomUUID().toString() : key;
  }

  Frame encode() {
    return encoder.get();
  }

  T result(Frame reply, Refusal refusal, boolean isInDoubt) {
    if (refusal != null) {
      throw failure(refusal);
    }
    try {
      return (isInDoubt ? decoderAfterDoubt : decoder).apply(reply);
    } catch (RuntimeException malformed) {
      throw failure(Refusal.unreadable(malformed));
    }
  }

  HongbaoException failure(Refusal refusal) {
    return refusal.toException(key);
  }
}
