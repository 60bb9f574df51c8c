// Package client is the Go client of Redial's HTTP API.
//
// A call that is safe to repeat is repeated, a few times, while the server is away or answers 503.
// Send makes the id before its first try, so repeating it never makes a second notification.
package client

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/hashicorp/go-retryablehttp"

	"github.com/redial-notifier/redial/internal/problem"
)

// Options configure a Client. The zero value suits a server with no tokens.
type Options struct {
	Token string
	// HTTPClient makes the requests. The default gives each try a minute, and follows no redirect.
	HTTPClient *http.Client
}

// Client may be used by many goroutines at once.
type Client struct {
	server, token string
	once, patient *retryablehttp.Client
}

// New takes the server's URL, such as http://127.0.0.1:8080, and connects to nothing.
func New(server string, options Options) (*Client, error) {
	if parsed, err := url.Parse(server); err != nil || parsed.Host == "" || parsed.User != nil || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return nil, errors.New("the server must be a URL with no credentials, such as http://127.0.0.1:8080")
	}
	transport := &http.Client{Timeout: time.Minute,
		Transport:     &http.Transport{Proxy: http.ProxyFromEnvironment, MaxIdleConnsPerHost: 64, IdleConnTimeout: time.Minute},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	if given := options.HTTPClient; given != nil {
		// The wrapper hides CloseIdleConnections, which retryablehttp calls after a failure: the caller may use them for other hosts.
		*transport = *given
		transport.Transport = struct{ http.RoundTripper }{cmp.Or(given.Transport, http.DefaultTransport)}
	}
	repeating := func(times int) *retryablehttp.Client {
		return &retryablehttp.Client{HTTPClient: transport, RetryMax: times, RetryWaitMin: 100 * time.Millisecond, RetryWaitMax: 2 * time.Second,
			CheckRetry: retryablehttp.DefaultRetryPolicy, Backoff: backoff, ErrorHandler: retryablehttp.PassthroughErrorHandler}
	}
	return &Client{server: strings.TrimSuffix(server, "/"), token: strings.TrimSpace(options.Token), once: repeating(0), patient: repeating(4)}, nil
}

// backoff caps Retry-After too, which the library would wait out whatever a proxy made it.
func backoff(least, most time.Duration, try int, response *http.Response) time.Duration {
	return min(retryablehttp.DefaultBackoff(least, most, try, response), most)
}

// The kinds of error, for errors.Is.
var (
	ErrInvalid  = errors.New("invalid")   // the request must be corrected
	ErrDenied   = errors.New("denied")    // the token is unknown, or its role may not do this
	ErrNotFound = errors.New("not found") // no such notification or key
	ErrConflict = errors.New("conflict")  // the id has other content, or the notification is delivered or has changed
	// ErrNotConfigured means that the server lacks a config key, which the error names.
	ErrNotConfigured = errors.New("not configured")
	// ErrUnavailable means that the request may or may not have taken effect. Repeat a Send with the same id.
	ErrUnavailable = errors.New("unavailable")
)

// Error is a request that the server refused, or would refuse.
type Error struct {
	Status int    // of HTTP
	Detail string // names the field and the cause
}

func (e *Error) Error() string { return e.Detail }

// Unwrap returns the error's kind.
func (e *Error) Unwrap() error {
	switch e.Status {
	case http.StatusUnauthorized, http.StatusForbidden:
		return ErrDenied
	case http.StatusNotFound:
		return ErrNotFound
	case http.StatusConflict:
		return ErrConflict
	case http.StatusNotImplemented:
		return ErrNotConfigured
	}
	if e.Status >= http.StatusInternalServerError || e.Status == http.StatusTooManyRequests {
		return ErrUnavailable
	}
	return ErrInvalid
}

func get[Reply any](ctx context.Context, c *Client, path string) (Reply, error) {
	return exchange[Reply](ctx, c, c.patient, http.MethodGet, path, nil)
}

func post[Reply, Request any](ctx context.Context, c *Client, via *retryablehttp.Client, path string, request Request) (reply Reply, _ error) {
	body, err := encode(request)
	if err != nil {
		return reply, err
	}
	return exchange[Reply](ctx, c, via, http.MethodPost, path, body)
}

func encode[Document any](document Document) ([]byte, error) {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(document); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	return encoded.Bytes(), nil
}

func exchange[Reply any](ctx context.Context, c *Client, via *retryablehttp.Client, method, path string, body []byte) (reply Reply, _ error) {
	answer, err := c.call(ctx, via, method, path, body)
	if err != nil {
		return reply, err
	}
	defer func() { _ = answer.Close() }()
	if err := json.NewDecoder(answer).Decode(&reply); err != nil {
		return reply, fmt.Errorf("%w: the answer of %s is not Redial's: %w", ErrUnavailable, c.server, err)
	}
	return reply, nil
}

// call returns the body of a successful answer, which the caller must close.
func (c *Client) call(ctx context.Context, via *retryablehttp.Client, method, path string, body []byte) (io.ReadCloser, error) {
	request, err := retryablehttp.NewRequestWithContext(ctx, method, c.server+path, body)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	request.Header.Set("Content-Type", "application/json")
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	response, err := via.Do(request)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		defer func() { _ = response.Body.Close() }()
		return nil, &Error{Status: response.StatusCode, Detail: problem.Detail(response.Body, c.server+" answered "+response.Status)}
	}
	return response.Body, nil
}
