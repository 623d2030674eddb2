// Package hongbao is a client for the HTTP API of hongbao, a daemon for red envelopes, campaign
// budgets and flash sales.
//
// Make one [Client] and share it. Every call is retried until it has a final answer or its time is
// up, and takes effect at most once. A call fails with an [*Error].
package hongbao

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"
)

const (
	idleConnectionsMax = 256
	idleTimeout        = 30 * time.Second
)

// Options says how to reach a deployment. Only Addresses and APIKey are required.
type Options struct {
	// Addresses has each daemon's HTTP address, in order of preference: "host:port", or a URL such
	// as "https://host:port".
	Addresses []string
	APIKey    string
	// Timeout bounds a call with all its attempts, as does its context. 30 seconds by default.
	Timeout time.Duration
	// AttemptTimeout bounds the wait for one answer. 10 seconds by default.
	AttemptTimeout time.Duration
	// ConnectTimeout bounds connecting to one address. 3 seconds by default.
	ConnectTimeout time.Duration
	// NoRetries sends a call at most once.
	NoRetries bool
	// TLS configures connections, and makes "host:port" mean HTTPS.
	TLS *tls.Config
	// WrapTransport adds to every request, for tracing or metrics. What it returns must not repeat
	// a request, since only the client knows what a lost answer means.
	WrapTransport func(http.RoundTripper) http.RoundTripper
}

// Client calls the daemons of one deployment. It is safe for concurrent use.
type Client struct {
	daemons   []*daemon
	options   Options
	transport *http.Transport
	// The index of the daemon that calls try first.
	preferred atomic.Int32
}

// New checks the options. Nothing connects until the first call.
func New(options Options) (*Client, error) {
	if len(options.Addresses) == 0 {
		return nil, errors.New("hongbao: Addresses needs at least one address")
	}
	if !fitsHeader(options.APIKey) {
		return nil, errors.New("hongbao: APIKey " + headerRule)
	}
	if min(options.Timeout, options.AttemptTimeout, options.ConnectTimeout) < 0 {
		return nil, errors.New("hongbao: a timeout cannot be negative")
	}
	options.Timeout = cmp.Or(options.Timeout, 30*time.Second)
	options.AttemptTimeout = cmp.Or(options.AttemptTimeout, 10*time.Second)
	options.ConnectTimeout = cmp.Or(options.ConnectTimeout, 3*time.Second)

	client := &Client{options: options, transport: &http.Transport{
		DialContext:         (&net.Dialer{Timeout: options.ConnectTimeout}).DialContext,
		TLSClientConfig:     options.TLS.Clone(),
		TLSHandshakeTimeout: options.ConnectTimeout,
		MaxIdleConnsPerHost: idleConnectionsMax,
		IdleConnTimeout:     idleTimeout,
		DisableCompression:  true,
	}}
	// Unlike an http.Client, a RoundTripper follows no redirect, so the API key goes nowhere else.
	var transport http.RoundTripper = client.transport
	if options.WrapTransport != nil {
		transport = options.WrapTransport(transport)
	}
	for _, address := range options.Addresses {
		base, err := baseURL(address, options.TLS != nil)
		if err != nil {
			return nil, err
		}
		daemon := &daemon{base: base, authorization: "Bearer " + options.APIKey, transport: transport}
		daemon.claims = &batcher{daemon: daemon, timeout: options.AttemptTimeout}
		client.daemons = append(client.daemons, daemon)
	}
	client.options.APIKey = "" // So that printing the client does not show it.
	return client, nil
}

// Close closes the idle connections. Calls in flight go on.
func (c *Client) Close() {
	c.transport.CloseIdleConnections()
}

// Ptr returns a pointer to value, for an optional field.
func Ptr[T any](value T) *T {
	return &value
}

func baseURL(address string, needsTLS bool) (string, error) {
	address = strings.TrimSpace(address)
	scheme := "http"
	if needsTLS {
		scheme = "https"
	}
	if !strings.Contains(address, "://") {
		address = scheme + "://" + address
	}
	parsed, err := url.Parse(address)
	if err != nil || parsed.Hostname() == "" || strings.ContainsAny(address, "@?#") {
		// The address is not quoted, since it may hold a password.
		return "", errors.New("hongbao: an address is host:port, or a URL with no user and no query")
	}
	if parsed.Scheme != scheme && parsed.Scheme != "https" {
		return "", fmt.Errorf("hongbao: %q must start with %s://", address, scheme)
	}
	return strings.TrimRight(parsed.String(), "/"), nil
}
