package hongbao

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"
)

const (
	pauseFirst = 10 * time.Millisecond
	pauseMax   = time.Second
)

// An attempt sends a request once, to one daemon.
type attempt func(context.Context, *daemon) *Error

// retry makes attempts until one has a final answer or the time is up.
func (c *Client) retry(ctx context.Context, try attempt) *Error {
	deadline := time.Now().Add(c.options.Timeout)
	if callers, ok := ctx.Deadline(); ok && callers.Before(deadline) {
		deadline = callers
	}
	firstChoice := c.preferred.Load()
	index, isInDoubt := firstChoice, false
	for spread := pauseFirst; ; spread = min(2*spread, pauseMax) {
		failure := c.reach(ctx, deadline, &index, try)
		if failure == nil || !failure.Code.isTransient() {
			// A daemon that refuses the API key must not become the preferred one.
			if failure == nil || (failure.Code != ErrUnauthorized && failure.Code != ErrForbidden) {
				c.preferred.CompareAndSwap(firstChoice, index)
			}
			return failure.after(isInDoubt)
		}
		pause := failure.leastPause() + rand.N(spread)
		if c.options.NoRetries || time.Until(deadline) <= pause || !sleep(ctx, pause) {
			failure.cause = errors.Join(failure.cause, ctx.Err())
			return failure.after(isInDoubt)
		}
		isInDoubt = isInDoubt || failure.Code == ErrUnknown
		index = c.next(index)
	}
}

// reach makes one attempt, at the first daemon from index on that can be reached, and leaves index
// at that daemon.
func (c *Client) reach(ctx context.Context, deadline time.Time, index *int32, try attempt) *Error {
	var unreached *Error
	for range c.daemons {
		if ctx.Err() != nil {
			return because(ErrBusy, "the request was not sent", ctx.Err())
		}
		limited, cancel := context.WithTimeout(ctx, min(time.Until(deadline), c.options.AttemptTimeout))
		failure := try(limited, c.daemons[*index])
		cancel()
		if failure == nil || !failure.isUnreachable {
			return failure
		}
		// While any daemon may come back, the call is worth another attempt.
		if unreached == nil || !unreached.Code.isTransient() {
			unreached = failure
		}
		*index = c.next(*index)
	}
	return unreached
}

func (c *Client) next(index int32) int32 {
	return (index + 1) % int32(len(c.daemons))
}

// sleep reports false if ctx ends first.
func sleep(ctx context.Context, pause time.Duration) bool {
	select {
	case <-time.After(pause):
		return true
	case <-ctx.Done():
		return false
	}
}

// asksToWait leaves out busy, whose Retry-After is a second only because HTTP cannot say less.
func (c Code) asksToWait() bool {
	return c == ErrRateLimited || c == ErrPaused
}

func (e *Error) leastPause() time.Duration {
	if e.Code.asksToWait() {
		return e.RetryAfter
	}
	return 0
}

// after gives the error to report for a whole call, given whether an earlier attempt may have taken
// effect.
func (e *Error) after(isInDoubt bool) *Error {
	if e != nil && isInDoubt {
		keepDoubt(&e.Code, &e.Detail)
	}
	return e
}

// keepDoubt turns a refusal into unknown, unless it says what became of an earlier attempt.
func keepDoubt(code *Code, detail *string) {
	if *code != "" && *code != ErrUnknown && !codes[*code].isFinal {
		*code, *detail = ErrUnknown, "an earlier attempt may have happened, and the last got "+string(*code)
	}
}
