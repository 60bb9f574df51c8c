package e2e

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/redial-notifier/redial/internal/e2e/rig"
	"github.com/redial-notifier/redial/notifier/wire"
)

func TestARepeatByAnotherProducerShowsNothingThatItDidNotSubmit(t *testing.T) {
	r := withTokens(t, ladder("0s", "1ms"))
	first, moved := rig.NewMerchant(t, refuse), rig.NewMerchant(t, rig.Status(http.StatusTeapot, ""))
	owner, rival := "Authorization: Bearer "+secretOf("producer"), "Authorization: Bearer "+secretOf("rival")
	document := fmt.Sprintf(`{"id":"order-1","notify_url":%q,"body":"paid"}`, first.URL)
	call(t, r, submit, document, owner).expect(t, http.StatusAccepted)
	r.Reaches("order-1", wire.Exhausted)
	_, err := r.API.Retry(t.Context(), "order-1", wire.Retarget{NotifyURL: moved.URL})
	rig.Check(t, err)
	moved.Await(2)
	record := r.Reaches("order-1", wire.Exhausted)
	private := []string{`"producer"`, moved.Host, "HTTP 418", string(wire.Exhausted),
		record.CreatedAt.Format(time.RFC3339Nano), record.FinishedAt.Format(time.RFC3339Nano)}

	single := call(t, r, submit, document, rival).expect(t, http.StatusOK, "order-1").body
	lacks(t, single, private...)
	if shown := decode[wire.Record](t, single); shown.Attempts != 0 || shown.Rung != 0 || shown.Outcome != "" || len(shown.History) > 0 {
		t.Errorf("the rival is shown %s", single)
	}
	lacks(t, call(t, r, submit+"/batch", `{"notifications":[`+document+`]}`, rival).expect(t, http.StatusOK, `"status":200`).body, private...)
	lacks(t, call(t, r, submit, `{"id":"order-1","notify_url":"`+first.URL+`"}`, rival).expect(t, http.StatusConflict).body, private...)

	call(t, r, "GET /v1/notifications/order-1", "", rival).expect(t, http.StatusNotFound)
	call(t, r, "GET /v1/notifications/order-1", "", owner).expect(t, http.StatusOK, private...)
	call(t, r, submit, document, owner).expect(t, http.StatusOK, `"producer"`, string(wire.Exhausted))
}
