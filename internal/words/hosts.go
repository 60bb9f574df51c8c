package words

import (
	"fmt"

	"github.com/redial-notifier/redial/notifier/wire"
)

// HostRule says what a host's standing rule does, or "" if it has none.
func HostRule(host wire.Host) string {
	switch {
	case host.MovedTo != "" && host.Retired:
		return "moved to " + host.MovedTo + ", which is retired"
	case host.MovedTo != "":
		return "moved to " + host.MovedTo
	case host.Retired:
		return "retired"
	}
	return ""
}

// CatchUpProgress says how far a catch-up has got.
func CatchUpProgress(catchUp wire.CatchUp) string {
	return fmt.Sprintf("%s tried, %s left", Number(catchUp.Tried), Number(catchUp.Left))
}
