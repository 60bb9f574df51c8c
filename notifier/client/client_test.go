package client

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redial-notifier/redial/notifier/wire"
)

// answering gives each status in turn, and passes on the id of each request.
func answering(t *testing.T, statuses ...int) (*Client, chan string) {
	ids := make(chan string, 16)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var notification wire.Notification
		_ = json.NewDecoder(r.Body).Decode(&notification)
		status := statuses[min(len(ids), len(statuses)-1)]
		ids <- notification.ID
		if status == 0 {
			panic(http.ErrAbortHandler)
		}
		w.Header().Set("Retry-After", "0")
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(wire.Problem{Detail: "the detail"})
	}))
	t.Cleanup(server.Close)
	c, err := New(server.URL, Options{})
	if err != nil {
		t.Fatal(err)
	}
	return c, ids
}

var callback = wire.Notification{NotifyURL: "https://shop.example/notify"}

func TestSendRepeatsUnderOneID(t *testing.T) {
	c, ids := answering(t, http.StatusServiceUnavailable, 0, http.StatusAccepted)
	record, err := c.Send(t.Context(), callback)
	if err != nil || record.ID == "" || len(ids) != 3 || <-ids != record.ID || <-ids != record.ID || <-ids != record.ID {
		t.Errorf("id %q, error %v", record.ID, err)
	}
}

func TestAnErrorHasItsKindAndSendStillHasTheID(t *testing.T) {
	for status, kind := range map[int]error{400: ErrInvalid, 413: ErrInvalid, 401: ErrDenied, 403: ErrDenied, 404: ErrNotFound, 409: ErrConflict, 503: ErrUnavailable} {
		c, ids := answering(t, status)
		record, err := c.Send(t.Context(), callback)
		refusal, _ := errors.AsType[*Error](err)
		if !errors.Is(err, kind) || *refusal != (Error{Status: status, Detail: "the detail"}) || (len(ids) > 1) != (status == 503) || record.ID != <-ids {
			t.Errorf("%d gave %#v after %d more tries", status, err, len(ids))
		}
	}
}

func TestARetryIsNeverRepeated(t *testing.T) {
	c, ids := answering(t, http.StatusServiceUnavailable)
	if _, err := c.Retry(t.Context(), "a", wire.Retarget{}); !errors.Is(err, ErrUnavailable) || len(ids) != 1 {
		t.Errorf("%d requests, error %v", len(ids), err)
	}
}

func TestEndingSessionsIsNotRepeatedAsARepeatWouldCountNone(t *testing.T) {
	c, ids := answering(t, 0, http.StatusOK)
	if _, err := c.EndPortalSessions(t.Context(), "shop"); !errors.Is(err, ErrUnavailable) || len(ids) != 1 {
		t.Errorf("%d requests, error %v", len(ids), err)
	}
}

func TestABodyThatJSONWouldAlterIsRefusedUnsent(t *testing.T) {
	c, ids := answering(t, http.StatusAccepted)
	if _, err := c.Send(t.Context(), wire.Notification{NotifyURL: callback.NotifyURL, Body: "\xb3\xc9"}); !errors.Is(err, ErrInvalid) || len(ids) > 0 {
		t.Errorf("%d requests, error %v", len(ids), err)
	}
}

func TestAProxysLongRetryAfterIsNotWaitedOut(t *testing.T) {
	var refused atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if !refused.Swap(true) {
			w.Header().Set("Retry-After", "3600")
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		_, _ = w.Write([]byte("{}"))
	}))
	defer server.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	c, err := New(server.URL, Options{})
	if err == nil {
		_, err = c.Send(ctx, callback)
	}
	if err != nil {
		t.Error(err)
	}
}

func TestAFailedCallLeavesTheConnectionsOfASharedHTTPClientOpen(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer other.Close()
	reusesConnection := func() (reused bool) {
		ctx := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{GotConn: func(got httptrace.GotConnInfo) { reused = got.Reused }})
		request, _ := http.NewRequestWithContext(ctx, http.MethodGet, other.URL, nil)
		if response, err := other.Client().Do(request); err != nil || response.Body.Close() != nil {
			t.Fatal(err)
		}
		return reused
	}
	reusesConnection()
	failing, _ := answering(t, http.StatusServiceUnavailable)
	c, err := New(failing.server, Options{HTTPClient: other.Client()})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := c.Send(t.Context(), callback); !errors.Is(err, ErrUnavailable) || !reusesConnection() {
		t.Errorf("the connection to another host was closed, or the call did not fail: %v", err)
	}
}
