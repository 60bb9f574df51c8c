package failure

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/redial-notifier/redial/internal/scripts"
	"github.com/redial-notifier/redial/notifier/wire"
	"github.com/redial-notifier/redial/tiers"
)

func TestAWrappedErrorIsBadOrAwayOrNeither(t *testing.T) {
	cause := errors.New("the cause")
	for _, c := range []struct {
		err           error
		isBad, isAway bool
	}{
		{err: &wire.InvalidError{Field: "id"}, isBad: true},
		{err: &UnreadableError{Err: cause}, isBad: true},
		{err: &scripts.RecordError{Err: cause}, isBad: true},
		{err: ErrChanged, isBad: true},
		{err: ReusedID("a"), isBad: true},
		{err: &scripts.AwayError{Err: cause}, isAway: true},
		{err: &tiers.AwayError{Err: cause}, isAway: true},
		{err: ErrFull},
		{err: ErrNotFound},
		{err: context.Canceled},
	} {
		if wrapped := fmt.Errorf("wrapped: %w", c.err); IsBad(wrapped) != c.isBad || IsAway(wrapped) != c.isAway {
			t.Errorf("%T (%[1]v): is bad %t, is away %t", c.err, IsBad(wrapped), IsAway(wrapped))
		}
	}
}
