package e2e

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/redial-notifier/redial/internal/e2e/rig"
	"github.com/redial-notifier/redial/notifier/wire"
)

func TestANotificationBeginsOnItsStartRungWithoutThatRungsWait(t *testing.T) {
	r := start(t, ladder("1h", "1h", "1h", "100ms"))
	merchant := rig.NewMerchant(t, refuse)
	line := func(id, members string) string {
		return fmt.Sprintf(`{"id":%q,"notify_url":%q,%s}`+"\n", id, merchant.URL, members)
	}
	r.Write("owed.jsonl", line("first", `"start_rung":0`)+line("third", `"start_rung":2`)+line("beyond", `"start_rung":99`)+
		line("later", `"start_rung":2,"delay":"1h"`))
	run(t, r, "send", "--file", "owed.jsonl")
	run(t, r, "send", "--file", "owed.jsonl") // which must restart none

	awaitRung(r, "first", 1)
	for id, attempts := range map[string]int{"third": 2, "beyond": 1} {
		if record := r.Reaches(id, wire.Exhausted); record.Attempts != attempts || record.Rung != 3 {
			t.Errorf("%+v", record)
		}
	}
	if later := awaitRung(r, "later", 2); later.Attempts != 0 || time.Until(later.NextAttemptAt) < 50*time.Minute {
		t.Errorf("%+v", later)
	}
	call(t, r, "POST /v1/notifications", line("bad", `"start_rung":"two"`)).expect(t, http.StatusBadRequest, "start_rung: must be a whole number")
}
