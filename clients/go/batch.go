package hongbao

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"sync"
	"time"
)

const (
	// Claims queue only while this many requests are in flight, so a lone claim never waits.
	flightsMax = 4
	// A request that takes longer stops counting, so that one slow envelope holds up no other.
	flightPatience = 100 * time.Millisecond
	batchClaimsMax = 256
	// More than any valid claim needs. With batchClaimsMax, it keeps a batch under bodyBytesMax.
	batchedClaimBytesMax = 3 << 10
	queuedClaimsMax      = 16384
)

// A batcher gathers one daemon's concurrent claims into calls of POST /v1/claims.
type batcher struct {
	daemon  *daemon
	timeout time.Duration

	mutex   sync.Mutex
	flights int
	queue   []*queuedClaim
}

type queuedClaim struct {
	item []byte
	done chan outcome
	// Whichever comes first sets it, under the mutex: the batch, or the caller who gives up.
	isTaken bool
}

// An outcome is what a batch says of one claim. With neither field, the claim must go alone.
type outcome struct {
	share   *Share
	failure *Error
}

// claim makes a claim, whose call has the envelope as its only value.
func (c *Client) claim(ctx context.Context, claim call) (*Share, error) {
	request, failure := claim.encode()
	if failure != nil {
		return nil, failure
	}
	envelope, _ := json.Marshal(claim.values[0]) // A string cannot fail.
	item := bytes.Join([][]byte{[]byte(`{"envelope":`), envelope, []byte(","), request.body[1:]}, nil)

	var last outcome
	goesAlone := len(item) > batchedClaimBytesMax
	failure = c.retry(ctx, func(ctx context.Context, daemon *daemon) *Error {
		alone := func() outcome {
			share := new(Share)
			return outcome{share, daemon.exchange(ctx, request, share)}
		}
		if !goesAlone {
			last = daemon.claims.submit(ctx, item, alone)
		}
		if goesAlone || last == (outcome{}) {
			last = alone()
		}
		// Only a claim that goes alone learns how long to wait.
		goesAlone = goesAlone || (last.failure != nil && last.failure.Code.asksToWait())
		return last.failure
	})
	if failure != nil {
		return nil, failure
	}
	return last.share, nil
}

// submit sends a claim alone if the daemon is free, or else as an item of the next batch.
func (b *batcher) submit(ctx context.Context, item []byte, alone func() outcome) (result outcome) {
	b.mutex.Lock()
	if b.flights < flightsMax {
		b.flights++
		b.mutex.Unlock()
		b.fly(func() { result = alone() })
		return result
	}
	if len(b.queue) >= queuedClaimsMax {
		b.mutex.Unlock()
		return outcome{failure: &Error{Code: ErrBusy, Detail: "too many claims are waiting in this client"}}
	}
	claim := &queuedClaim{item: item, done: make(chan outcome, 1)}
	b.queue = append(b.queue, claim)
	b.mutex.Unlock()

	select {
	case result = <-claim.done:
		return result
	case <-ctx.Done():
	}
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if claim.isTaken {
		return outcome{failure: because(ErrUnknown, "no answer came from "+b.daemon.base, ctx.Err())}
	}
	claim.isTaken = true
	return outcome{failure: because(ErrBusy, "the claim was not sent", ctx.Err())}
}

// fly runs a request that has been counted in flights, and then gives its place to the queue.
func (b *batcher) fly(send func()) {
	patience := time.AfterFunc(flightPatience, b.handOver)
	defer func() {
		if patience.Stop() {
			b.handOver()
		}
	}()
	send()
}

func (b *batcher) handOver() {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	var batch []*queuedClaim
	for len(b.queue) > 0 && len(batch) < batchClaimsMax {
		if claim := b.queue[0]; !claim.isTaken {
			claim.isTaken = true
			batch = append(batch, claim)
		}
		b.queue[0], b.queue = nil, b.queue[1:]
	}
	if len(batch) == 0 {
		b.flights--
		return
	}
	go b.fly(func() { b.send(batch) })
}

func (b *batcher) send(batch []*queuedClaim) {
	items := make([][]byte, len(batch))
	for index, claim := range batch {
		items[index] = claim.item
	}
	body := append([]byte(`{"claims":[`), bytes.Join(items, []byte(","))...)
	body = append(body, "]}"...)

	// The batch belongs to no caller, so none of their contexts may end it.
	ctx, cancel := context.WithTimeout(context.Background(), b.timeout)
	defer cancel()
	var answer struct{ Results []batchResult }
	failure := b.daemon.exchange(ctx, request{method: http.MethodPost, target: "/v1/claims", body: body}, &answer)
	if failure == nil && len(answer.Results) != len(batch) {
		failure = unreadable(errors.New("the batch lacks a result for each claim"))
	}
	for index, claim := range batch {
		switch {
		case failure == nil:
			claim.done <- answer.Results[index].outcome()
		case failure.Code.isTransient() || failure.isUnreachable:
			claim.done <- outcome{failure: Ptr(*failure)}
		default:
			// A refusal of the batch as a whole, such as a proxy's too_large, is no claim's fault.
			claim.done <- outcome{}
		}
	}
}

type batchResult struct {
	Share
	Code   Code
	Detail string
}

func (r batchResult) outcome() outcome {
	if r.Code == "" {
		return outcome{share: &r.Share}
	}
	if !r.Code.isKnown() {
		return outcome{failure: unknownCode(r.Code, r.Detail)}
	}
	failure := &Error{Code: r.Code, Detail: r.Detail}
	if r.Code.asksToWait() {
		// A batch's results have no Retry-After, and this is the least that it could be.
		failure.RetryAfter = time.Second
	}
	return outcome{failure: failure}
}
