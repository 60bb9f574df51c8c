package release

import (
	"net/http"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/redial-notifier/redial/internal/e2e/rig"
	"github.com/redial-notifier/redial/notifier/wire"
)

const optionalConfig = `
encryption.key_file = "store.key"
retention.hot = "0s"
profiles.default.ladder = ["0s"]
profiles.kept = { signing = "standard", merchant_keys = true }
hosts."old.example".move_to = "https://new.example"
hosts."gone.example".retired = true
`

// visitTheOptionalParts goes on with another instance, which has a database, sealing, results and a portal.
func (tr tour) visitTheOptionalParts() {
	producer := rig.NewMerchant(tr, rig.Status(http.StatusOK, ""))
	tr.redial = rig.New(tr, optionalConfig).Use(rig.NewSQLite(tr)).ServePortal()
	tr.redial.Env["REDIAL_RESULTS_URL"] = producer.URL
	tr.redial.Write("store.key", encryptionKey)
	tr.redial.Start().AwaitFormat(2)
	tr.redial.AwaitDatabase()

	accepted := tr.visit("with a start rung", "POST /v1/notifications",
		`{"id":"paid","notify_url":"URL","body":"paid","merchant":"m-1","reference":"order-1","start_rung":1}`)
	tr.varying["{revision}"] = decode[struct{ Revision string }](tr.T, accepted).Revision
	tr.noteFields("a result has", producer.Await(1)[0].Body)
	tr.visit("with a predecessor", "POST /v1/notifications", `{"id":"refunded","notify_url":"URL","merchant":"m-1","after":"paid"}`)
	tr.redial.Reaches("refunded", wire.Exhausted)
	tr.redial.AwaitArchived()

	tr.readTheArchive()
	tr.changeOnce()
	tr.decideOnRejected()
	tr.keepKeys()
	tr.visit("", "POST /v1/archive/adopt", "")
	tr.visit("", "POST /v1/reseal", `{"again":true}`)
	tr.visit("", "GET /v1/audit?by=&action=add_key&target=m-1&since=2020-01-01T00:00:00Z&until=LATER&limit=1", "")
	tr.visit("with the rules", "GET /v1/hosts?search=example&limit=1", "")
	for _, page := range []string{"/report", "/audit", "/merchants"} {
		tr.visit("", "GET "+page, "")
	}
}

func (tr tour) readTheArchive() {
	tr.visit("with the later fields", "GET /v1/notifications/refunded", "")
	tr.visit("by a prefix", "GET /v1/notifications?state=exhausted,delivered&reference_prefix=order&scheduled=exclude&order=oldest&total=true", "")
	tr.visit("with the schedule", "GET /v1/export?state=exhausted&keep_schedule=true", "")
	for _, grouping := range []string{"day", "merchant", "host"} {
		tr.visit("by "+grouping, "GET /v1/report?by="+grouping+"&since=2020-01-01&until=LATER", "")
	}
}

func (tr tour) changeOnce() {
	tr.visit("with a stale revision", "POST /v1/notifications/paid/cancel?if_revision={revision}", "")
	tr.visit("counting a pin", "POST /v1/cancel", `{"pin":"run-1","dry_run":true,"filter":{"state":"exhausted","reference":"order-1"}}`)
	tr.visit("with a pin", "POST /v1/cancel", `{"pin":"run-1"}`)
	tr.visit("", "POST /v1/notifications/paid/erase", "")
	tr.visit("", "POST /v1/erase", `{"filter":{"merchant":"m-1"},"limit":10}`)
}

func (tr tour) decideOnRejected() {
	broker := rig.Connect(tr, rig.Shared.RabbitMQ.URL(), tr.redial.Namespace())
	broker.Publish("", amqp.Publishing{MessageId: "text", Body: []byte("{")})
	rig.Eventually(tr, "it waits in the rejected queue", func() bool { return broker.Depth("rejected") == 1 })
	tr.varying["{key}"] = decode[struct{ Items []struct{ Key string } }](tr.T, tr.visit("with keys", "GET /v1/rejected", "")).Items[0].Key
	tr.visit("", "GET /v1/rejected/messages/{key}", "")
	tr.visit("", "GET /v1/rejected/messages/{key}/body", "")
	tr.visit("", "POST /v1/rejected/resend", `{"keys":["{key}"]}`)
	tr.visit("", "POST /v1/rejected/remove", `{"keys":["{key}"]}`)
}

func (tr tour) keepKeys() {
	const keys = " /v1/merchants/m-1/keys"
	tr.varying["{id}"] = decode[struct{ ID string }](tr.T, tr.visit("with no body", "POST"+keys, "")).ID
	tr.visit("to rotate", "POST"+keys, `{"scheme":"standard","secret":"`+signingSecret+`","retire_others_after":"1h"}`)
	tr.visit("for a pair", "POST"+keys, `{"scheme":"wechatpay-v3","serial":"5157F0"}`)
	tr.visit("", "GET"+keys, "")
	tr.visit("", "DELETE"+keys+"/{id}", "")
	tr.visit("", "POST /v1/keys/import", `{"scheme":"standard","files":[{"merchant":"m-2","content":"`+signingSecret+`"},{"merchant":"m-3","content":"?"}]}`)
	tr.visit("", "POST /v1/merchants/m-1/portal", `{"valid_for":"1h"}`)
	tr.visit("", "DELETE /v1/merchants/m-1/portal", "")
}
