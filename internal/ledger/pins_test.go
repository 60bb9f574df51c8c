package ledger_test

import (
	"fmt"
	"testing"

	"github.com/redial-notifier/redial/internal/ledger"
	. "github.com/redial-notifier/redial/internal/storetest"
	"github.com/redial-notifier/redial/store"
)

// pinAll counts some new records into a pin.
func pinAll(b Bench, name string, ids ...string) (page ledger.PinPage) {
	page.Name = name
	for _, id := range ids {
		page.Entries = append(page.Entries, ledger.NewPinEntry(b.Submit(Sample(id), 0)))
	}
	Must(b.Pins.Open(b.Ctx, name, "request", 0))
	Must(b.Pins.Add(b.Ctx, page))
	return page
}

func TestAPinCountsEachRecordOnceHoweverOftenItsScriptsAreRepeated(t *testing.T) {
	b := NewBench(t)
	page := pinAll(b, "run", "changed", "skipped", "refused", "left")
	b.Gives(store.Done)(b.Operate(b.Ctx, Retry("skipped")))
	pinned := func(i int) store.Operation {
		entry := page.Entries[i]
		operation := Cancel(entry.Record().ID)
		operation.Pin, operation.PinEntry, operation.OnlyEpoch = "run", string(entry), new(entry.Record().Epoch)
		return operation
	}
	first := pinned(0)
	for range 2 {
		b.Gives(store.Done)(b.Operate(b.Ctx, first))
		b.Gives(store.Skipped)(b.Operate(b.Ctx, pinned(0))) // as a second operator's
		b.Gives(store.Skipped)(b.Operate(b.Ctx, pinned(1)))
		Equal(t, "the error", b.Pins.PassOver(b.Ctx, "run", page.Entries[2], "damaged"), nil)
		Must(b.Pins.Add(b.Ctx, page))
	}
	pin := Must(b.Pins.Open(b.Ctx, "run", "another request", 9))
	Equal(t, "the pin", pin, ledger.Pin{Request: "request", Began: pin.Began, Counted: true, Matched: 4,
		Left: 1, Changed: 1, Skipped: 1, Refused: 1, Refusal: "damaged", Next: []ledger.PinEntry{page.Entries[3]}})
}

func TestAPinThatHasLostAPartIsGoneAndNotFinished(t *testing.T) {
	b := NewBench(t)
	pinAll(b, "run", "a")
	Must(b.Client.Del(b.Ctx, b.Prefix+"pin-left:run").Result())
	Equal(t, "the pin", Must(b.Pins.Open(b.Ctx, "run", "", 9)), ledger.Pin{})
}

func TestPinsExpireAndNewOnesPushOutTheLeastUsed(t *testing.T) {
	b := NewBench(t)
	pinAll(b, "0", "a")
	for _, key := range []string{"pin:0", "pin-left:0", "pins"} {
		Equal(t, key+" expires", Must(b.Client.PTTL(b.Ctx, b.Prefix+key).Result()) > 0, true)
	}
	for i := range 100 {
		Must(b.Pins.Open(b.Ctx, fmt.Sprint(i+1), "request", 0))
	}
	Equal(t, "keys of the first", Must(b.Client.Exists(b.Ctx, b.Prefix+"pin:0", b.Prefix+"pin-left:0").Result()), 0)
	Equal(t, "pins", Must(b.Client.ZCard(b.Ctx, b.Prefix+"pins").Result()), 100)
}
