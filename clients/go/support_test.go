package hongbao

import (
	"crypto/rand"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"
	"time"
)

// Long enough for a slow, loaded machine.
const patience = 90 * time.Second

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(request *http.Request) (*http.Response, error) {
	return f(request)
}

// connect reaches the real daemon, unless the options have another address.
func connect(t *testing.T, options Options) *Client {
	if options.Addresses == nil {
		options.Addresses = []string{os.Getenv("HONGBAO_HTTP")}
	}
	options.APIKey = os.Getenv("HONGBAO_API_KEY")
	options.Timeout, options.AttemptTimeout = patience, patience
	client := must(New(options))
	t.Cleanup(client.Close)
	return client
}

// impostor starts a server that is not a daemon, and returns its address.
func impostor(t *testing.T, handle http.HandlerFunc) []string {
	server := httptest.NewServer(handle)
	t.Cleanup(server.Close)
	return []string{server.URL}
}

func sendEnvelope(t *testing.T, client *Client, count int64) *Envelope {
	terms := NewEnvelope{Sender: rand.Text(), Total: 100 * count, Count: count, PaymentID: Ptr(rand.Text())}
	return must(client.Send(t.Context(), terms))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func failureOf[T any](_ T, err error) error {
	return err
}

func expect(t *testing.T, err error, targets ...error) {
	t.Helper()
	for _, target := range targets {
		if !errors.Is(err, target) {
			t.Errorf("got %v, which is not %v", err, target)
		}
	}
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %v, not %v", got, want)
	}
}

func waitFor(t *testing.T, isDone func() bool) {
	t.Helper()
	for start := time.Now(); !isDone(); time.Sleep(time.Millisecond) {
		if time.Since(start) > patience {
			t.Fatal("it did not happen in time")
		}
	}
}
