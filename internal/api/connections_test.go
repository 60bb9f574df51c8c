package api

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/redial-notifier/redial/internal/quota"
)

func TestUnderTLSABodyIsNotTakenForHeadersThatHaveNoRoom(t *testing.T) {
	full := quota.New(1, time.Hour)
	full.NewClaim(nil).HoldAtLeast(1)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_ = connectionOf(r).beginRequest()
		_, _ = io.Copy(io.Discard, r.Body)
	}))
	server.Listener = newCappedListener(server.Listener, quota.New(8, time.Hour), full)
	server.Config.ConnContext, server.Config.ConnState = withConnection, noteConnectionState
	server.StartTLS()
	defer server.Close()
	transport, _ := server.Client().Transport.(*http.Transport)
	transport.TLSClientConfig.DynamicRecordSizingDisabled = true // as with OpenSSL, the headers share a record with the body
	response, err := server.Client().Post(server.URL, "application/json", strings.NewReader(strings.Repeat(" ", uncountedBytes)))
	if err != nil {
		t.Fatal(err)
	}
	_ = response.Body.Close()
}
