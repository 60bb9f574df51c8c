package telemetry

import (
	"maps"
	"strings"
	"testing"

	"github.com/redial-notifier/redial/notifier/internal/stored"
	"github.com/redial-notifier/redial/notifier/wire"
	"github.com/redial-notifier/redial/store"
)

func TestAProducersTraceHeadersAreKept(t *testing.T) {
	type headers = map[string]string
	for _, c := range []struct{ own, want headers }{
		{headers{"X-Shop": "7"}, headers{"X-Shop": "7", "traceparent": "ours", "tracestate": "a=1"}},
		{headers{"Traceparent": "theirs"}, headers{"Traceparent": "theirs"}},
		{headers{"Tracestate": "b=2"}, headers{"Tracestate": "b=2", "traceparent": "ours"}},
	} {
		if got := withTrace(c.own, stored.Trace{Parent: "ours", State: "a=1"}); !maps.Equal(got, c.want) {
			t.Errorf("%v became %v", c.own, got)
		}
	}
}

func TestALongTracestateLosesWholeEntriesTheLongOnesFirst(t *testing.T) {
	long, usual := "long="+strings.Repeat("x", 200), "usual="+strings.Repeat("x", 94)
	if got := shortened(long); got != long {
		t.Errorf("one that fits became %q", got)
	}
	if got, want := shortened(long+strings.Repeat(","+usual, 7)), usual+strings.Repeat(","+usual, 4); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAnInterruptedAttemptIsNotTalliedAndATallyIsTakenOnce(t *testing.T) {
	var tallies Tallies
	tallies.Add("shop.example", wire.OutcomeTimeout, "no reply")
	tallies.Add("shop.example", wire.OutcomeAcknowledged, "")
	tallies.Add("shop.example", wire.OutcomeInterrupted, "stopped")
	if got := tallies.Take()["shop.example"]; got != (store.Tally{Acknowledged: 1, Failed: 1, Error: "no reply"}) {
		t.Errorf("the tally is %+v", got)
	}
	if again := tallies.Take(); len(again) != 0 {
		t.Errorf("%v is left", again)
	}
}
