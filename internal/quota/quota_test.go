package quota

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func growWithin(claim *Claim, wait time.Duration, amount, leaveFree int) error {
	ctx, cancel := context.WithTimeout(context.Background(), wait)
	defer cancel()
	return claim.Grow(ctx, amount, leaveFree)
}

// holding returns a busy claim on amount, which adds its name to cut if it is cut off.
func holding(q *Quota, amount int, name string, cut *[]string) *Claim {
	claim := q.NewClaim(func() { *cut = append(*cut, name) })
	claim.HoldAtLeast(amount)
	return claim
}

func TestNewcomerCutsOffOnlyTheLongestIdleAndOnlyAfterTheGrace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var cut []string
		q := New(4, time.Second)
		claims := map[string]*Claim{}
		for _, name := range []string{"back at work", "made progress", "oldest", "younger"} {
			claims[name] = holding(q, 1, name, &cut)
			claims[name].Idle()
		}
		_ = claims["back at work"].Busy()
		claims["made progress"].Idle()
		if err := growWithin(q.NewClaim(nil), time.Second/2, 1, 0); !errors.Is(err, ErrNoRoom) || cut != nil {
			t.Fatalf("within the grace: got %v, and %q were cut off", err, cut)
		}
		if err := growWithin(q.NewClaim(nil), time.Second, 4, 0); !errors.Is(err, ErrNoRoom) || cut != nil {
			t.Fatalf("for more than the idle hold: got %v, and %q were cut off", err, cut)
		}
		if err := growWithin(q.NewClaim(nil), 0, 1, 0); err != nil || !slices.Equal(cut, []string{"oldest"}) {
			t.Fatalf("after the grace: got %v, and %q were cut off", err, cut)
		}
		if !errors.Is(claims["oldest"].Busy(), ErrNoRoom) {
			t.Error("the claim that was cut off is not told so")
		}
		q.CutOffIdle()
		if want := []string{"oldest", "younger", "made progress"}; !slices.Equal(cut, want) {
			t.Errorf("%q were cut off, want %q", cut, want)
		}
	})
}

func TestWhatIsLeftFreeIsNotReservedAndAReleaseWakesAWaiter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := New(10, 0)
		first, second := q.NewClaim(nil), q.NewClaim(nil)
		if err := errors.Join(growWithin(first, 0, 1, 9), growWithin(second, 0, 9, 0)); err != nil {
			t.Fatal(err)
		}
		began := time.Now()
		time.AfterFunc(time.Millisecond, second.Release)
		if err := growWithin(q.NewClaim(nil), time.Hour, 1, 8); err != nil || time.Since(began) != time.Millisecond {
			t.Errorf("got %v after %s, want room at the moment of the release", err, time.Since(began))
		}
	})
}

func TestClaimLargerThanTheQuotaGoesAlone(t *testing.T) {
	q := New(10, 0)
	huge, small := q.NewClaim(nil), q.NewClaim(nil)
	if err := growWithin(huge, 0, 50, 0); err != nil {
		t.Fatal(err)
	}
	if growWithin(small, 0, 1, 0) == nil {
		t.Error("a claim grew beside one that has more than the whole quota")
	}
	huge.Release()
	if growWithin(small, 0, 1, 0) != nil || growWithin(huge, 0, 50, 0) == nil {
		t.Error("want the small claim to grow now, and the huge one not to grow beside it")
	}
}

func TestClaimsThatWaitForEachOtherDoNotAllFail(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := New(8, 0)
		var claims []*Claim
		for range 8 {
			claims = append(claims, holding(q, 1, "", nil))
		}
		var grown atomic.Int32
		var all sync.WaitGroup
		for _, claim := range claims {
			all.Go(func() {
				if growWithin(claim, time.Second, 5, 0) == nil {
					grown.Add(1)
				}
			})
		}
		all.Wait()
		if grown.Load() != 1 {
			t.Errorf("%d claims grew, want the one that fits", grown.Load())
		}
	})
}

func TestWhatIsInUsePastTheSizeCutsOffAllThatIsIdleThoughThatIsTooLittle(t *testing.T) {
	var cut []string
	q := New(2, 0)
	idle := holding(q, 1, "idle", &cut)
	holding(q, 3, "in use", &cut)
	idle.Idle()
	holding(q, 1, "one more", &cut)
	if !slices.Equal(cut, []string{"idle"}) {
		t.Errorf("%q were cut off", cut)
	}
}
