package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
)

// runAgainst runs a command line, with nobody at the keyboard, against a server that gives each answer in turn and then {}.
// It returns the requests that the server had, each as its address and its body.
func runAgainst(t *testing.T, answers []string, arguments ...string) (requests []string, _ error) {
	var mu sync.Mutex
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		answer := "{}"
		if len(requests) < len(answers) {
			answer = answers[len(requests)]
		}
		body, _ := io.ReadAll(r.Body)
		requests = append(requests, strings.TrimSpace(r.RequestURI+" "+string(body)))
		_, _ = io.WriteString(w, answer)
	}))
	nobody, err := os.Open(os.DevNull)
	if err != nil {
		t.Fatal(err)
	}
	keyboard := os.Stdin
	os.Stdin = nobody
	defer func() { os.Stdin, _ = keyboard, nobody.Close() }()

	command := rootCommand()
	command.SetArgs(append(arguments, "--server", server.URL))
	err = command.ExecuteContext(t.Context())
	server.Close()
	return requests, err
}

func TestWhatCouldBeAMistakeNeverReachesTheServer(t *testing.T) {
	for _, mistake := range []struct {
		arguments []string
		want      string
	}{
		{[]string{"erase", "--merchant", "42", "--state", "", "--yes"}, "--state: is empty"},
		{[]string{"erase", "--merchant", "42", "--state", `""`, "--yes"}, "--state: is empty"},
		{[]string{"export", "--state", ""}, "--state: is empty"},
		{[]string{"keys", "delete", "42", "key_1"}, "give --yes"},
		{[]string{"dlq", "rejected", "remove", "a"}, "give --yes"},
		{[]string{"report", "--json", "--format", "csv"}, "--json: cannot go with --format csv"},
		{[]string{"audit", "--json", "--format", "table"}, "--json: cannot go with --format table"},
	} {
		requests, err := runAgainst(t, []string{`{"run":{"counted":true}}`}, mistake.arguments...)
		if err == nil || !strings.Contains(err.Error(), mistake.want) || len(requests) > 0 {
			t.Errorf("%q gave the error %v after the requests %q, want %q", mistake.arguments, err, requests, mistake.want)
		}
	}
}

func TestAResealingAsksToBeginAgainOnlyUntilItHasBegun(t *testing.T) {
	requests, err := runAgainst(t, []string{`{"stage":"records","waiting_for":"every instance"}`, `{"stage":"records","looked":5}`,
		`{"stage":"finished"}`}, "reseal")
	want := []string{`/v1/reseal {"again":true}`, `/v1/reseal {"again":true}`, `/v1/reseal {}`, "/v1/status"}
	if err != nil || !slices.Equal(requests, want) {
		t.Errorf("the requests were %q, and the error %v", requests, err)
	}
}

func TestAListTakesADateAndFollowsShortPagesUpToItsLimit(t *testing.T) {
	requests, err := runAgainst(t, []string{`{"items":[{},{}],"next_cursor":"a"}`, `{"next_cursor":"b"}`, `{"items":[{}]}`},
		"list", "--since", "2026-11-01", "--limit", "3")
	const since = "&since=2026-11-01T00%3A00%3A00Z"
	want := []string{"/v1/notifications?limit=3" + since, "/v1/notifications?cursor=a&limit=1" + since, "/v1/notifications?cursor=b&limit=1" + since}
	if err != nil || !slices.Equal(requests, want) {
		t.Errorf("the requests were %q, and the error %v", requests, err)
	}
}
