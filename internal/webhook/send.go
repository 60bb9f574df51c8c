// Package webhook makes one HTTP attempt: the address guard, the signature and the acknowledgement rule.
package webhook

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/hashicorp/go-retryablehttp"

	"github.com/redial-notifier/redial/notifier/wire"
)

const (
	maxReply  = 64 << 10 // after decompression
	keptReply = 1 << 10
)

// Sender makes the attempts of one profile.
type Sender struct {
	client    *retryablehttp.Client
	transport transport
	timeout   time.Duration
	ack       AckRule
	forwarded bool // plain HTTP goes to a proxy that reads it, and not through a tunnel
}

// NewSender returns a Sender whose timeout covers DNS, connecting, TLS and the whole reply.
func NewSender(network Network, timeout time.Duration, ack AckRule) *Sender {
	transport := newTransport(network, timeout)
	forwarded := network.Proxy != nil && strings.HasPrefix(network.Proxy.Scheme, "http")
	return &Sender{transport: transport, timeout: timeout, ack: ack, forwarded: forwarded,
		client: &retryablehttp.Client{
			HTTPClient: &http.Client{Transport: transport},
			// The ladder owns retries. This is one quick second try, for faults that are nobody's.
			RetryMax: 1, CheckRetry: deservesSecondTry, ErrorHandler: retryablehttp.PassthroughErrorHandler,
			Backoff: func(_, _ time.Duration, _ int, _ *http.Response) time.Duration { return 10 * time.Millisecond },
		}}
}

// CloseIdle drops the connections that are kept alive.
func (s *Sender) CloseIdle() { s.transport.pooled.CloseIdleConnections() }

func deservesSecondTry(ctx context.Context, _ *http.Response, err error) (again bool, _ error) {
	if _, blocked := errors.AsType[*BlockedError](err); err == nil || blocked || ctx.Err() != nil {
		return false, nil
	}
	p := progressOf(ctx)
	p.update(func() { again = p.phase == connecting || p.phase == waiting && p.reused })
	return again, nil
}

// Request is one attempt.
type Request struct {
	ID          string
	Attempt     int
	Method      string
	Target      wire.Target
	Headers     map[string]string
	ContentType string
	UserAgent   string
	Body        []byte
	Sign        Signer // nil for none
}

// Result is how an attempt ended.
type Result struct {
	Outcome    wire.Outcome
	Error      string // in words that can be forwarded to the merchant; never the URL, which may hold a secret
	Status     int
	RemoteIP   string
	Reply      []byte // its first 1 KiB
	RetryAfter time.Duration
	// Unsent says that the request could not leave because of a trouble of Redial's own: a shortage on its machine,
	// or its egress proxy. The outcome is then OutcomeInterrupted, and the attempt should not count.
	Unsent bool
}

// Send makes the attempt. If ctx ends first, the outcome is OutcomeInterrupted.
func (s *Sender) Send(ctx context.Context, request Request) Result {
	progress := &progress{}
	defer progress.end()
	deadline := time.Now().Add(s.timeout)
	timed, cancel := context.WithDeadline(progress.follow(ctx), deadline)
	defer cancel()
	prepared, err := s.prepare(timed, request)
	if err != nil {
		return Result{Outcome: wire.OutcomeInterrupted, Error: "Redial could not make the request: " + err.Error()}
	}

	var result Result
	var reply []byte
	response, err := s.client.Do(prepared)
	if err == nil {
		if response.StatusCode != http.StatusSwitchingProtocols { // its body is the bare connection, which no deadline ends
			reply, err = io.ReadAll(io.LimitReader(response.Body, maxReply+1))
		}
		_ = response.Body.Close()
		result = Result{Status: response.StatusCode, Reply: reply[:min(len(reply), keptReply)], RetryAfter: retryAfter(response)}
	}
	progress.mu.Lock()
	defer progress.mu.Unlock()
	result.RemoteIP = progress.remoteIP
	trouble := s.whyUnsent(err, progress, deadline)
	switch {
	case err != nil && ctx.Err() != nil:
		result.Outcome, result.Error = wire.OutcomeInterrupted, "Redial stopped during the request"
	case trouble != "":
		result = Result{Outcome: wire.OutcomeInterrupted, Error: trouble, Unsent: true}
	case response != nil && !s.ack.acceptsStatus(result.Status):
		result.Outcome, result.Error = wire.OutcomeStatus, describeStatus(result.Status, progress.location)
	case err != nil && !time.Now().Before(deadline):
		result.Outcome = wire.OutcomeTimeout
		result.Error = fmt.Sprintf("timed out after %s, while %s", wire.Duration(s.timeout), progress.phase)
	case err != nil:
		result.Outcome, result.Error = describeFailure(err, progress.phase)
	case len(reply) > maxReply && s.ack.readsBody():
		result.Outcome, result.Error = wire.OutcomeNotAcknowledged, "the reply was longer than 64 KiB"
	default:
		result.Outcome = wire.OutcomeAcknowledged
		if err := s.ack.checkBody(reply); err != nil {
			result.Outcome, result.Error = wire.OutcomeNotAcknowledged, fmt.Sprintf("HTTP %d, but %v", result.Status, err)
		}
	}
	return result
}

// whyUnsent returns the trouble of our own that made an attempt fail with err, or "" if there was none.
// The caller holds the lock of progress.
func (s *Sender) whyUnsent(err error, progress *progress, deadline time.Time) string {
	_, blocked := errors.AsType[*BlockedError](err)
	if err == nil || blocked || progress.phase == waiting || progress.phase == reading {
		return ""
	}
	// A dial reports the error of only one of the addresses that it tried, so a shortage may be missing from err.
	if progress.shortage != nil && progress.phase != handshaking {
		return progress.shortage.Error()
	}
	if time.Now().Before(deadline) {
		return ownTrouble(err)
	}
	// The merchant's name is looked up before the proxy is dialled. If that took most of the time, the proxy is not to blame.
	if since := progress.reachingProxySince; !since.IsZero() && deadline.Sub(since) > s.timeout/2 {
		return proxyUnreachable + "timed out after " + wire.Duration(s.timeout).String()
	}
	return ""
}

func (s *Sender) prepare(ctx context.Context, r Request) (*retryablehttp.Request, error) {
	request, err := retryablehttp.NewRequestWithContext(ctx, r.Method, "", r.Body)
	if err != nil {
		return nil, err
	}
	request.URL = s.exactURL(r.Target)
	request.GetBody = nil // or net/http would itself replay a request that has an Idempotency-Key
	if len(r.Body) == 0 {
		// net/http replays a request with no body on one pooled connection after another, so the empty reader stays.
		// It would then chunk it, and it drops a Content-Length in the usual spelling.
		request.TransferEncoding = []string{"identity"}
		request.Header["content-length"] = []string{"0"}
	}
	if user := r.Target.User; user != nil {
		password, _ := user.Password()
		request.Header.Set("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	for name, value := range r.Headers {
		request.Header.Set(name, value)
	}
	if r.Method != http.MethodGet {
		request.Header.Set("Content-Type", r.ContentType)
	}
	request.Header.Set("User-Agent", r.UserAgent)
	request.Header.Set("Webhook-Id", r.ID)
	request.Header.Set("Redial-Attempt", strconv.Itoa(r.Attempt))
	if r.Sign != nil {
		err = r.Sign(request.Header, r.ID, r.Body, time.Now())
	}
	return request, err
}

// exactURL has net/http write the path and query as they are, which it does only for an opaque URL.
func (s *Sender) exactURL(target wire.Target) *url.URL {
	exact := &url.URL{Scheme: target.Scheme, Host: target.Host, Opaque: target.RequestURI}
	if strings.HasPrefix(target.RequestURI, "//") { // an opaque // would be taken for a host
		exact.Opaque = ""
		exact.RawPath, exact.RawQuery, exact.ForceQuery = strings.Cut(target.RequestURI, "?")
		exact.Path, _ = url.PathUnescape(exact.RawPath)
	}
	// A proxy needs the absolute form. Every server must take it too, so it carries what would else be rewritten.
	if s.forwarded && target.Scheme == "http" || exact.RequestURI() != target.RequestURI {
		return &url.URL{Scheme: target.Scheme, Host: target.Host, Opaque: "//" + target.Host + target.RequestURI}
	}
	return exact
}

func describeStatus(status int, location string) string {
	text := strings.TrimSpace(fmt.Sprintf("HTTP %d %s", status, http.StatusText(status)))
	if status/100 == 3 && location != "" {
		location, _, _ = strings.Cut(location, "?") // it often repeats the request's own query, with any secret in it
		text += fmt.Sprintf(": a redirect to %.200q, and redirects are not followed", wire.MaskURL(location))
	}
	return text
}

func describeFailure(err error, at phase) (wire.Outcome, string) {
	if blocked, ok := errors.AsType[*BlockedError](err); ok {
		return wire.OutcomeBlocked, blocked.Error()
	}
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	if refusal, ok := errors.AsType[tunnelRefusal](err); ok {
		return wire.OutcomeConnect, refusal.Error()
	}
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		return wire.OutcomeDNS, fmt.Sprintf("could not look up %s: %s", lookup.Name, lookup.Err)
	}
	operation, _ := errors.AsType[*net.OpError](err)
	switch {
	case at == handshaking || operation != nil && operation.Op == "remote error": // TLS 1.3 refuses a client after the handshake
		return wire.OutcomeTLS, "the TLS handshake failed: " + cause(err)
	case at == connecting:
		return wire.OutcomeConnect, "could not connect: " + cause(err)
	}
	return wire.OutcomeConnect, fmt.Sprintf("the connection broke while %s: %s", at, cause(err))
}

// cause is a short text for err, without the addresses of our own network.
func cause(err error) string {
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		return lookup.Err
	}
	if operation, ok := errors.AsType[*net.OpError](err); ok {
		return cause(operation.Err)
	}
	return strings.ToValidUTF8(fmt.Sprintf("%.200s", err.Error()), "?")
}

// retryAfter reads the wait that a 429 or 503 asks for.
func retryAfter(response *http.Response) time.Duration {
	if response.StatusCode != http.StatusTooManyRequests && response.StatusCode != http.StatusServiceUnavailable {
		return 0
	}
	value := response.Header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil || errors.Is(err, strconv.ErrRange) {
		return time.Duration(seconds) * time.Second
	}
	at, err := http.ParseTime(value)
	if err != nil {
		return 0
	}
	return max(time.Until(at), 0)
}
