// Package wire holds Redial's public documents and the one validation that every intake shares.
package wire

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"maps"
	"mime"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/google/uuid"
	"golang.org/x/net/http/httpguts"
)

// The limits that no configuration changes.
const (
	maxURLBytes    = 8 << 10
	maxHeaders     = 64
	maxHeaderBytes = 16 << 10 // names and values together
	maxTextLength  = 128      // characters of a merchant or a reference
	MaxBatch       = 1000     // notifications in a batch, and records on a page
	MaxDelay       = 365 * 24 * time.Hour
)

// DefaultProfile is the profile of a notification that names none.
const DefaultProfile = "default"

// Notification is one callback, as a producer submits it.
type Notification struct {
	ID        string `json:"id,omitempty"`
	NotifyURL string `json:"notify_url"`
	// Body is sent byte for byte. It must be UTF-8; other bytes go in BodyBase64.
	Body string `json:"body,omitempty"`
	// BodyIsJSON says that Body was written as a JSON object or array, and not as a string. ParseSubmission sets it, and it is not stored.
	// Such a body is refused under a profile whose content type is a form's or XML's, unless ContentType is set.
	BodyIsJSON bool `json:"-"`
	// BodyBase64 holds raw bytes, which are base64 only in JSON.
	BodyBase64  []byte            `json:"body_base64,omitempty"`
	ContentType string            `json:"content_type,omitempty"`
	Method      string            `json:"method,omitempty"`
	Headers     map[string]string `json:"headers,omitempty"`
	Profile     string            `json:"profile,omitempty"`
	Merchant    string            `json:"merchant,omitempty"`
	Reference   string            `json:"reference,omitempty"`
	Delay       Duration          `json:"delay,omitzero"`
	DeliverAt   time.Time         `json:"deliver_at,omitzero"`
	// After is another notification's id. This one is not sent while that one is pending.
	After string `json:"after,omitempty"`
	// StartRung is the rung to begin on, from 0, with no wait but that of Delay or DeliverAt. Past the ladder's end it means the last.
	StartRung *int `json:"start_rung,omitzero"`
}

// InvalidError says which field of a document was refused, and why.
type InvalidError struct {
	Field    string
	Reason   string
	TooLarge bool // a size limit was passed
}

func (e *InvalidError) Error() string { return e.Field + ": " + e.Reason }

func invalid(field, reason string) error { return &InvalidError{Field: field, Reason: reason} }

// TooLarge is the error for a field of size units where limit are allowed.
func TooLarge(field string, size, limit int, units string) error {
	return &InvalidError{Field: field, TooLarge: true,
		Reason: fmt.Sprintf("%d %s is over the limit of %d", size, units, limit)}
}

// NewID makes an id that sorts by time.
func NewID() string { return uuid.Must(uuid.NewV7()).String() }

var idPattern = regexp.MustCompile(`^[A-Za-z0-9_:-]{1,128}$`)

// IsID reports whether a text can be a notification's id.
func IsID(text string) bool { return idPattern.MatchString(text) }

// IDForKey returns the id of a notification that has none, and came with this message_id or Idempotency-Key.
// That is the key itself if it can be an id, and otherwise its SHA-256 in hex.
func IDForKey(key string) string {
	if idPattern.MatchString(key) {
		return key
	}
	return fmt.Sprintf("%x", sha256.Sum256([]byte(key)))
}

// Bytes returns the body that the merchant receives.
func (n *Notification) Bytes() []byte {
	if len(n.BodyBase64) > 0 {
		return n.BodyBase64
	}
	return []byte(n.Body)
}

// SetBytes puts body in whichever of Body and BodyBase64 can carry it.
func (n *Notification) SetBytes(body []byte) {
	n.Body, n.BodyBase64 = "", body
	if utf8.Valid(body) {
		n.Body, n.BodyBase64 = string(body), nil
	}
}

// Normalized returns a copy with its URL trimmed and its method and profile spelled out.
func (n Notification) Normalized() Notification {
	n.NotifyURL = strings.TrimSpace(n.NotifyURL)
	n.Method = strings.ToUpper(n.Method)
	if n.Method == "" {
		n.Method = http.MethodPost
	}
	if n.Profile == "" {
		n.Profile = DefaultProfile
	}
	return n
}

// Validate applies every rule that needs no configuration. Its error is an *InvalidError.
func (n Notification) Validate() error {
	_, err := n.ValidTarget()
	return err
}

// ValidTarget is Validate for a caller that also needs the notify_url taken apart.
func (n Notification) ValidTarget() (Target, error) {
	n = n.Normalized()
	target, err := ParseTarget(n.NotifyURL)
	if err != nil {
		return Target{}, err
	}
	return target, n.validateAllButURL()
}

func (n *Notification) validateAllButURL() error {
	switch {
	case n.ID != "" && !idPattern.MatchString(n.ID):
		return invalid("id", "must be 1 to 128 of A-Z a-z 0-9 _ - :")
	case n.After != "" && !idPattern.MatchString(n.After):
		return invalid("after", "must be a notification's id, which is 1 to 128 of A-Z a-z 0-9 _ - :")
	case n.After != "" && n.After == n.ID:
		return invalid("after", "is the notification's own id, so it would wait for ever")
	case n.StartRung != nil && *n.StartRung < 0:
		return invalid("start_rung", wantedRung)
	case n.Body != "" && len(n.BodyBase64) > 0:
		return invalid("body_base64", "cannot be given together with body")
	case !utf8.ValidString(n.Body):
		return invalid("body", "is not UTF-8; send such bytes as body_base64")
	case n.Method != http.MethodPost && n.Method != http.MethodPut && n.Method != http.MethodGet:
		return invalid("method", "must be POST, PUT or GET")
	case n.Method == http.MethodGet && len(n.Body)+len(n.BodyBase64) > 0:
		return invalid("body", "cannot be sent with the method GET")
	case n.Delay != 0 && !n.DeliverAt.IsZero():
		return invalid("deliver_at", "cannot be given together with delay")
	case n.Delay < 0 || time.Duration(n.Delay) > MaxDelay:
		return invalid("delay", "must be from 0s to 365d")
	case time.Until(n.DeliverAt) > MaxDelay:
		return invalid("deliver_at", "is more than 365 days away")
	}
	for _, text := range [][2]string{{"merchant", n.Merchant}, {"reference", n.Reference}, {"profile", n.Profile}} {
		if !utf8.ValidString(text[1]) || utf8.RuneCountInString(text[1]) > maxTextLength {
			return invalid(text[0], "must be UTF-8 text of at most 128 characters")
		}
	}
	if err := ValidateContentType(n.ContentType); err != nil {
		return err
	}
	return validateHeaders(n.Headers)
}

// ValidateContentType accepts a media type, or nothing.
func ValidateContentType(contentType string) error {
	if contentType == "" {
		return nil
	}
	media, _, _ := mime.ParseMediaType(contentType) // odd parameters are the merchant's affair
	if !strings.Contains(media, "/") || len(contentType) > 256 ||
		!utf8.ValidString(contentType) || strings.ContainsFunc(contentType, unicode.IsControl) {
		return invalid("content_type", "must be a media type such as application/json, in at most 256 bytes")
	}
	return nil
}

// reservedHeader matches the framing and hop-by-hop headers, and those that Redial sets.
var reservedHeader = regexp.MustCompile(`(?i)^(host|content-length|transfer-encoding|connection|keep-alive|te|trailer|` +
	`upgrade|expect|proxy-(connection|authorization|authenticate)|content-type|user-agent|accept-encoding|` +
	`webhook-(id|timestamp|signature)|redial-.*)$`)

func validateHeaders(headers map[string]string) error {
	if len(headers) > maxHeaders {
		return TooLarge("headers", len(headers), maxHeaders, "headers")
	}
	size, seen := 0, map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(headers)) { // so that a refusal reads the same each time
		value := headers[name]
		size += len(name) + len(value)
		lower, reason := strings.ToLower(name), ""
		switch {
		case !httpguts.ValidHeaderFieldName(name):
			reason = "is not a valid header name"
		case !httpguts.ValidHeaderFieldValue(value) || !utf8.ValidString(value):
			reason = "has CR, LF or another byte that a header cannot carry"
		case lower == "content-type":
			reason = "is set by the field content_type"
		case reservedHeader.MatchString(name):
			reason = "is set by Redial or by HTTP itself"
		case seen[lower]:
			reason = "is repeated"
		case value == Mask:
			reason = "is a mask, not the real value"
		}
		if reason != "" {
			return invalid("headers", fmt.Sprintf("%.64q %s", name, reason))
		}
		seen[lower] = true
	}
	if size > maxHeaderBytes {
		return TooLarge("headers", size, maxHeaderBytes, "bytes")
	}
	return nil
}

// Digest is equal for two submissions exactly when they have the same content.
// It is stored, so what goes into it can never change.
func (n Notification) Digest() string {
	n = n.Normalized()
	parts := []string{n.NotifyURL, n.Body + string(n.BodyBase64), n.ContentType, n.Method, n.Profile, n.Merchant, n.Reference}
	headers := map[string]string{}
	for name, value := range n.Headers {
		headers[strings.ToLower(name)] = value
	}
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		parts = append(parts, name, headers[name])
	}
	if n.After != "" { // the headers come in pairs, so one more part cannot be taken for one of them
		parts = append(parts, n.After)
	}
	hash := sha256.New()
	for _, part := range parts {
		_, _ = fmt.Fprintf(hash, "%d:%s", len(part), part)
	}
	return base64.RawURLEncoding.EncodeToString(hash.Sum(nil)[:15])
}
