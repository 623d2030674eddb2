package hongbao;

import static java.nio.charset.StandardCharsets.UTF_8;

import hongbao.error.Errors;
import hongbao.model.Claim;
import hongbao.model.Code;
import hongbao.model.NewOrder;
import hongbao.model.Order;
import hongbao.model.OrderState;
import hongbao.model.Share;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.util.Base64;
import java.util.Optional;

/** The bodies of the frames in docs/protocol.md. */
final class Layouts {
  private static final short VERSION = 1;
  private static final int REPLAYED = 1;
  private static final int COUPON = 2;
  private static final int TOKEN_BYTES = 16;
  private static final long U32_MAX = 0xFFFF_FFFFL;

  private Layouts() {}

  static Frame hello(String apiKey) {
    byte[] key = apiKey.getBytes(UTF_8);
    ByteBuffer body = Frame.buffer(6 + key.length).put("HONG".getBytes(UTF_8)).putShort(VERSION);
    return new Frame(Frame.HELLO, body.put(key).array());
  }

  static Frame call(boolean isPost, String key, String target, byte[] json) {
    byte[] keyBytes = shortText("key", key);
    byte[] targetBytes = text("target", target);
    if (targetBytes.length > 0xFFFF) {
      throw Errors.of(Code.TOO_LARGE, "target: at most 65,535 bytes");
    }
    ByteBuffer body = Frame.buffer(4 + keyBytes.length + targetBytes.length + json.length);
    body.put((byte) (isPost ? 1 : 0)).put((byte) keyBytes.length);
    body.putShort((short) targetBytes.length).put(keyBytes).put(targetBytes).put(json);
    return new Frame(Frame.CALL, body.array());
  }

  static Call<Share> claim(String envelope, Claim claim) {
    return new Call<>(
        null,
        () -> claimFrame(Frame.CLAIM, envelope, claim),
        reply -> share(envelope, claim, reply));
  }

  static Call<Optional<Share>> peek(String envelope, Claim claim) {
    return new Call<>(
        null,
        () -> claimFrame(Frame.PEEK, envelope, claim),
        reply -> reply.kind == Frame.AVAILABLE
            ? Optional.empty()
            : Optional.of(share(envelope, claim, reply)));
  }

  static Call<Order> order(String sale, NewOrder order, String givenKey) {
    String key = Call.keyOrNew(givenKey);
    return new Call<>(key, () -> orderFrame(sale, order, key), reply -> hold(order, reply));
  }

  private static Frame claimFrame(int kind, String envelope, Claim claim) {
    int attempt = countOrOne("attempt", claim.attempt());
    byte[] user = shortText("user", claim.user());
    byte[] group = shortText("group", claim.group());
    byte[] passphrase = text("passphrase", claim.passphrase());
    return new Frame(kind, addressed(envelope, claim.token(), attempt, user, group, passphrase));
  }

  private static Frame orderFrame(String sale, NewOrder order, String key) {
    int quantity = countOrOne("quantity", order.quantity());
    byte[] user = shortText("user", order.user());
    byte[] reference = text("reference", order.reference());
    return new Frame(Frame.ORDER,
        addressed(sale, order.token(), quantity, user, shortText("key", key), reference));
  }

  /** The layout that a claim and an order share. */
  private static byte[] addressed(
      String id, String token, int number, byte[] user, byte[] second, byte[] rest) {
    ByteBuffer body = Frame.buffer(30 + user.length + second.length + rest.length);
    body.putLong(id(id)).put(token(token)).putInt(number);
    body.put((byte) user.length).put((byte) second.length);
    return body.put(user).put(second).put(rest).array();
  }

  private static Share share(String envelope, Claim claim, Frame reply) {
    ByteBuffer fields = expect(Frame.SHARE, reply);
    long log = fields.getLong();
    long position = u32(fields);
    long attempt = u32(fields);
    long amount = fields.getLong();
    Instant claimedAt = Instant.ofEpochMilli(fields.getLong());
    int flags = fields.get();
    String id = log + "-" + position;
    long part = log - id(envelope);
    return Share.builder()
        .id(id)
        .user(claim.user())
        .amount(amount)
        .position(position)
        .claimedAt(claimedAt)
        .attempt(attempt)
        .part(part == 0 ? null : part)
        .coupon((flags & COUPON) == 0 ? null : id)
        .replayed((flags & REPLAYED) != 0)
        .build();
  }

  private static Order hold(NewOrder order, Frame reply) {
    ByteBuffer fields = expect(Frame.HOLD, reply);
    String sale = Long.toString(fields.getLong());
    return Order.builder()
        .sale(sale)
        .id(sale + "-" + u32(fields))
        .quantity(u32(fields))
        .createdAt(Instant.ofEpochMilli(fields.getLong()))
        .expiresAt(Instant.ofEpochMilli(fields.getLong()))
        .replayed((fields.get() & REPLAYED) != 0)
        .user(order.user())
        .reference(order.reference())
        .state(OrderState.HELD)
        .returned(0)
        .build();
  }

  static ByteBuffer expect(int kind, Frame reply) {
    if (reply.kind != kind) {
      throw new IllegalStateException("a reply of kind " + reply.kind + " does not fit");
    }
    return reply.fields();
  }

  private static long u32(ByteBuffer fields) {
    return Integer.toUnsignedLong(fields.getInt());
  }

  private static int countOrOne(String name, Long count) {
    if (count != null && (count < 0 || count > U32_MAX)) {
      throw invalid(name, "out of range");
    }
    return count == null ? 1 : count.intValue();
  }

  private static long id(String id) {
    try {
      return Long.parseUnsignedLong(id);
    } catch (NumberFormatException malformed) {
      throw Errors.of(Code.NOT_FOUND, "not an id that hongbao gave out");
    }
  }

  private static byte[] token(String token) {
    byte[] bytes;
    try {
      bytes = Base64.getUrlDecoder().decode(token == null ? "" : token);
    } catch (IllegalArgumentException malformed) {
      bytes = new byte[0];
    }
    if (bytes.length != TOKEN_BYTES) {
      throw Errors.of(Code.BAD_TOKEN, "a token is 22 URL-safe characters");
    }
    return bytes;
  }

  /** Text whose length must fit in one byte. */
  private static byte[] shortText(String name, String text) {
    byte[] bytes = text(name, text);
    if (bytes.length > 0xFF) {
      throw invalid(name, "too long, at " + bytes.length + " bytes");
    }
    return bytes;
  }

  private static byte[] text(String name, String text) {
    return text == null ? new byte[0] : wellFormed(name, text).getBytes(UTF_8);
  }

  /** Java encodes half a surrogate pair as "?", which would make two users into one. */
  static String wellFormed(String name, String text) {
    for (int index = 0; index < text.length(); index++) {
      if (Character.isSurrogate(text.charAt(index))
          && Character.isBmpCodePoint(text.codePointAt(index++))) {
        throw invalid(name, "is not valid Unicode");
      }
    }
    return text;
  }

  static HongbaoException invalid(String name, String rule) {
    return Errors.of(Code.INVALID_REQUEST, name + ": " + rule);
  }
}
