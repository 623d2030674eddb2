package example;

import hongbao.Hongbao;
import hongbao.HongbaoException;
import hongbao.model.Claim;
import hongbao.model.Envelope;
import hongbao.model.NewEnvelope;
import hongbao.model.Share;
import java.security.Principal;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import org.springframework.http.ProblemDetail;
import org.springframework.web.bind.annotation.ExceptionHandler;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RequestHeader;
import org.springframework.web.bind.annotation.RestController;

/** The user is the one whom your login has identified, and never a field of the request. */
@RestController
class EnvelopeController {
  private final Hongbao hongbao;

  EnvelopeController(Hongbao hongbao) {
    this.hongbao = hongbao;
  }

  record Gift(long total, long count, String greeting) {}

  record Tap(String token) {}

  /** The phone makes the key, so that a second tap on "Send" does not pay twice. */
  @PostMapping("/envelopes")
  Envelope send(
      Principal user, @RequestHeader("Idempotency-Key") UUID key, @RequestBody Gift gift) {
    NewEnvelope terms = NewEnvelope.builder(user.getName(), gift.total(), gift.count())
        .greeting(gift.greeting())
        .build();
    return hongbao.send(terms, user.getName() + ":" + key); // all users share one space of keys
  }

  /** With a future, no thread of the web server waits for the answer. */
  @PostMapping("/envelopes/{id}/claims")
  CompletableFuture<Share> claim(Principal user, @PathVariable String id, @RequestBody Tap tap) {
    return hongbao.async().claim(id, Claim.of(user.getName(), tap.token()));
  }

  @ExceptionHandler
  ProblemDetail refused(HongbaoException refusal) {
    ProblemDetail problem = ProblemDetail.forStatus(refusal.code().status());
    problem.setProperty("code", refusal.code());
    return problem;
  }
}
