package console

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/redial-notifier/redial/internal/access"
)

func TestRemovingAPageOfRejectedMessagesTwiceRemovesOnlyThatPage(t *testing.T) {
	d := newDesk(t)
	long := `{"headers":{"Authorization":"hunter2"},"body":"` + strings.Repeat("x", 5<<10) + "the end"
	d.reject(append(slices.Repeat([]string{"not JSON"}, pageSize), long)...)
	first := d.get("/rejected").expect(200, "50 of 51 messages")
	last := d.get(first.link("Newer")).expect(200, "1 of 51 messages")
	d.get(last.link("Read it whole")).expect(200, "the end", `"Authorization":"***"`)

	d.post("/rejected/clear", first.hidden()).expect(200, "50 removed.", "1 message, oldest first")
	d.post("/rejected/clear", first.hidden()).expect(200, "50 already gone.", "1 message, oldest first")
	d.post("/rejected/resend", last.hidden()).expect(200, "1 refused again, and kept.", "is not valid JSON")
	d.post("/rejected/clear", url.Values{}).expect(200, "No message was chosen")

	d.lock()
	for role, want := range map[access.Role]string{access.Operator: long, access.Viewer: strings.Replace(long, "hunter2", "***", 1)} {
		if got := d.request(http.MethodGet, last.link("Download"), d.session(role), nil).Body.String(); got != want {
			t.Errorf("a %s downloads %.80q", role, got)
		}
	}
}
