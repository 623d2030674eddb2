package hongbao;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.DeserializationContext;
import com.fasterxml.jackson.databind.JsonDeserializer;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.module.SimpleModule;
import com.fasterxml.jackson.databind.ser.std.ToStringSerializer;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.util.ArrayList;
import java.util.List;

/** The client's own mapper, which no setting of the application's can change. */
final class Json {
  static final ObjectMapper MAPPER = new ObjectMapper().registerModule(new SimpleModule()
      .addSerializer(Instant.class, ToStringSerializer.instance)
      .addDeserializer(Instant.class, new JsonDeserializer<>() {
        @Override
        public Instant deserialize(JsonParser json, DeserializationContext context)
            throws IOException {
          return OffsetDateTime.parse(json.getText()).toInstant();
        }
      }));

  private Json() {}

  static byte[] bytes(Object value) {
    try {
      return MAPPER.writeValueAsBytes(value);
    } catch (JsonProcessingException failure) {
      throw Layouts.invalid("body", failure.getOriginalMessage());
    }
  }

  static JsonNode parse(ByteBuffer json) {
    try {
      return MAPPER.readTree(json.array(), json.position(), json.remaining());
    } catch (IOException malformed) {
      throw new UncheckedIOException(malformed);
    }
  }

  static <T> T convert(JsonNode json, Class<T> type) {
    try {
      return MAPPER.treeToValue(json, type);
    } catch (JsonProcessingException malformed) {
      throw new UncheckedIOException(malformed);
    }
  }

  static <T> List<T> items(JsonNode parent, Class<T> type) {
    List<T> items = new ArrayList<>();
    parent.required("items").forEach(item -> items.add(convert(item, type)));
    return List.copyOf(items);
  }
}
