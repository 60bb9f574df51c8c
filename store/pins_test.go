package store

import (
	"fmt"
	"testing"
)

// pinAll counts some new records into a pin.
func (b bench) pinAll(name string, ids ...string) (page PinPage) {
	page.Name = name
	for _, id := range ids {
		page.Records = append(page.Records, NewPinned(b.accept(sample(id), 0)))
	}
	must(b.OpenPin(b.ctx, name, "request", 0))
	must(b.AddToPin(b.ctx, page))
	return page
}

func TestAPinCountsEachRecordOnceHoweverOftenItsScriptsAreRepeated(t *testing.T) {
	b := newBench(t)
	page := b.pinAll("run", "changed", "skipped", "refused", "left")
	b.gives(Done)(b.Operate(b.ctx, retry("skipped")))
	pinned := func(i int) Operation {
		entry := page.Records[i].Entry
		operation := cancel(entry.Record().ID)
		operation.Pin, operation.PinEntry, operation.OnlyEpoch = "run", entry, new(entry.Record().Epoch)
		return operation
	}
	first := pinned(0)
	for range 2 {
		b.gives(Done)(b.Operate(b.ctx, first))
		b.gives(Skipped)(b.Operate(b.ctx, pinned(0))) // as a second operator's
		b.gives(Skipped)(b.Operate(b.ctx, pinned(1)))
		equal(t, "the error", b.PassOver(b.ctx, "run", page.Records[2].Entry, "damaged"), nil)
		must(b.AddToPin(b.ctx, page))
	}
	pin := must(b.OpenPin(b.ctx, "run", "another request", 9))
	equal(t, "the pin", pin, Pin{Request: "request", Began: pin.Began, Counted: true, Matched: 4,
		Left: 1, Changed: 1, Skipped: 1, Refused: 1, Refusal: "damaged", Next: []PinEntry{page.Records[3].Entry}})
}

func TestAPinThatHasLostAPartIsGoneAndNotFinished(t *testing.T) {
	b := newBench(t)
	b.pinAll("run", "a")
	must(b.client.Del(b.ctx, b.prefix+"pin-left:run").Result())
	equal(t, "the pin", must(b.OpenPin(b.ctx, "run", "", 9)), Pin{})
}

func TestPinsExpireAndNewOnesPushOutTheLeastUsed(t *testing.T) {
	b := newBench(t)
	b.pinAll("0", "a")
	for _, key := range []string{"pin:0", "pin-left:0", "pins"} {
		equal(t, key+" expires", must(b.client.PTTL(b.ctx, b.prefix+key).Result()) > 0, true)
	}
	for i := range 100 {
		must(b.OpenPin(b.ctx, fmt.Sprint(i+1), "request", 0))
	}
	equal(t, "keys of the first", must(b.client.Exists(b.ctx, b.prefix+"pin:0", b.prefix+"pin-left:0").Result()), 0)
	equal(t, "pins", must(b.client.ZCard(b.ctx, b.prefix+"pins").Result()), 100)
}
