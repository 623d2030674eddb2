package hongbao.model;

import com.fasterxml.jackson.annotation.JsonAutoDetect;
import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.annotation.JsonInclude;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.StringJoiner;

/**
 * An immutable request or answer. Any Jackson mapper gives it the API's JSON form, so a controller
 * can return it. A replayed answer equals the first one.
 */
@JsonAutoDetect(isGetterVisibility = JsonAutoDetect.Visibility.NONE)
@JsonInclude(JsonInclude.Include.NON_NULL)
public abstract class Model {
  /** Whoever has these can claim, so they stay out of logs. */
  private static final Set<String> SECRETS = Set.of("token", "passphrase");

  Model() {}

  /** A field's name, then its value, for each field. */
  abstract Object[] namesAndValues();

  static Object[] array(Object... items) {
    return items;
  }

  static <T> List<T> copyOf(List<T> items) {
    return items == null ? null : List.copyOf(items);
  }

  static <T> Map<String, T> copyOf(Map<String, T> entries) {
    return entries == null ? null : Map.copyOf(entries);
  }

  @Override
  public final boolean equals(Object other) {
    return other != null
        && other.getClass() == getClass()
        && Arrays.equals(namesAndValues(), ((Model) other).namesAndValues());
  }

  @Override
  public final int hashCode() {
    return Arrays.hashCode(namesAndValues());
  }

  @Override
  public final String toString() {
    StringJoiner text = new StringJoiner(", ", getClass().getSimpleName() + "[", "]");
    Object[] fields = namesAndValues();
    for (int index = 0; index < fields.length; index += 2) {
      Object value = fields[index + 1];
      if (value != null) {
        text.add(fields[index] + "=" + (SECRETS.contains(fields[index]) ? "***" : value));
      }
    }
    return text.toString();
  }

  /** JSON is read into a builder. A newer daemon may send more fields. */
  @JsonIgnoreProperties(ignoreUnknown = true)
  abstract static class Builder {}
}
