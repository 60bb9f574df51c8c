package api

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"reflect"
	"strings"
	"sync"
	"testing"

	"github.com/redial-notifier/redial/notifier"
	"github.com/redial-notifier/redial/notifier/wire"
)

// serve runs a port until the test ends, and returns a function that posts a body to it.
func serve(t *testing.T, port *Port) (post func(body string) (status int, answer string)) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	var serving sync.WaitGroup
	serving.Go(func() { _ = port.Serve(t.Context(), listener, nil, nil) })
	t.Cleanup(serving.Wait)
	return func(body string) (int, string) {
		response, err := http.Post("http://"+listener.Addr().String(), "application/json", strings.NewReader(body))
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = response.Body.Close() }()
		answer, _ := io.ReadAll(response.Body)
		return response.StatusCode, string(answer)
	}
}

func TestNoFieldOfAFilterMayBeNullOrEmpty(t *testing.T) {
	for field := range reflect.TypeFor[wire.Filter]().Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		for _, value := range []string{`null`, `""`} {
			if body := fmt.Sprintf(`{"filter":{%q:%s}}`, name, value); checkNoneEmpty([]byte(body)) == nil {
				t.Errorf("%s is accepted, and would match more than was meant", body)
			}
		}
	}
}

func TestADocumentIsReadStrictly(t *testing.T) {
	port := newPort(func(w http.ResponseWriter, r *http.Request) {
		exchange := w.(*exchange)
		if bulk, err := readDocument[wire.Bulk](call{Request: r, exchange: exchange}); err != nil {
			exchange.fail(err)
		} else {
			fmt.Fprint(w, "dry run: ", bulk.DryRun)
		}
	}, 8, usualAnswer, configuredLimits)
	port.SetMaxRequestBytes(100)
	post := serve(t, port)
	for body, want := range map[string]string{
		"":                             "dry run: false",
		"\ufeff {\"dry_run\":true}\n":  "dry run: true",
		`{"origin":null}`:              "dry run: false",
		`{"origin":""}`:                "origin: is empty",
		`{"dryrun":true}`:              "unknown field",
		`{"dry_run":"true"}`:           "dry_run: cannot be a JSON string",
		`{"filter":{"merchant":42}}`:   "filter.merchant: cannot be a JSON number",
		`{} {"dry_run":true}`:          "more follows the object",
		strings.Repeat(" ", 99) + "{}": "is over the limit of 100 bytes (limits.request_bytes)",
	} {
		if _, got := post(body); !strings.Contains(got, want) {
			t.Errorf("%q gave %s, want %q", body, got, want)
		}
	}
}

func TestAnErrorsKindDecidesItsStatus(t *testing.T) {
	for err, want := range map[error]int{
		&wire.InvalidError{}: 400, &wire.InvalidError{TooLarge: true}: 413, forbiddenError{}: 403,
		notifier.ErrNotFound: 404, notifier.ErrNoRejected: 404, notifier.ErrNoKey: 404, notifier.ErrConflict: 409, notifier.ErrChanged: 409,
		notifier.ErrNotConfigured: 501, context.DeadlineExceeded: 503, errors.New("of no known kind"): 503,
	} {
		if got := statusOf(fmt.Errorf("wrapped: %w", err)); got != want {
			t.Errorf("%#v gave %d, want %d", err, got, want)
		}
	}
}

func TestAPortForPagesNamesNoConfigKeyAsNoneGovernsIt(t *testing.T) {
	port := NewPagesPort(http.NotFoundHandler(), 10, 8)
	post := serve(t, port)
	if status, answer := post("more than ten bytes"); status != http.StatusRequestEntityTooLarge || strings.Contains(answer, "limits.") {
		t.Errorf("a long form gave %d: %s", status, answer)
	}
	port.bytes.NewClaim(nil).HoldAtLeast(port.bytes.Size())
	if status, answer := post(""); status != http.StatusServiceUnavailable || strings.Contains(answer, "limits.") {
		t.Errorf("a full port gave %d: %s", status, answer)
	}
}
