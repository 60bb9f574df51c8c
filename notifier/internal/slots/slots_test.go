package slots

import (
	"context"
	"fmt"
	"math"
	"testing"
	"testing/synctest"
	"time"
)

// These tests run in synctest's bubble, where time passes only while every goroutine waits.

const total = 512

func want(host string) Want { return Want{Host: host, Limit: 128} }

// fill has many hosts take all that they can get, up to each requests a host, and returns the slots.
func fill(t *testing.T, s *Slots, prefix string, hosts, each int) (taken []*Slot) {
	gone, cancel := context.WithCancel(t.Context())
	cancel() // so that none of them waits
	for host := range hosts {
		for range each {
			if slot := s.TakeSoon(gone, want(fmt.Sprint(prefix, host))); slot != nil {
				taken = append(taken, slot)
			}
		}
	}
	return taken
}

func end(slots []*Slot, ending Ending) {
	for _, slot := range slots {
		slot.End(ending)
		slot.Release()
	}
}

func mustGetAtOnce(t *testing.T, s *Slots, w Want) *Slot {
	t.Helper()
	began := time.Now()
	slot := s.TakeSoon(t.Context(), w)
	if slot == nil || time.Since(began) > 0 {
		t.Fatalf("%s got %v after %v, with %d in flight", w.Host, slot, time.Since(began), s.InFlight())
	}
	return slot
}

func TestAHostThatHasAnsweredGetsASlotBesideThousandsThatHang(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := New(total, total)
		mustGetAtOnce(t, s, want("healthy")).End(Answered)
		time.Sleep(remembered - time.Second)
		fill(t, s, "hung", 5000, 5)
		for range 10 {
			mustGetAtOnce(t, s, want("healthy"))
		}
	})
}

func TestAHostNeverSeenGetsASlotOnceEachHungHostHasTimedOut(t *testing.T) {
	for _, answeredBefore := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			s := New(total, total)
			for host := range 5000 {
				if answeredBefore {
					mustGetAtOnce(t, s, want(fmt.Sprint("hung", host))).End(Answered)
				}
				time.Sleep(time.Millisecond)
				mustGetAtOnce(t, s, want(fmt.Sprint("hung", host))).End(TimedOut)
			}
			if hanging := fill(t, s, "hung", 5000, 5); len(hanging) < total/2 {
				t.Errorf("the hung hosts got only %d slots", len(hanging))
			}
			for host := range 50 {
				mustGetAtOnce(t, s, want(fmt.Sprint("new", host)))
			}
		})
	}
}

func TestMessagesForHungHostsDoNotWaitInMemory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, refused := New(total, total), make(chan bool, 6000)
		for message := range cap(refused) { // a hundred for each of sixty hosts
			go func() { refused <- s.TakeSoon(t.Context(), want(fmt.Sprint("hung", message/100))) == nil }()
			synctest.Wait()
		}
		if waiting := cap(refused) - len(refused); waiting > total/4 {
			t.Errorf("%d messages are waiting, in front of other hosts' messages", waiting)
		}
		time.Sleep(longestWait)
	})
}

func TestHostsThatHangStillGetTheirTurnWhileBetterOnesAreBusy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := New(total, total)
		mustGetAtOnce(t, s, want("hung")).End(TimedOut)
		fill(t, s, "slow", 5000, 1)
		mustGetAtOnce(t, s, want("hung"))
	})
}

func TestALineIsServedBeforeItsHostsMessagesAndWithinItsLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, one, served := New(total, total), Want{Host: "shop", Limit: 1}, make(chan string, 2)
		first := mustGetAtOnce(t, s, one)
		go func() { defer s.TakeSoon(t.Context(), one).Release(); served <- "message" }()
		synctest.Wait()
		go func() {
			taken := s.TakeSome(t.Context(), one, 64)
			served <- fmt.Sprint("line ", len(taken))
			end(taken, Answered)
		}()
		synctest.Wait()
		first.End(Answered)
		if got := <-served + ", " + <-served; got != "line 1, message" {
			t.Error(got)
		}
	})
}

func TestLargeBodiesShareTheBytesAndKeepThemUntilRelease(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const bytes, body = 32 << 20, 1 << 20
		s := New(total, bytes)
		var taken []*Slot
		for host := range 100 {
			w := Want{Host: fmt.Sprint(host), Limit: 128, Bytes: body}
			if slot := s.TakeSoon(t.Context(), w); slot != nil {
				taken = append(taken, slot)
			}
		}
		if len(taken) < 16 || len(taken)*body > bytes || taken[0].MaxBytes() != body {
			t.Fatalf("%d bodies are in hand, with room for %d bytes each", len(taken), taken[0].MaxBytes())
		}
		another := Want{Host: "another", Limit: 1, Bytes: body}
		taken[0].End(TimedOut)
		if s.TakeSoon(t.Context(), another) != nil {
			t.Error("a body's room was given away while it was still in memory")
		}
		end(taken, TimedOut)
		another.Bytes = 10 * bytes
		if room := mustGetAtOnce(t, s, another).MaxBytes(); room != math.MaxInt32 {
			t.Errorf("a body larger than all the bytes has room for %d", room)
		}
	})
}

func TestEveryWaiterIsServedAndEverySlotComesBackWhateverTheConcurrency(t *testing.T) {
	for _, concurrency := range []int{1, 2, 3, 7, 64} {
		synctest.Test(t, func(t *testing.T) {
			s, done := New(concurrency, 1000), make(chan struct{})
			for i := range 300 {
				go func() {
					taken := s.TakeSome(t.Context(), Want{Host: fmt.Sprint(i % 20), Limit: 3, Bytes: i * 7}, 2)
					time.Sleep(time.Duration(i%5) * time.Second)
					end(taken, Ending(i%3))
					done <- struct{}{}
				}()
			}
			for range 300 {
				<-done
			}
			if s.free != concurrency || s.InFlight() != 0 || s.idle.Len() != 20 {
				t.Errorf("of %d: %d free, %d in flight, %d idle hosts", concurrency, s.free, s.InFlight(), s.idle.Len())
			}
		})
	}
}

func TestALargeBodyIsNotPassedForEverByTheSmallOnesOfOtherHosts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := New(total, total)
		inFlight, served := fill(t, s, "first", total, 1), false
		go func() { served = len(s.TakeSome(t.Context(), Want{Host: "large", Limit: 1, Bytes: 16}, 1)) > 0 }()
		for i, slot := range inFlight[:64] {
			synctest.Wait()
			slot.End(TimedOut)
			fill(t, s, fmt.Sprint("later", i), 1, 1)
		}
		synctest.Wait()
		if !served {
			t.Error("each slot that came free went to a newcomer")
		}
	})
}
