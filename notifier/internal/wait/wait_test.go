package wait

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
)

func TestASharedContextNeverGivesLessThanPatience(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		latest.Store(nil)
		defer latest.Store(nil)
		for range 20 {
			deadline, _ := Patient().Deadline()
			if left := time.Until(deadline); left < Patience || left > Patience+renewal {
				t.Errorf("%v is left", left)
			}
			time.Sleep(renewal / 7) // on the bubble's clock
		}
	})
}

func TestALatchMayOpenTwiceAndAWaitForItEndsWithItsContext(t *testing.T) {
	latch := NewLatch()
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	latch.Await(ended)
	if latch.IsOpen() {
		t.Error("it is open at the start")
	}
	latch.Open()
	latch.Open()
	latch.Await(t.Context())
	if !latch.IsOpen() {
		t.Error("it is still closed")
	}
}

func TestSignalsThatNobodyHasTakenCountAsOne(t *testing.T) {
	signal := NewSignal()
	signal.Send()
	signal.Send()
	if len(signal) != 1 {
		t.Errorf("%d are waiting", len(signal))
	}
}
