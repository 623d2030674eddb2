package hongbao;

final class StoredCursor implements FeedConsumer.CursorStore {
  private volatile String cursor;

  @Override
  public String load() {
    return cursor;
  }

  @Override
  public void save(String cursor) {
    this.cursor = cursor;
  }
}
