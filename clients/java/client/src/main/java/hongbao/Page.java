package hongbao;

import com.fasterxml.jackson.annotation.JsonProperty;
import java.util.List;

/**
 * One page of a list.
 *
 * @param <T> an item
 */
public final class Page<T> {
  private final List<T> items;
  private final String next;

  public Page(List<T> items, String next) {
    this.items = List.copyOf(items);
    this.next = next;
  }

  /** Even an empty page may be followed by another. */
  @JsonProperty
  public List<T> items() {
    return items;
  }

  /** The cursor of the next page, or null after the last. The feed always has one. */
  @JsonProperty
  public String next() {
    return next;
  }

  @Override
  public String toString() {
    return "Page[items=" + items + ", next=" + next + "]";
  }
}
