package desk

import (
	"strings"

	"github.com/redial-notifier/redial/internal/webhook"
	"github.com/redial-notifier/redial/notifier/internal/stored"
	"github.com/redial-notifier/redial/notifier/wire"
)

// secrets are the values of the producer's secret headers. A server's error page may repeat the request's headers,
// cut short or escaped, so any piece of one is masked, and not only the whole.
type secrets []string

const (
	pieceBytes = 8
	// shortestSecret keeps a value such as "1" from masking half a reply.
	shortestSecret = 4
)

func secretsIn(e stored.Entry) (values secrets) {
	if e.Target.User != nil {
		values = append(values, webhook.BasicAuth(e.Target.User))
	}
	for name, value := range e.Notification.Headers {
		if wire.IsCredential(name) && len(value) >= shortestSecret {
			values = append(values, value)
		}
	}
	return values
}

func (s secrets) mask(text string) string {
	isSecret := make([]bool, len(text))
	for _, secret := range s {
		size := min(len(secret), pieceBytes)
		for start := 0; start+size <= len(text); start++ {
			if strings.Contains(secret, text[start:start+size]) {
				for i := range size {
					isSecret[start+i] = true
				}
			}
		}
	}
	var masked strings.Builder
	for i := range len(text) {
		if !isSecret[i] {
			masked.WriteByte(text[i])
		} else if i == 0 || !isSecret[i-1] {
			masked.WriteString(wire.Mask)
		}
	}
	return masked.String()
}
