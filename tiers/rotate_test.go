package tiers

import (
	"errors"
	"slices"
	"strconv"
	"sync"
	"testing"
)

// rotate returns the numbers that it was shown, sorted, and keeps those that keep accepts.
func (b bench) rotate(depth int, keep func(int) bool) (shown []int) {
	b.t.Helper()
	b.awaitDepth(Exhausted, depth)
	b.ok(b.Rotate(b.ctx, Exhausted, func(batch []Message) (kept []Message, _ error) {
		for _, message := range batch {
			number := must(strconv.Atoi(string(message.Body)))
			shown = append(shown, number)
			if keep(number) {
				kept = append(kept, message)
			}
		}
		return kept, nil
	}))
	slices.Sort(shown)
	return shown
}

func multiples(of, below int) (numbers []int) {
	for number := 0; number < below; number += of {
		numbers = append(numbers, number)
	}
	return numbers
}

func TestARotationShowsEachMessageOnceAndKeepsOnlyThoseChosen(t *testing.T) {
	b := newBench(t)
	const count = 2*rotationBatch + 44
	b.fill(Exhausted, count)
	equal(t, "at first", b.rotate(count, func(number int) bool { return number%2 == 0 }), multiples(1, count))
	equal(t, "kept", b.rotate(count/2, func(int) bool { return false }), multiples(2, count))
	equal(t, "left", b.rotate(0, nil), nil)
}

func TestARotationThatFailsLosesNothing(t *testing.T) {
	b := newBench(t)
	b.fill(Exhausted, 5)
	failure := errors.New("no verdict")
	equal(t, "its error", errors.Is(b.Rotate(b.ctx, Exhausted, func([]Message) ([]Message, error) { return nil, failure }), failure), true)
	equal(t, "left", b.rotate(5, func(int) bool { return true }), multiples(1, 5))
}

func TestARotationEndsWhenItsQueueIsPurgedUnderIt(t *testing.T) {
	for name, kept := range map[string]int{"and runs dry": 0, "and comes full circle": 1} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t)
			b.fill(Exhausted, rotationBatch+9)
			b.awaitDepth(Exhausted, rotationBatch+9)
			shown := 0
			b.ok(b.Rotate(b.ctx, Exhausted, func(batch []Message) ([]Message, error) {
				shown += len(batch)
				_, err := b.outside.QueuePurge(b.name(Exhausted), false)
				return batch[:kept], err
			}))
			equal(t, "shown", shown, rotationBatch)
			b.awaitDepth(Exhausted, kept)
		})
	}
}

func TestAQueueThatDoesNotAnswerIsNotTakenForEmpty(t *testing.T) {
	b := newBench(t)
	b.fill(Exhausted, 3)
	b.awaitDepth(Exhausted, 3)
	tell := func(verb string) {
		must(shared.Control(b.ctx, "eval", "sys:"+verb+"('%2F_"+b.name(Exhausted)+"')."))
	}
	tell("suspend")
	equal(t, "the depth that RabbitMQ gives", must(b.Depth(b.ctx, Exhausted)), 0)
	equal(t, "drained", must(b.Drained(b.ctx, Exhausted)), false)
	var resuming sync.WaitGroup
	defer resuming.Wait()
	resuming.Go(func() { tell("resume") })
	equal(t, "shown", b.rotate(0, func(int) bool { return false }), multiples(1, 3))
}
