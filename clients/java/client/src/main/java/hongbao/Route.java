package hongbao;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.node.ObjectNode;
import java.net.URLEncoder;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.regex.Pattern;

/** Builds a call of the HTTP API, to be carried in a frame. The generated methods use it. */
final class Route {
  private static final Pattern PARAMETER = Pattern.compile("\\{(\\w+)}");

  private final boolean isPost;
  private final String path;
  private Object[] pathValues = {};
  private Object query;
  private Object body;
  private String key;

  private Route(boolean isPost, String path) {
    this.isPost = isPost;
    this.path = path;
  }

  static Route get(String path) {
    return new Route(false, path);
  }

  static Route post(String path) {
    return new Route(true, path);
  }

  /** The id of an order's sale is the start of the order's own id. */
  static String prefixOf(String id) {
    return id == null ? null : id.split("-", 2)[0];
  }

  /** Fills in the path's parameters. */
  Route at(Object... pathValues) {
    this.pathValues = pathValues;
    return this;
  }

  Route query(Object query) {
    this.query = query;
    return this;
  }

  Route body(Object body) {
    this.body = body;
    return this;
  }

  Route key(String key) {
    this.key = Call.keyOrNew(key);
    return this;
  }

  <T> Call<T> one(Class<T> type) {
    return call(null, document -> document.as(type));
  }

  /** For an answer with {@code results}, each of which may be a refusal. */
  <T> Call<T> batch(Class<T> type) {
    return new Call<>(
        key,
        () -> frame(null),
        reply -> new Document(reply).as(type),
        reply -> new Document(reply).asBatchAfterDoubt(type));
  }

  <T> Call<List<T>> list(Class<T> item) {
    return call(null, document -> document.asPage(item).items());
  }

  <T> Call<Page<T>> page(Class<T> item) {
    return call(null, document -> document.asPage(item));
  }

  <T> Items<T> items(Caller caller, Class<T> item) {
    return new Items<>(cursor -> caller.call(call(cursor, document -> document.asPage(item))));
  }

  /** A cursor that is not null replaces that of the query. */
  private <T> Call<T> call(String cursor, Function<Document, T> read) {
    return new Call<>(key, () -> frame(cursor), reply -> read.apply(new Document(reply)));
  }

  private Frame frame(String cursor) {
    byte[] json = body == null ? new byte[0] : Json.bytes(body);
    return Layouts.call(isPost, key, target(cursor), json);
  }

  private String target(String cursor) {
    StringBuilder target = new StringBuilder();
    var parameters = PARAMETER.matcher(path);
    for (int index = 0; index < pathValues.length && parameters.find(); index++) {
      String value = pathValues[index] == null ? "" : pathValues[index].toString();
      if (value.isEmpty()) {
        // The shorter path could be that of another call.
        throw Layouts.invalid(parameters.group(1), "must not be null or empty");
      }
      parameters.appendReplacement(target, escaped(parameters.group(1), value));
    }
    parameters.appendTail(target);
    ObjectNode fields = Json.MAPPER.valueToTree(query == null ? Map.of() : query);
    if (cursor != null) {
      fields.put("cursor", cursor);
    }
    fields.fieldNames().forEachRemaining(name -> target
        .append(target.indexOf("?") < 0 ? '?' : '&')
        .append(name + "=" + escaped(name, fields.get(name).asText())));
    return target.toString();
  }

  private static String escaped(String name, String value) {
    // The encoder is for forms, where a space is a plus. In a path, a plus is itself.
    return URLEncoder.encode(Layouts.wellFormed(name, value), UTF_8).replace("+", "%20");
  }
}
