package tiers

import (
	"testing"
	"time"
)

func TestWhatEntersATierIsCountedOnceAndCountingItsMessagesTakesNone(t *testing.T) {
	b := newBench(t)
	began := time.Now()
	for _, queue := range []Queue{Tier(time.Hour), Tier(time.Hour), Ready} {
		b.ok(b.Publish(b.ctx, queue, []byte("{}")))
	}
	b.ok(b.AwaitPublished(b.ctx))
	entered := b.TakeEntered()
	if hour := entered[time.Hour]; len(entered) != 1 || hour.Messages != 2 || hour.Since.Before(began) {
		t.Errorf("%+v", entered)
	}
	equal(t, "the next time", b.TakeEntered(), nil)
	for queue, want := range map[Queue]int{Tier(time.Hour): 2, Exhausted: 0, Tier(time.Minute): 0} {
		for range 2 {
			equal(t, b.name(queue), must(b.ExactDepth(b.ctx, queue)), want)
		}
	}
}

func TestAMarkIsKeptForItsOwnNamespace(t *testing.T) {
	b := newBench(t)
	equal(t, "before", must(b.HasMark(b.ctx, "format.2")), false)
	b.ok(b.SetMark(b.ctx, "format.2"))
	equal(t, "after", must(b.HasMark(b.ctx, "format.2")), true)
	equal(t, "in another namespace", must(connect(t, shared.URL()).HasMark(b.ctx, "format.2")), false)
}
