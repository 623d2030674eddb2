package hongbao;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import hongbao.model.Code;
import java.nio.ByteBuffer;

/** The reply to a call frame: a response of the HTTP API. */
final class Document {
  private static final int REPLAYED = 1;

  final int status;
  final int retryAfterSecs;
  private final boolean isReplayed;
  private final ByteBuffer body;

  Document(Frame reply) {
    body = Layouts.expect(Frame.DOCUMENT, reply);
    status = Short.toUnsignedInt(body.getShort());
    isReplayed = (body.get() & REPLAYED) != 0;
    body.getShort(); // max_age_secs, which is for shared caches
    retryAfterSecs = body.getInt();
  }

  <T> T as(Class<T> type) {
    JsonNode json = Json.parse(body);
    return Json.convert(isReplayed ? ((ObjectNode) json).put("replayed", true) : json, type);
  }

  /** A refused item may have been accepted in the attempt whose answer was lost. */
  <T> T asBatchAfterDoubt(Class<T> type) {
    JsonNode json = Json.parse(body);
    for (JsonNode result : json.path("results")) {
      if (result.hasNonNull("code")) {
        Code code = Code.of(result.get("code").asText());
        Refusal kept = new Refusal(code, result.path("detail").asText("")).afterDoubt();
        if (kept.code != code) {
          ((ObjectNode) result).put("code", kept.code.toString()).put("detail", kept.detail);
        }
      }
    }
    return Json.convert(json, type);
  }

  <T> Page<T> asPage(Class<T> item) {
    JsonNode json = Json.parse(body);
    return new Page<>(Json.items(json, item), json.path("next").textValue());
  }
}
