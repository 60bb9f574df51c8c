package release

import (
	"fmt"
	"strings"
	"testing"
)

// facts is a set of one-line statements about a binary, such as "redial send --file takes a value". Those of a release are its
// promises: each must still be true, while new ones may be added freely.
type facts map[string]bool

func (f facts) add(format string, arguments ...any) { f[fmt.Sprintf(format, arguments...)] = true }

// observers find the facts by running the binary. The key is the file that holds a release's.
var observers = map[string]func(*testing.T) facts{
	"commands.txt": observeCommands,
	"metrics.txt":  observeMetrics,
	"routes.txt":   observeRoutes,
	"spec.txt":     observeSpec,
}

func TestWhatAReleaseOfferedIsStillOffered(t *testing.T) {
	t.Parallel()
	for file, observe := range observers {
		t.Run(file, func(t *testing.T) {
			t.Parallel()
			today := observe(t)
			for _, release := range recordings(t) {
				for promise := range strings.SplitSeq(strings.TrimSpace(release.read(t, file)), "\n") {
					if !today[promise] {
						t.Errorf("%s: no longer true: %s", release, promise)
					}
				}
			}
		})
	}
}
