package hongbao

import (
	"context"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
)

// A crowd is a client of the real daemon whose claims queue until it is released.
type crowd struct {
	t        *testing.T
	client   *Client
	batcher  *batcher
	envelope *Envelope
	batches  atomic.Int32
}

// onBatch may answer a batch in the daemon's place.
func newCrowd(t *testing.T, onBatch func() *http.Response) *crowd {
	c := &crowd{t: t}
	c.client = connect(t, Options{WrapTransport: func(inner http.RoundTripper) http.RoundTripper {
		return roundTripper(func(request *http.Request) (*http.Response, error) {
			if request.URL.Path == "/v1/claims" && c.batches.Add(1) == 1 && onBatch != nil {
				if response := onBatch(); response != nil {
					return response, nil
				}
			}
			return inner.RoundTrip(request)
		})
	}})
	c.envelope, c.batcher = sendEnvelope(t, c.client, 1000), c.client.daemons[0].claims
	c.batcher.flights = flightsMax
	return c
}

func (c *crowd) queued() int {
	c.batcher.mutex.Lock()
	defer c.batcher.mutex.Unlock()
	return len(c.batcher.queue)
}

// join returns once the claim is in the queue.
func (c *crowd) join(ctx context.Context, user string) <-chan error {
	before, done := c.queued(), make(chan error, 1)
	go func() {
		share, err := c.client.Claim(ctx, c.envelope.ID, Claim{User: user, Token: c.envelope.Token})
		if err == nil {
			equal(c.t, share.User, user)
		}
		done <- err
	}()
	waitFor(c.t, func() bool { return c.queued() > before })
	return done
}

func (c *crowd) release() {
	for range flightsMax {
		c.batcher.handOver()
	}
}

func (c *crowd) claimed() int64 {
	return must(c.client.Envelope(c.t.Context(), c.envelope.ID)).ClaimedCount
}

func answer(status int, body string) *http.Response {
	return &http.Response{StatusCode: status, Body: io.NopCloser(strings.NewReader(body))}
}

func TestALoneClaimIsNotBatched(t *testing.T) {
	c := newCrowd(t, nil)
	c.release()
	for user := range 2 * flightsMax {
		must(c.client.Claim(t.Context(), c.envelope.ID, Claim{User: strconv.Itoa(user), Token: c.envelope.Token}))
	}
	equal(t, c.batches.Load(), 0)
}

func TestQueuedClaimsShareBatchesAndABadOneFailsAlone(t *testing.T) {
	c := newCrowd(t, nil)
	bad := c.join(t.Context(), strings.Repeat("a", 65))
	var good []<-chan error
	for user := range batchClaimsMax {
		good = append(good, c.join(t.Context(), strconv.Itoa(user)))
	}
	c.release()
	expect(t, <-bad, ErrInvalidRequest)
	for _, done := range good {
		expect(t, <-done, nil)
	}
	equal(t, c.claimed(), batchClaimsMax)
	// A busy daemon may add a few batches of retries.
	equal(t, c.batches.Load() >= 2 && c.batches.Load() < batchClaimsMax/4, true)
}

func TestACancelledClaimFailsNoOther(t *testing.T) {
	early, cancelEarly := context.WithCancel(t.Context())
	late, cancelLate := context.WithCancel(t.Context())
	var sent <-chan error
	c := newCrowd(t, func() *http.Response {
		cancelLate()
		expect(t, <-sent, ErrUnknown, context.Canceled)
		return nil
	})
	sent = c.join(late, "sent")
	unsent, patient := c.join(early, "unsent"), c.join(t.Context(), "patient")
	cancelEarly()
	expect(t, <-unsent, ErrBusy, context.Canceled)
	c.release()
	expect(t, <-patient, nil)
	equal(t, len(must(c.client.SharesOf(t.Context(), c.envelope.ID, "unsent"))), 0)
}

func TestClaimsOutliveTheFailureOfTheirBatch(t *testing.T) {
	for _, response := range []*http.Response{
		answer(http.StatusRequestEntityTooLarge, "<html>"),
		answer(http.StatusBadGateway, "<html>"),
		answer(http.StatusOK, `{"results": []}`),
		answer(http.StatusOK, `{"results": [{"code": "busy"}, {"code": "rate_limited"}]}`),
	} {
		c := newCrowd(t, func() *http.Response { return response })
		first, second := c.join(t.Context(), "a"), c.join(t.Context(), "b")
		c.release()
		expect(t, <-first, nil)
		expect(t, <-second, nil)
		equal(t, c.claimed(), 2)
	}
}

func TestAStuckBatchHoldsUpNoLaterClaim(t *testing.T) {
	unstick := make(chan struct{})
	c := newCrowd(t, func() *http.Response { <-unstick; return nil })
	stuck := c.join(t.Context(), "stuck")
	c.batcher.handOver() // Only one place is ever free.
	waitFor(t, func() bool { return c.batches.Load() == 1 })
	must(c.client.Claim(t.Context(), c.envelope.ID, Claim{User: "later", Token: c.envelope.Token}))
	close(unstick)
	expect(t, <-stuck, nil)
}

func TestAFullQueueAnswersBusy(t *testing.T) {
	full := batcher{flights: flightsMax, queue: make([]*queuedClaim, queuedClaimsMax)}
	expect(t, full.submit(t.Context(), nil, nil).failure, ErrBusy)
}
