package hongbao;

import java.util.Collections;
import java.util.Iterator;
import java.util.NoSuchElementException;
import java.util.function.Function;
import java.util.stream.Stream;
import java.util.stream.StreamSupport;

/**
 * All the items of a list. A page is fetched when the one before it is used up, so iterating can
 * block, and can throw a {@link HongbaoException}.
 *
 * @param <T> an item
 */
public final class Items<T> implements Iterable<T> {
  private final Function<String, Page<T>> pageAt;

  /** The function gets null for the first page. */
  Items(Function<String, Page<T>> pageAt) {
    this.pageAt = pageAt;
  }

  public Stream<T> stream() {
    return StreamSupport.stream(spliterator(), false);
  }

  @Override
  public Iterator<T> iterator() {
    return new Iterator<>() {
      private Iterator<T> items = Collections.emptyIterator();
      private String cursor;
      private boolean isLastPage;

      @Override
      public boolean hasNext() {
        while (!items.hasNext() && !isLastPage) {
          Page<T> page = pageAt.apply(cursor);
          // The feed has no last page: at its end, the cursor stays where it is.
          isLastPage = page.next() == null || page.next().equals(cursor);
          cursor = page.next();
          items = page.items().iterator();
        }
        return items.hasNext();
      }

      @Override
      public T next() {
        if (!hasNext()) {
          throw new NoSuchElementException();
        }
        return items.next();
      }
    };
  }
}
