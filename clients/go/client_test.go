package hongbao

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

func TestWhatWouldBeChangedOnTheWayIsNotSent(t *testing.T) {
	ctx, one := t.Context(), Transfer{Amount: 1}
	client := connect(t, Options{Addresses: impostor(t, func(_ http.ResponseWriter, r *http.Request) {
		t.Errorf("%s was sent", r.URL)
	})})
	for _, err := range []error{
		failureOf(client.Claim(ctx, "1", Claim{User: "a\xff"})),
		failureOf(client.Claim(ctx, "\xff", Claim{User: "a"})),
		failureOf(client.Send(ctx, NewEnvelope{Recipients: []string{"\xff"}})),
		failureOf(client.Send(ctx, NewEnvelope{Metadata: map[string]string{"\xff": "a"}})),
		failureOf(client.SharesOf(ctx, "1", "")),
		failureOf(client.Deposit(ctx, "a", one, WithKey(""))),
		failureOf(client.Deposit(ctx, "a", one, WithKey("key "))),
		failureOf(client.Deposit(ctx, "a", one, WithKey("a\r\nb: c"))),
	} {
		expect(t, err, ErrInvalidRequest)
	}
	expect(t, failureOf(client.Send(ctx, NewEnvelope{Sender: strings.Repeat("a", bodyBytesMax)})), ErrTooLarge)
}

func TestAnEmptyValueIsNotTakenForAnAbsentOne(t *testing.T) {
	client := connect(t, Options{})
	for _, terms := range []NewEnvelope{{PaymentID: Ptr("")}, {Recipients: []string{}}} {
		terms.Sender, terms.Total, terms.Count = "a", 1, 1
		expect(t, failureOf(client.CheckSend(t.Context(), terms)), ErrInvalidRequest)
	}
}

func TestTimesAndFiltersReachTheDaemon(t *testing.T) {
	ctx, client, user := t.Context(), connect(t, Options{}), rand.Text()
	must(client.Deposit(ctx, user, Transfer{Amount: 7}))
	at := must(client.Entries(ctx, user, EntriesQuery{})).Items[0].At.In(time.FixedZone("", 8*3600))
	count := func(filter EntriesQuery) int { return len(must(client.Entries(ctx, user, filter)).Items) }
	equal(t, count(EntriesQuery{From: &at, Kind: Ptr(EntryKindDeposit)}), 1)
	equal(t, count(EntriesQuery{From: Ptr(at.Add(time.Millisecond))}), 0)
	equal(t, count(EntriesQuery{Kind: Ptr(EntryKindSend)}), 0)
}

func TestAnIteratorCanBeLeftAndStartedAgain(t *testing.T) {
	ctx, client := t.Context(), connect(t, Options{})
	envelope := sendEnvelope(t, client, 3)
	for _, user := range []string{"a", "b", "c"} {
		must(client.Claim(ctx, envelope.ID, Claim{User: user, Token: envelope.Token}))
	}
	shares, users := client.SharesSeq(ctx, envelope.ID, SharesQuery{Limit: Ptr[int64](1)}), ""
	for _, last := range []string{"b", "nobody"} {
		for share, err := range shares {
			if users += must(share, err).User; share.User == last {
				break
			}
		}
	}
	equal(t, users, "ababc")
}

func TestTheFeedIsFollowedUntilTheContextEnds(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	client := connect(t, Options{})
	envelope, sends := sendEnvelope(t, client, 1), 0
	for page, err := range client.FollowEvents(ctx, EventsQuery{Limit: Ptr[int64](1000)}) {
		if err != nil {
			expect(t, err, context.Canceled)
			break
		}
		for _, event := range page.Items {
			if event.Envelope == envelope.ID && event.Kind == EventKindSend {
				sends++
				must(client.Claim(ctx, envelope.ID, Claim{User: "a", Token: envelope.Token}))
			} else if event.Envelope == envelope.ID && event.Kind == EventKindClaim {
				equal(t, *event.Amount, 100)
				cancel()
			}
		}
	}
	equal(t, sends, 1)
}

func TestAStatementKeepsEveryDigit(t *testing.T) {
	const sum = "-170141183460469231731687303715884105727"
	client := connect(t, Options{Addresses: impostor(t, func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"closing": %s}`, sum)
	})})
	equal(t, must(client.Statement(t.Context(), StatementQuery{})).Closing.String(), sum)
}

func TestARedirectIsNotFollowed(t *testing.T) {
	elsewhere := impostor(t, func(http.ResponseWriter, *http.Request) { t.Error("the API key went elsewhere") })
	redirect := http.RedirectHandler(elsewhere[0], http.StatusTemporaryRedirect)
	client := connect(t, Options{Addresses: impostor(t, redirect.ServeHTTP), NoRetries: true})
	expect(t, failureOf(client.Wallet(t.Context(), "a")), ErrUnknown)
}

func TestACancelledCallSaysWhetherItWasSent(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	keys := make(chan string, 1)
	client := connect(t, Options{Addresses: impostor(t, func(_ http.ResponseWriter, r *http.Request) {
		keys <- r.Header.Get("Idempotency-Key")
		must(io.ReadAll(r.Body))
		cancel()
		<-r.Context().Done()
	})})
	err := failureOf(client.Deposit(ctx, "a", Transfer{Amount: 1}))
	expect(t, err, ErrUnknown, context.Canceled)
	var failure *Error
	equal(t, errors.As(err, &failure) && failure.IdempotencyKey == <-keys, true)
	expect(t, failureOf(client.Deposit(ctx, "a", Transfer{Amount: 1})), ErrBusy, context.Canceled)
}

func TestAWrapperThatDropsTheContextHidesNoDoubt(t *testing.T) {
	client := connect(t, Options{
		Addresses: impostor(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }),
		NoRetries: true,
		WrapTransport: func(inner http.RoundTripper) http.RoundTripper {
			return roundTripper(func(request *http.Request) (*http.Response, error) {
				return inner.RoundTrip(request.Clone(context.Background()))
			})
		},
	})
	expect(t, failureOf(client.Deposit(t.Context(), "a", Transfer{Amount: 1})), ErrUnknown)
}

func TestAPrintedClientShowsNoAPIKey(t *testing.T) {
	client := must(New(Options{Addresses: []string{"localhost:1"}, APIKey: "secret"}))
	equal(t, strings.Contains(fmt.Sprintf("%v %+v %#v", client, client, client), "secret"), false)
}

func TestARepeatedBatchHidesNoDoubt(t *testing.T) {
	var attempts atomic.Int32
	client := connect(t, Options{Addresses: impostor(t, func(w http.ResponseWriter, _ *http.Request) {
		if attempts.Add(1) == 1 {
			panic(http.ErrAbortHandler)
		}
		fmt.Fprint(w, `{"results": [{"code": "frozen"}, {"code": "sold_out"}, {"amount": 1}]}`)
	})})
	results := must(client.ClaimMany(t.Context(), Batch{})).Results
	equal(t, [3]Code{results[0].Code, results[1].Code, results[2].Code}, [3]Code{ErrUnknown, ErrSoldOut, ""})
}

func TestTLSNeedsATrustedCertificate(t *testing.T) {
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: os.Getenv("HONGBAO_HTTP")})
	server := httptest.NewUnstartedServer(proxy)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	trusting := server.Client().Transport.(*http.Transport).TLSClientConfig

	client := connect(t, Options{Addresses: []string{server.Listener.Addr().String()}, TLS: trusting})
	equal(t, must(client.Wallet(t.Context(), rand.Text())).Balance, 0)
	expect(t, failureOf(connect(t, Options{Addresses: []string{server.URL}}).Currency(t.Context())), ErrUnauthorized)
}

func TestBadOptionsAreRefused(t *testing.T) {
	for _, options := range []Options{
		{APIKey: "key"},
		{Addresses: []string{"localhost:1"}},
		{APIKey: "key", Addresses: []string{""}},
		{APIKey: "key", Addresses: []string{"http://user:secret@localhost:1"}},
		{APIKey: "key", Addresses: []string{"http://localhost:1"}, TLS: &tls.Config{}},
		{APIKey: "key", Addresses: []string{"localhost:1"}, Timeout: -1},
	} {
		if _, err := New(options); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%+v gave %v", options, err)
		}
	}
}

// The vector is the one that the Standard Webhooks libraries share.
func TestWebhookSignatures(t *testing.T) {
	verifier := must(NewWebhookVerifier("whsec_" + strings.Repeat("A", 32) + " whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"))
	header := http.Header{
		"Webhook-Id":        {"msg_p5jXN8AQM9LWM0D4loKWxJek"},
		"Webhook-Timestamp": {"1614265330"},
		"Webhook-Signature": {"v1,AAAA v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="},
	}
	body, signedAt := []byte(`{"test": 2432232314}`), time.Unix(1614265330, 0)
	must(verifier.VerifyAt(header, body, signedAt))
	expect(t, failureOf(verifier.VerifyAt(header, append(body, ' '), signedAt)), ErrBadSignature)
	expect(t, failureOf(verifier.Verify(header, body)), ErrBadSignature)
	for _, secret := range []string{"", "whsec_", "whsec_AAAA", "whsec_" + strings.Repeat("!", 32)} {
		equal(t, failureOf(NewWebhookVerifier(secret)) != nil, true)
	}
}
