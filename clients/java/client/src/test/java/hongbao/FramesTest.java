package hongbao;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import hongbao.error.BadTokenException;
import hongbao.error.InvalidRequestException;
import hongbao.error.UnknownException;
import hongbao.model.Claim;
import hongbao.model.Code;
import hongbao.model.NewOrder;
import hongbao.model.Order;
import hongbao.model.Receipt;
import hongbao.model.Share;
import hongbao.model.Transfer;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.Optional;
import org.junit.jupiter.api.Test;

/** The examples of docs/protocol.md, byte for byte. */
class FramesTest {
  static final String ENVELOPE = "308778049451592320";
  static final String TOKEN = "AAECAwQFBgcICQoLDA0ODw";

  static byte[] example(String name) throws IOException {
    String page = Files.readString(Path.of("../../../docs/protocol.md"));
    String block = page.split("```frame " + name + "\n")[1].split("```")[0];
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    for (String hex : block.replaceAll("#.*", "").strip().split("\\s+")) {
      bytes.write(Integer.parseInt(hex, 16));
    }
    return bytes.toByteArray();
  }

  static Frame reply(String name) throws IOException {
    return new Frame.Reader(new DataInputStream(new ByteArrayInputStream(example(name)))).next();
  }

  private static void assertEncodes(String name, int id, Frame frame) throws IOException {
    assertArrayEquals(example(name), frame.putInto(Frame.buffer(frame.size()), id).array());
  }

  @Test
  void hello() throws IOException {
    assertEncodes("hello", 0, Layouts.hello("sesame"));
  }

  @Test
  void claimAndShare() throws IOException {
    Call<Share> call = Layouts.claim(ENVELOPE, Claim.of("bob", TOKEN));
    assertEncodes("claim", 1, call.encode());
    Share share = call.result(reply("share"), null, false);
    Share expected = Share.builder().id(ENVELOPE + "-3").user("bob").amount(888).position(3)
        .attempt(1).claimedAt(Instant.parse("2027-01-02T10:00:00.123Z")).build();
    assertEquals(expected, share);
    assertTrue(share.replayed());
    assertThrows(UnknownException.class, () -> call.result(reply("hold"), null, false));
  }

  @Test
  void peekAndAvailable() throws IOException {
    Claim claim = Claim.builder("小明", TOKEN).attempt(2).group("team").passphrase("luck").build();
    Call<Optional<Share>> call = Layouts.peek(ENVELOPE, claim);
    assertEncodes("peek", 2, call.encode());
    assertEquals(Optional.empty(), call.result(reply("available"), null, false));
    assertEquals("Claim[user=小明, token=***, attempt=2, group=team, passphrase=***]", "" + claim);
  }

  @Test
  void orderAndHold() throws IOException {
    NewOrder wanted = NewOrder.builder("bob", TOKEN).quantity(2).reference("cart-7").build();
    Call<Order> call = Layouts.order("308779148963220096", wanted, "k1");
    assertEncodes("order", 6, call.encode());
    Order order = call.result(reply("hold"), null, false);
    assertEquals("308779148963220096-3", order.id());
    assertEquals(Instant.parse("2027-01-02T10:15:00.123Z"), order.expiresAt());
    assertFalse(order.replayed());
  }

  @Test
  void callAndDocument() throws IOException {
    Route route = Route.post("/v1/users/{user}/deposits").at("bob").body(Transfer.of(500));
    Call<Receipt> call = route.key("k1").one(Receipt.class);
    assertEncodes("call", 3, call.encode());
    assertEquals(500, call.result(reply("document"), null, false).balance());
  }

  @Test
  void refusals() throws IOException {
    assertEquals(Code.SOLD_OUT, Refusal.in(reply("sold_out")).code);
    assertEquals("busy: queue full", Refusal.in(reply("busy")).toException(null).getMessage());
    byte[] newCode = {99, 0, 0, 0, 0, 0};
    assertEquals(Code.UNKNOWN, Refusal.in(new Frame(Frame.REFUSED, newCode)).code);
    assertEquals(Code.UNKNOWN, Refusal.in(new Frame(Frame.REFUSED, new byte[1])).code);
  }

  @Test
  void whatWouldBeCutOrChangedOnTheWireIsRefused() {
    Claim[] claims = {
      Claim.of("a\uD83D", TOKEN),
      Claim.of("\uDE00a", TOKEN),
      Claim.of("a".repeat(257), TOKEN),
      Claim.builder("bob", TOKEN).attempt((1L << 32) + 1).build(),
    };
    for (Claim claim : claims) {
      assertThrows(InvalidRequestException.class, Layouts.claim(ENVELOPE, claim)::encode);
    }
    assertThrows(BadTokenException.class, Layouts.claim(ENVELOPE, Claim.of("bob", null))::encode);
    Call<Receipt> inPath = Route.get("/v1/users/{user}").at("a\uD83D").one(Receipt.class);
    assertThrows(InvalidRequestException.class, inPath::encode);
  }
}
