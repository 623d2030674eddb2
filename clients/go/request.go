package hongbao

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/url"
	"reflect"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

const (
	bodyBytesMax = 1 << 20
	headerRule   = "must not be empty, hold a control character, or start or end with a space"
)

// CallOption changes one call.
type CallOption func(*call)

// WithKey gives a call its idempotency key, in place of a random one. Use a key that is stored with
// the work, such as a payment's id, if your process may crash and repeat the call.
func WithKey(key string) CallOption {
	return func(c *call) { c.key = &key }
}

// A call is what a generated method asks for.
type call struct {
	method string
	// The path has a {} for each of the values.
	path   string
	values []string
	query  query
	body   any
	key    *string
}

// A query has each parameter's value or a pointer to it. A nil pointer is left out.
type query map[string]any

// A request is a call as it is sent, the same in every attempt.
type request struct {
	method, target, key string
	body                []byte
}

// keyed gives the call its idempotency key, once for all its attempts.
func (c call) keyed(options []CallOption) call {
	c.key = Ptr(rand.Text())
	if c.body == nil {
		c.body = struct{}{} // See GetBody in exchange.
	}
	for _, option := range options {
		option(&c)
	}
	return c
}

// do makes a call, and reads its answer as a T.
func do[T any](ctx context.Context, client *Client, c call) (*T, error) {
	request, failure := c.encode()
	var answer *T
	var isInDoubt bool
	if failure == nil {
		failure = client.retry(ctx, func(ctx context.Context, daemon *daemon) *Error {
			answer = new(T)
			failure := daemon.exchange(ctx, request, answer)
			isInDoubt = isInDoubt || (failure != nil && failure.Code == ErrUnknown)
			return failure
		})
	}
	if failure != nil {
		failure.IdempotencyKey = request.key
		return nil, failure
	}
	if batch, isBatch := any(answer).(interface{ keepDoubt() }); isBatch && isInDoubt {
		batch.keepDoubt()
	}
	return answer, nil
}

func (c call) encode() (request, *Error) {
	encoded := request{method: c.method, target: c.path}
	if c.key != nil {
		// HTTP drops the spaces around a header, which would make two keys one.
		if encoded.key = *c.key; !fitsHeader(encoded.key) {
			return encoded, invalid("the idempotency key", headerRule)
		}
	}
	// encoding/json would replace the bad bytes, and so name another user.
	if !isUTF8(reflect.ValueOf(c.body)) || !isUTF8(reflect.ValueOf(c.values)) {
		return encoded, invalid("text", "must be UTF-8")
	}
	for _, value := range c.values {
		// Without this segment, the path may be that of another call.
		if value == "" {
			return encoded, invalid("an id or a user", "must not be empty")
		}
		encoded.target = strings.Replace(encoded.target, "{}", escapeSegment(value), 1)
	}
	encoded.target += c.query.encode()
	if c.body != nil {
		var err error
		if encoded.body, err = json.Marshal(c.body); err != nil {
			return encoded, because(ErrInvalidRequest, "the body", err)
		}
	}
	// The daemon would close the connection, and that would look like a lost answer.
	if len(encoded.body) > bodyBytesMax {
		return encoded, &Error{Code: ErrTooLarge, Detail: "a body is at most 1 MiB"}
	}
	return encoded, nil
}

func escapeSegment(value string) string {
	if value == "." || value == ".." {
		return strings.Repeat("%2E", len(value))
	}
	return url.PathEscape(value)
}

func (q query) encode() string {
	values := url.Values{}
	for name, parameter := range q {
		value := reflect.Indirect(reflect.ValueOf(parameter))
		if !value.IsValid() {
			continue
		}
		if moment, isTime := value.Interface().(time.Time); isTime {
			values.Set(name, moment.UTC().Format(time.RFC3339Nano))
		} else {
			values.Set(name, fmt.Sprint(value))
		}
	}
	if len(values) == 0 {
		return ""
	}
	return "?" + values.Encode()
}

func fitsHeader(text string) bool {
	isControl := func(letter rune) bool { return letter <= unicode.MaxASCII && unicode.IsControl(letter) }
	return text != "" && text == strings.Trim(text, " ") && !strings.ContainsFunc(text, isControl)
}

// isUTF8 checks every string that JSON would take from value.
func isUTF8(value reflect.Value) bool {
	switch value.Kind() {
	case reflect.String:
		return utf8.ValidString(value.String())
	case reflect.Pointer, reflect.Interface:
		return isUTF8(value.Elem())
	case reflect.Slice, reflect.Map:
		for key, item := range value.Seq2() {
			if !isUTF8(key) || !isUTF8(item) {
				return false
			}
		}
	case reflect.Struct:
		for index := range value.NumField() {
			// An unexported field, such as one of a time.Time, is not sent.
			if field := value.Field(index); field.CanInterface() && !isUTF8(field) {
				return false
			}
		}
	}
	return true
}

// prefixOf gives an id's text before its first "-". An order's id starts with its sale's.
func prefixOf(id string) string {
	prefix, _, _ := strings.Cut(id, "-")
	return prefix
}
