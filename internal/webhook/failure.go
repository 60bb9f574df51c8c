package webhook

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/redial-notifier/redial/notifier/wire"
)

func describeStatus(status int, location string) string {
	text := strings.TrimSpace(fmt.Sprintf("HTTP %d %s", status, http.StatusText(status)))
	if status/100 == 3 && location != "" {
		location, _, _ = strings.Cut(location, "?") // it often repeats the request's own query, with any secret in it
		text += fmt.Sprintf(": a redirect to %.200q, and redirects are not followed", wire.MaskURL(location))
	}
	return text
}

const malformedReply = "malformed reply"

// ErrorWithoutReply is Error without anything that it quotes of the merchant's reply.
func (r Result) ErrorWithoutReply() string {
	switch {
	case r.Outcome == wire.OutcomeNotAcknowledged:
		return fmt.Sprintf("HTTP %d, but the reply does not acknowledge", r.Status)
	case r.Outcome == wire.OutcomeStatus:
		return describeStatus(r.Status, "")
	case strings.HasPrefix(r.Error, malformedReply):
		return malformedReply
	case r.Outcome == wire.OutcomeConnect: // net/http puts in quotes whatever it repeats of an answer that came too early
		unquoted, _, _ := strings.Cut(r.Error, `"`)
		return strings.TrimSpace(unquoted)
	}
	return r.Error
}

// describeFailure says why an exchange has no reply.
func describeFailure(e exchange, own TLS) (wire.Outcome, string) {
	if blocked, ok := errors.AsType[*BlockedError](e.err); ok {
		return wire.OutcomeBlocked, blocked.Error()
	}
	if refusal, ok := errors.AsType[tunnelRefusal](e.err); ok {
		return wire.OutcomeConnect, refusal.Error()
	}
	if lookup, ok := errors.AsType[*net.DNSError](e.err); ok {
		return wire.OutcomeDNS, fmt.Sprintf("could not look up %s: %s", lookup.Name, lookup.Err)
	}
	switch {
	case e.phase == handshaking || e.askedForCertificate && alertIn(e.err) != "":
		return wire.OutcomeTLS, "the TLS handshake failed: " + describeTLSFailure(e, own)
	case failedInTLS(e.err):
		return wire.OutcomeTLS, fmt.Sprintf("TLS failed while %s: %s", e.phase, describeTLSFailure(e, own))
	case strings.Contains(e.err.Error(), "readLoopPeekFailLocked: %!w(<nil>)"): // net/http has no other word for it
		return wire.OutcomeConnect, malformedReply + ": the server sent it before it had the request"
	case e.phase == connecting:
		return wire.OutcomeConnect, "could not connect: " + cause(e.err)
	case e.phase == reading && !isHangUp(e.err):
		return wire.OutcomeConnect, malformedReply + ": " + cause(e.err)
	}
	text := fmt.Sprintf("the connection broke while %s: %s", e.phase, cause(e.err))
	if e.askedForCertificate && e.phase == waiting { // under TLS 1.3, a reset may overtake the server's refusal
		text += "; a possible cause is that " + clientCertificateAdvice(own)
	}
	return wire.OutcomeConnect, text
}

// isHangUp reports whether the connection was closed or reset.
func isHangUp(err error) bool {
	operation, _ := errors.AsType[*net.OpError](err)
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || operation != nil && (operation.Op == "read" || operation.Op == "write")
}

// cause is a short text for err, without the URL and without the addresses of our own network.
func cause(err error) string {
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		return lookup.Err
	}
	if operation, ok := errors.AsType[*net.OpError](err); ok {
		return cause(operation.Err)
	}
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		return cause(withURL.Err)
	}
	text := strings.TrimPrefix(err.Error(), "net/http: HTTP/1.x transport connection broken: ")
	return strings.ToValidUTF8(fmt.Sprintf("%.200s", text), "?")
}
