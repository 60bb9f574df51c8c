package stored

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/redial-notifier/redial/notifier/wire"
)

// EncodeJSON writes a document that goes into a store. The same document always gives the same bytes.
func EncodeJSON[Document head | message | wire.Alert | wire.Instance](document Document) []byte {
	encoded, err := json.Marshal(&document, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		panic(err) // these documents hold nothing that JSON cannot
	}
	return encoded
}
