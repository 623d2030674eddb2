package hongbao

import (
	"fmt"
	"time"
)

// Code is a refusal's stable name. Test for one with errors.Is(err, hongbao.ErrSoldOut).
type Code string

func (c Code) Error() string {
	return string(c)
}

// What a code means for retries.
type traits struct {
	// The same call is worth making again soon.
	isTransient bool
	// It also shows that no earlier attempt of the same call took effect.
	isFinal bool
}

func (c Code) isTransient() bool {
	return codes[c].isTransient
}

func (c Code) isKnown() bool {
	_, isKnown := codes[c]
	return isKnown
}

// Error is a refusal by the daemon, or by the client on its behalf. Only [ErrUnknown] leaves it
// open whether the call took effect.
type Error struct {
	Code   Code   `json:"code"`
	Detail string `json:"detail"`
	// Envelope comes with [ErrPaymentUsed]: the envelope that the payment funded.
	Envelope string `json:"envelope,omitzero"`
	// RetryAfter is how long the daemon asks to wait, or zero.
	RetryAfter time.Duration `json:"-"`
	// IdempotencyKey is the key that the call was sent with. After [ErrUnknown], repeat the call
	// with this one.
	IdempotencyKey string `json:"-"`

	cause error
	// No connection could be made, so the next daemon can be tried at once.
	isUnreachable bool
}

func (e *Error) Error() string {
	return fmt.Sprintf("hongbao: %s: %s", e.Code, e.Detail)
}

// Unwrap gives the code, and the error of the network or the context if there was one.
func (e *Error) Unwrap() []error {
	if e.cause == nil {
		return []error{e.Code}
	}
	return []error{e.Code, e.cause}
}

func because(code Code, what string, cause error) *Error {
	return &Error{Code: code, Detail: fmt.Sprintf("%s: %v", what, cause), cause: cause}
}

func invalid(field, rule string) *Error {
	return &Error{Code: ErrInvalidRequest, Detail: field + ": " + rule}
}

func unknownCode(code Code, detail string) *Error {
	return unreadable(fmt.Errorf("it has the code %s: %s", code, detail))
}

func unreadable(cause error) *Error {
	return because(ErrUnknown, "the answer could not be read", cause)
}
