package budget

import (
	"context"
	"errors"
	"testing"
	"time"
)

func TestTheSharesAddUpToTheBudget(t *testing.T) {
	s := Split(Default)
	if sum := s.API + s.Intake + s.Ready + s.Requests + s.Reads; sum != Default {
		t.Errorf("%+v add up to %d", s, sum)
	}
}

func TestWhatIsLargerThanThePoolGoesAlone(t *testing.T) {
	pool := NewPool(10)
	giveBack, err := pool.Take(t.Context(), 1000)
	if err != nil {
		t.Fatal(err)
	}
	brief, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	if _, err := pool.Take(brief, 1); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a byte beside it: %v", err)
	}
	giveBack()
	if _, err := pool.Take(t.Context(), 10); err != nil {
		t.Errorf("the whole pool after it: %v", err)
	}
}
