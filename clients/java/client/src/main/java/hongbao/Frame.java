package hongbao;

import java.io.DataInputStream;
import java.io.IOException;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** One frame of docs/protocol.md. */
final class Frame {
  static final int HELLO = 1;
  static final int CLAIM = 2;
  static final int PEEK = 3;
  static final int CALL = 4;
  static final int ORDER = 5;
  static final int WELCOME = 129;
  static final int SHARE = 130;
  static final int AVAILABLE = 131;
  static final int DOCUMENT = 132;
  static final int REFUSED = 133;
  static final int HOLD = 134;

  static final int HEADER_BYTES = 10;
  private static final int REPLY_BYTES_MAX = 16 << 20;

  final int kind;
  final byte[] body;

  Frame(int kind, byte[] body) {
    this.kind = kind;
    this.body = body;
  }

  static ByteBuffer buffer(int bytes) {
    return ByteBuffer.allocate(bytes).order(ByteOrder.LITTLE_ENDIAN);
  }

  /** The body, to read fields from. */
  ByteBuffer fields() {
    return ByteBuffer.wrap(body).order(ByteOrder.LITTLE_ENDIAN);
  }

  int size() {
    return HEADER_BYTES + body.length;
  }

  ByteBuffer putInto(ByteBuffer out, int id) {
    return out.putInt(body.length).putInt(id).putShort((short) kind).put(body);
  }

  /** Cuts a stream into frames, with one system call for all that have arrived together. */
  static final class Reader {
    private final DataInputStream stream;
    private final ByteBuffer unread = buffer(64 << 10).flip();
    private int id;

    Reader(DataInputStream stream) {
      this.stream = stream;
    }

    /** The id of the frame that {@link #next} returned last. */
    int id() {
      return id;
    }

    Frame next() throws IOException {
      while (unread.remaining() < HEADER_BYTES) {
        unread.compact();
        int count = stream.read(unread.array(), unread.position(), unread.remaining());
        if (count < 0) {
          throw new IOException("the daemon closed the connection");
        }
        unread.position(unread.position() + count).flip();
      }
      int length = unread.getInt();
      if (Integer.compareUnsigned(length, REPLY_BYTES_MAX) > 0) {
        throw new ProtocolException("it is not hongbao's binary port, or it wants TLS");
      }
      id = unread.getInt();
      Frame frame = new Frame(Short.toUnsignedInt(unread.getShort()), new byte[length]);
      int arrived = Math.min(length, unread.remaining());
      unread.get(frame.body, 0, arrived);
      stream.readFully(frame.body, arrived, length - arrived);
      return frame;
    }
  }
}
