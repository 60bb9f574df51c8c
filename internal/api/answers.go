package api

import (
	"bytes"
	"io"
	"net/http"
	"strconv"

	"github.com/redial-notifier/redial/notifier"
)

// An answer's size is known only once it is in memory. So a request whose answer may be large first waits for room
// for an estimate. That bounds how many are made at once, and any 503 comes before the request has changed anything.
const (
	usualAnswer = 1 << 20 // a record with its body, or a list of up to usualItems
	longAnswer  = 8 << 20 // a page of an export, or a longer list
	usualItems  = 100
)

// reserveAnswer waits for room for an estimate. Reads hold theirs for seconds while a store stalls,
// so they leave the last quarter of the budget to submissions.
func (e *exchange) reserveAnswer(estimate int) error { return e.grow(estimate, 0, true) }

// withRoom runs an endpoint once there is room for its answer, which is a long one if the address asks for many items.
func withRoom(estimate int, serve endpoint) endpoint {
	return func(r call, caller notifier.Caller) (answer, error) {
		expected := estimate
		if limit, _ := strconv.Atoi(r.URL.Query().Get("limit")); limit > usualItems {
			expected = longAnswer
		}
		if err := r.exchange.reserveAnswer(expected); err != nil {
			return nil, err
		}
		return serve(r, caller)
	}
}

// handlerWithRoom does the same for a handler that knows nothing of the budget, and that reads at most maxBody bytes.
// It reads the body for the handler, so that the body is counted and a slow sender can be cut off.
func handlerWithRoom(handler http.Handler, maxBody int) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		exchange := w.(*exchange)
		body, err := exchange.readBody(maxBody + 1) // one more, so that the handler sees that it is too long
		if err == nil {
			err = exchange.reserveAnswer(usualAnswer)
		}
		if err != nil {
			exchange.fail(err)
			return
		}
		withBody := *r // net/http still has to skip what is left of the real one
		withBody.Body = io.NopCloser(bytes.NewReader(body))
		handler.ServeHTTP(w, &withBody)
	}
}
