package hongbao

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"strconv"
	"sync/atomic"
	"time"
)

// Far above any answer of a daemon. It protects memory from a server that is not one.
const answerBytesMax = 256 << 20

// A daemon is one address of the deployment.
type daemon struct {
	base          string
	authorization string
	transport     http.RoundTripper
	claims        *batcher
}

// exchange sends a request at most once, and reads the answer into a pointer.
func (d *daemon) exchange(ctx context.Context, r request, answer any) *Error {
	if ctx.Err() != nil {
		return because(ErrBusy, "the request was not sent", ctx.Err())
	}
	var isTraced, hasConnected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn: func(string) { isTraced.Store(true) },
		GotConn: func(httptrace.GotConnInfo) { hasConnected.Store(true) },
	})
	outgoing, err := http.NewRequestWithContext(ctx, r.method, d.base+r.target, bytes.NewReader(r.body))
	if err != nil {
		return because(ErrInvalidRequest, "the request", err)
	}
	// If it can rewind the body, net/http silently repeats a request that has an Idempotency-Key. A
	// refusal of the repeat would then hide that the first may have taken effect.
	outgoing.GetBody = nil
	outgoing.Header.Set("Authorization", d.authorization)
	if r.body != nil {
		outgoing.Header.Set("Content-Type", "application/json")
	}
	if r.key != "" {
		outgoing.Header.Set("Idempotency-Key", r.key)
	}

	response, err := d.transport.RoundTrip(outgoing)
	// A wrapper may replace the context, and then nothing shows that the request was not sent.
	if err != nil && (hasConnected.Load() || !isTraced.Load()) {
		return because(ErrUnknown, "no answer came from "+d.base, err)
	}
	if err != nil {
		failure := because(ErrBusy, "cannot connect to "+d.base, err)
		if errors.As(err, new(*tls.CertificateVerificationError)) {
			failure.Code = ErrUnauthorized
		}
		failure.isUnreachable = true
		return failure
	}
	defer response.Body.Close()
	return read(response, answer)
}

func read(response *http.Response, answer any) *Error {
	body, err := io.ReadAll(io.LimitReader(response.Body, answerBytesMax))
	if err != nil {
		return unreadable(err)
	}
	if response.StatusCode/100 != 2 {
		return refusal(response, body)
	}
	if err := json.Unmarshal(body, answer); err != nil {
		return unreadable(err)
	}
	if marked, ok := answer.(interface{ markReplayed() }); ok && response.Header.Get("Idempotent-Replayed") == "true" {
		marked.markReplayed()
	}
	return nil
}

func refusal(response *http.Response, body []byte) *Error {
	var problem Error
	isProblem := response.Header.Get("Content-Type") == "application/problem+json"
	if isProblem && json.Unmarshal(body, &problem) == nil && problem.Code != "" {
		if !problem.Code.isKnown() {
			return unknownCode(problem.Code, problem.Detail)
		}
		secs, _ := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 32)
		problem.RetryAfter = time.Duration(secs) * time.Second
		return &problem
	}
	switch response.StatusCode {
	case http.StatusRequestEntityTooLarge, http.StatusRequestURITooLong, http.StatusRequestHeaderFieldsTooLarge:
		return &Error{Code: ErrTooLarge, Detail: http.StatusText(response.StatusCode)}
	}
	// A proxy's own answer does not say whether the daemon got the request.
	return unreadable(fmt.Errorf("status %d did not come from hongbao", response.StatusCode))
}
