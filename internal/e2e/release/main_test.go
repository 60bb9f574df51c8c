// Package release holds the binary to what earlier releases offered and stored. Each directory of testdata was recorded from the
// release that names it, and is never edited. The files that start with record_ made them.
package release

import (
	"encoding/json"
	"flag"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/redial-notifier/redial/internal/e2e/rig"
)

func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "6") // these tests mostly wait, so cores are not the limit
	rig.Main(m)
}

// recording is the directory of one release.
type recording string

func recordings(t *testing.T) (all []recording) {
	releases, err := os.ReadDir("testdata")
	if err != nil || len(releases) == 0 {
		t.Fatalf("testdata has no release: %v", err)
	}
	for _, release := range releases {
		all = append(all, recording(filepath.Join("testdata", release.Name())))
	}
	return all
}

// eachRelease runs a test for every release that was recorded.
func eachRelease(t *testing.T, test func(*testing.T, recording)) {
	t.Parallel()
	for _, release := range recordings(t) {
		t.Run(filepath.Base(string(release)), func(t *testing.T) {
			t.Parallel()
			test(t, release)
		})
	}
}

func (r recording) read(t *testing.T, name string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(string(r), name))
	rig.Check(t, err)
	return string(content)
}

func decode[Document any](t *testing.T, text string) (document Document) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &document); err != nil {
		t.Fatalf("%v: %s", err, text)
	}
	return document
}

// reply is an answer as it came, and not as today's client would read it: a field that both have lost must be missed.
type reply struct {
	status          int
	mediaType, body string
}

// call makes a request such as "POST /v1/notifications", with headers such as "Name: value".
func call(t *testing.T, r *rig.Redial, route, body string, headers ...string) reply {
	t.Helper()
	method, path, _ := strings.Cut(route, " ")
	request, err := http.NewRequestWithContext(t.Context(), method, r.URL+path, strings.NewReader(body))
	rig.Check(t, err)
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Set(name, value)
	}
	response, err := http.DefaultClient.Do(request)
	rig.Check(t, err)
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	rig.Check(t, err)
	mediaType, _, _ := strings.Cut(response.Header.Get("Content-Type"), ";")
	return reply{status: response.StatusCode, mediaType: mediaType, body: string(text)}
}

// run runs a command that must succeed, and returns all that it printed.
func run(t *testing.T, r *rig.Redial, arguments ...string) string {
	t.Helper()
	output, err := r.Command(arguments...).CombinedOutput()
	if err != nil {
		t.Fatalf("redial %v: %v\n%s", arguments, err, output)
	}
	return string(output)
}

// eachValue visits every value of a decoded JSON document, with a path such as .items[0].id. A parent comes before its children.
func eachValue(path string, value any, visit func(path string, value any)) {
	visit(path, value)
	switch value := value.(type) {
	case map[string]any:
		for name, field := range value {
			eachValue(path+"."+name, field, visit)
		}
	case []any:
		for i, item := range value {
			eachValue(path+"["+strconv.Itoa(i)+"]", item, visit)
		}
	}
}
