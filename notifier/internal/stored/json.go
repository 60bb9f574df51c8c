package stored

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/redial-notifier/redial/notifier/wire"
)

// Refusal is the wire.Result of an intake message that was set aside. It lacks the fields that only a record has.
type Refusal struct {
	ResultID  string     `json:"result_id"`
	State     wire.State `json:"state"`
	ID        string     `json:"id,omitempty"`
	LastError string     `json:"last_error"`
}

// EncodeJSON writes a document that goes into a store. The same document always gives the same bytes.
func EncodeJSON[Document head | erasedHead | message | wire.Alert | wire.Instance | wire.Result | Refusal](document Document) []byte {
	encoded, err := json.Marshal(&document, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		panic(err) // these documents hold nothing that JSON cannot
	}
	return encoded
}
