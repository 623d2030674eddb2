package example;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import hongbao.Hongbao;
import hongbao.model.Envelope;
import hongbao.model.Share;
import hongbao.model.Transfer;
import jakarta.servlet.Filter;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletRequestWrapper;
import java.security.Principal;
import java.util.Map;
import java.util.UUID;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.boot.test.context.TestConfiguration;
import org.springframework.boot.test.web.client.TestRestTemplate;
import org.springframework.context.annotation.Bean;
import org.springframework.http.RequestEntity;
import org.springframework.http.ResponseEntity;

/** Through a real web server, to the daemon that HONGBAO_BINARY and HONGBAO_API_KEY name. */
@SpringBootTest(
    webEnvironment = SpringBootTest.WebEnvironment.RANDOM_PORT,
    properties = {
      "server.address=127.0.0.1", "logging.level.root=warn", "spring.main.banner-mode=off"
    })
class EnvelopeControllerTest {
  private static final String KEY = UUID.randomUUID().toString();

  @Autowired
  private TestRestTemplate web;
  @Autowired
  private Hongbao hongbao;

  /** Stands in for the application's login. */
  @TestConfiguration
  static class Login {
    @Bean
    Filter userFromHeader() {
      return (request, response, chain) -> chain.doFilter(loggedIn(request), response);
    }

    private static HttpServletRequest loggedIn(Object request) {
      return new HttpServletRequestWrapper((HttpServletRequest) request) {
        @Override
        public Principal getUserPrincipal() {
          return () -> getHeader("User");
        }
      };
    }
  }

  private <T> ResponseEntity<T> post(String user, String path, Object body, Class<T> answer) {
    var request = RequestEntity.post(path).header("User", user).header("Idempotency-Key", KEY);
    return web.exchange(request.body(body), answer);
  }

  @Test
  void anEnvelopeIsSentOnceAndClaimedOnce() {
    String sender = UUID.randomUUID().toString();
    hongbao.deposit(sender, Transfer.of(1_000));
    var gift = Map.of("total", 888, "count", 1, "greeting", "新年快乐");
    Envelope envelope = post(sender, "/envelopes", gift, Envelope.class).getBody();
    assertThat(envelope).isEqualTo(hongbao.envelope(envelope.id()));
    assertThat(post(sender, "/envelopes", gift, Envelope.class).getBody().replayed()).isTrue();
    assertThat(hongbao.wallet(sender).balance()).isEqualTo(112);

    String claims = "/envelopes/" + envelope.id() + "/claims";
    var tap = Map.of("token", envelope.token());
    assertThat(post(sender + "-1", claims, tap, Share.class).getBody().amount()).isEqualTo(888);
    ResponseEntity<JsonNode> late = post(sender + "-2", claims, tap, JsonNode.class);
    assertThat(late.getStatusCode().value()).isEqualTo(409);
    assertThat(late.getBody().get("code").asText()).isEqualTo("sold_out");
  }

  @Test
  void anotherUserMayUseTheSameKey() {
    for (long total = 1; total <= 2; total++) {
      String sender = UUID.randomUUID().toString();
      hongbao.deposit(sender, Transfer.of(total));
      var gift = Map.of("total", total, "count", 1);
      assertThat(post(sender, "/envelopes", gift, Envelope.class).getBody().sender())
          .isEqualTo(sender);
    }
  }
}
