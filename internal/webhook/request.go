package webhook

import (
	"context"
	"encoding/base64"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/hashicorp/go-retryablehttp"

	"github.com/redial-notifier/redial/notifier/wire"
)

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

// setHeader is http.Header.Set, but the name goes out as it is spelled here. Many merchants look a header up by its exact name.
func setHeader(header http.Header, name, value string) {
	maps.DeleteFunc(header, func(other string, _ []string) bool { return strings.EqualFold(other, name) })
	header[name] = []string{value}
}

// header has first what the producer may replace, then the producer's own, and last what is Redial's to say.
func (r Request) header() (http.Header, error) {
	header := http.Header{"Accept": {"*/*"}} // some firewalls take a request without it for a bot's
	if r.Target.User != nil {
		setHeader(header, "Authorization", BasicAuth(r.Target.User))
	}
	for name, value := range r.Headers {
		setHeader(header, name, value)
	}
	if r.Method != http.MethodGet {
		setHeader(header, "Content-Type", r.ContentType)
	}
	setHeader(header, "Accept-Encoding", "gzip")
	setHeader(header, "User-Agent", r.UserAgent)
	setHeader(header, "webhook-id", r.ID)
	setHeader(header, "redial-attempt", strconv.Itoa(r.Attempt))
	if len(r.Body) == 0 {
		setHeader(header, "content-length", "0") // net/http would drop it in the usual spelling; see prepare
	}
	if r.Sign == nil {
		return header, nil
	}
	return header, r.Sign(header, r.ID, r.Body, time.Now())
}

// BasicAuth is the Authorization header that a URL's credentials become.
func BasicAuth(user *url.Userinfo) string {
	password, _ := user.Password()
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password))
}

// prepare makes the request that net/http sends. If it is forwarded, it goes to a proxy that reads it.
func (r Request) prepare(ctx context.Context, header http.Header, forwarded bool) (*retryablehttp.Request, error) {
	request, err := retryablehttp.NewRequestWithContext(ctx, r.Method, "", r.Body)
	if err != nil {
		return nil, err
	}
	request.URL, request.Header = exactURL(r.Target, forwarded), header
	request.GetBody = nil // or net/http would itself replay a request that has an Idempotency-Key
	if len(r.Body) == 0 {
		// net/http replays a request with no body on one pooled connection after another, so the empty reader stays.
		// Without this it would then be chunked.
		request.TransferEncoding = []string{"identity"}
	}
	return request, nil
}

// exactURL has net/http write the path and query as they are, which it does only for an opaque URL.
func exactURL(target wire.Target, forwarded bool) *url.URL {
	exact := &url.URL{Scheme: target.Scheme, Host: target.Host, Opaque: target.RequestURI}
	if strings.HasPrefix(target.RequestURI, "//") { // an opaque // would be taken for a host
		exact.Opaque = ""
		exact.RawPath, exact.RawQuery, exact.ForceQuery = strings.Cut(target.RequestURI, "?")
		exact.Path, _ = url.PathUnescape(exact.RawPath)
	}
	// A proxy needs the absolute form. Every server must take it too, so it carries what would else be rewritten.
	if forwarded || exact.RequestURI() != target.RequestURI {
		return &url.URL{Scheme: target.Scheme, Host: target.Host, Opaque: "//" + target.Host + target.RequestURI}
	}
	return exact
}
