package results

import (
	"bytes"
	"crypto/sha256"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/redial-notifier/redial/internal/ledger"
	"github.com/redial-notifier/redial/internal/seal"
	"github.com/redial-notifier/redial/notifier/internal/settings"
	"github.com/redial-notifier/redial/notifier/internal/stored"
	"github.com/redial-notifier/redial/notifier/wire"
	"github.com/redial-notifier/redial/store"
	"github.com/redial-notifier/redial/tiers"
)

// document is a result as the producer gets it.
type document struct {
	id    string // its result_id
	about string // the id of the notification whose content it repeats, if any
	body  []byte
}

// refusalOf is what a refusal is bound to while it is sealed in the outbox.
func refusalOf(key string) string { return "refusal " + key }

// open makes the document of a result in the outbox.
func open(keys *seal.Ring, entry store.OutboxEntry, current *settings.Settings) (document, error) {
	end, err := ledger.OpenResult(entry)
	if err != nil {
		return document{}, err
	}
	if end.Document != nil {
		refusal, err := keys.OpenText(string(end.Document), refusalOf(entry.Key))
		return document{id: entry.Key, body: []byte(refusal)}, err
	}
	e, _ := stored.FromHead(keys, end.Record) // a damaged one is reported with what is left of it
	if err := e.Unopened(); err != nil {
		return document{}, err
	}
	// An epoch has each end at most once. The step is left out, as it can differ when an end is repeated after a loss of Redis.
	result := wire.Result{ResultID: newID(fmt.Appendf(nil, "%s %d %s", e.ID, e.Epoch, e.State)), Record: e.Present(current)}
	result.Headers, result.History = nil, e.PresentHistory(end.History)
	opened := document{id: result.ResultID, body: stored.EncodeJSON(result)}
	if e.Erased == 0 {
		opened.about = e.ID
	}
	return opened, nil
}

// ofRejected gives the same result_id each time that RabbitMQ delivers the same message.
func ofRejected(message tiers.Message, reason error) document {
	id := newID(fmt.Appendf(nil, "%q %q %x", message.User, message.ID, sha256.Sum256(message.Body)))
	refusal := stored.Refusal{ResultID: id, State: wire.RejectedAtIntake, ID: readableID(message), LastError: reason.Error()}
	return document{id: id, body: stored.EncodeJSON(refusal)}
}

func newID(distinct []byte) string { return fmt.Sprintf("%.16x", sha256.Sum256(distinct)) }

// readableID returns the id that the producer gave a message, whatever else is wrong with it, or "".
func readableID(message tiers.Message) string {
	var only struct {
		ID jsontext.Value `json:"id"`
	}
	// An error leaves what was read before it.
	_ = json.Unmarshal(bytes.TrimPrefix(message.Body, []byte("\ufeff")), &only, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	named, _ := wire.Parse(fmt.Appendf(nil, `{"id":%s}`, []byte(only.ID)))
	switch {
	case wire.IsID(named.ID):
		return named.ID
	case message.ID != "":
		return wire.IDForKey(message.ID)
	}
	return ""
}
