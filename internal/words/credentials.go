package words

import (
	"strings"

	"github.com/redial-notifier/redial/notifier/wire"
)

// MaskedCredentials counts the credentials that are masked in a notification, for the warnings about them.
// Those of the URL count as one, and so does each header.
func MaskedCredentials(n wire.Notification) (count int) {
	if strings.Contains(n.NotifyURL, "//"+wire.Mask+"@") {
		count++
	}
	for _, value := range n.Headers {
		if value == wire.Mask {
			count++
		}
	}
	return count
}
