// Package problem reads the API's error documents.
package problem

import (
	"encoding/json"
	"io"

	"github.com/redial-notifier/redial/notifier/wire"
)

// maxBytes is well over any problem that Redial writes. Whatever else answers in its place must not fill our memory.
const maxBytes = 256 << 10

// Detail returns the detail of the problem document in body. If there is none, as on a proxy's error page, it returns fallback.
func Detail(body io.Reader, fallback string) string {
	document := wire.Problem{Detail: fallback}
	_ = json.NewDecoder(io.LimitReader(body, maxBytes)).Decode(&document) // an error leaves the fallback in place
	return document.Detail
}
