package api

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"github.com/redial-notifier/redial/internal/spare"
	"github.com/redial-notifier/redial/notifier"
	"github.com/redial-notifier/redial/notifier/wire"
)

// answer writes a successful reply.
type answer func(http.ResponseWriter)

func respond[Document any](status int, document Document) answer {
	return func(w http.ResponseWriter) { writeJSON(w, status, "application/json", document) }
}

// ok passes on what one of the engine's methods returned.
func ok[Document any](document Document, err error) (answer, error) {
	return respond(http.StatusOK, document), err
}

var answerOptions = jsonv2.JoinOptions(jsonv1.DefaultOptionsV1(), jsontext.EscapeForHTML(false))

func writeJSON[Document any](w http.ResponseWriter, status int, contentType string, document Document) {
	// One buffer lets the document go, and tells the budget how much a slow reader keeps in memory.
	encoded := spare.Buffer()
	defer spare.GiveBack(encoded)
	if err := jsonv2.MarshalWrite(encoded, &document, answerOptions); err != nil {
		writeProblem(w, http.StatusInternalServerError, "the answer could not be written as JSON: "+err.Error())
		return
	}
	encoded.WriteByte('\n')
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Content-Length", strconv.Itoa(encoded.Len()))
	w.WriteHeader(status)
	_, _ = w.Write(encoded.Bytes()) // it fails only if the caller has gone
}

func writeProblem(w http.ResponseWriter, status int, detail string) {
	if status == http.StatusServiceUnavailable {
		w.Header().Set("Retry-After", "1")
	}
	writeJSON(w, status, "application/problem+json", wire.Problem{Title: http.StatusText(status), Status: status, Detail: detail})
}

func writeError(w http.ResponseWriter, err error) { writeProblem(w, statusOf(err), err.Error()) }

func statusOf(err error) int {
	switch invalid, isInvalid := errors.AsType[*wire.InvalidError](err); {
	case isInvalid && invalid.TooLarge:
		return http.StatusRequestEntityTooLarge
	case isInvalid:
		return http.StatusBadRequest
	case errors.As(err, new(forbiddenError)):
		return http.StatusForbidden
	case errors.Is(err, notifier.ErrNotFound), errors.Is(err, notifier.ErrNoRejected), errors.Is(err, notifier.ErrNoKey):
		return http.StatusNotFound
	case errors.Is(err, notifier.ErrConflict):
		return http.StatusConflict
	case errors.Is(err, notifier.ErrNotConfigured):
		return http.StatusNotImplemented
	}
	return http.StatusServiceUnavailable
}

// readBody ignores the Content-Type, as `curl -d` labels JSON as a form.
func readBody(r call) ([]byte, error) {
	return r.exchange.readBody(r.exchange.maxBodyBytes + 1) // the byte past the limit is an error
}

// An unset variable leaves a member empty or null. For these, taking that as absent would widen the request.
var neverNull = []string{"state", "host", "merchant", "reference", "reference_prefix", "profile", "outcome", "attempted", "scheduled", "since", "until", "pin"}

// A target or a secret may be null, as many libraries write the one that is not used so.
var neverEmpty = append([]string{"notify_url", "origin", "secret"}, neverNull...)

func errEmpty(field string) error {
	return &wire.InvalidError{Field: field, Reason: "is empty; give it a value, or leave it out"}
}

// checkNoneEmpty reads names as the decoder does, whatever their case or escapes. It leaves broken JSON to the decoder.
func checkNoneEmpty(body []byte) error {
	tokens := jsontext.NewDecoder(bytes.NewReader(body), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	for {
		token, err := tokens.ReadToken()
		if err != nil {
			return nil
		}
		var refused []string
		switch {
		case tokens.StackDepth() > 2: // the filter is the deepest that counts
			continue
		case token.Kind() == 'n':
			refused = neverNull
		case token.Kind() == '"' && token.String() == "":
			refused = neverEmpty
		default:
			continue
		}
		name := tokens.StackPointer().LastToken()
		if i := slices.IndexFunc(refused, func(field string) bool { return strings.EqualFold(field, name) }); i >= 0 {
			return errEmpty(refused[i])
		}
	}
}

// readDocument refuses an unknown or empty field, since such a filter would match everything. No body is an empty document.
func readDocument[Document any](r call) (document Document, _ error) {
	body, err := readBody(r)
	body = bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\ufeff")))
	if err != nil || len(body) == 0 {
		return document, err
	}
	if err := checkNoneEmpty(body); err != nil {
		return document, err
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	err = decoder.Decode(&document)
	if err == nil && decoder.InputOffset() < int64(len(body)) {
		err = errors.New("more follows the object")
	}
	if mismatch, is := errors.AsType[*json.UnmarshalTypeError](err); is && mismatch.Field != "" {
		field := strings.NewReplacer("Query.", "", "Retarget.", "").Replace(mismatch.Field)
		return document, &wire.InvalidError{Field: field, Reason: "cannot be a JSON " + mismatch.Value}
	} else if err != nil {
		return document, &wire.InvalidError{Field: "request", Reason: fmt.Sprintf("%.200s", strings.TrimPrefix(err.Error(), "json: "))}
	}
	return document, nil
}

// withoutQuery refuses parameters. A caller may think that one such as dry_run holds the change back.
func withoutQuery(serve endpoint) endpoint {
	return func(r call, caller notifier.Caller) (answer, error) {
		if r.URL.RawQuery != "" {
			return nil, &wire.InvalidError{Field: "query", Reason: "this route takes no parameter"}
		}
		return serve(r, caller)
	}
}

// withoutInput also refuses a body that has any field, for the same reason.
func withoutInput(serve endpoint) endpoint {
	return withoutQuery(func(r call, caller notifier.Caller) (answer, error) {
		if _, err := readDocument[struct{}](r); err != nil {
			return nil, err
		}
		return serve(r, caller)
	})
}
