package bulk

import (
	"context"
	"errors"
	"reflect"
	"testing"

	"github.com/redial-notifier/redial/notifier/wire"
)

func TestWalkTakesUpWhereAStopOrAnErrorLeftIt(t *testing.T) {
	refused := []wire.BatchResult{{ID: "a", Status: 400}}
	pages := map[string]wire.BulkResult{
		"":       {Matched: 3, Changed: 2, Refused: refused, NextCursor: "empty"},
		"empty":  {NextCursor: "flaky"},
		"flaky":  {Matched: 2, Changed: 1, NextCursor: "ending"},
		"ending": {Matched: 1, Changed: 1},
	}
	var asked []string
	away := errors.New("a store is away")
	doPage := func(_ context.Context, request wire.Bulk) (wire.BulkResult, error) {
		asked = append(asked, request.Cursor)
		if len(asked) == 3 {
			return wire.BulkResult{Matched: 2, Changed: 1, NextCursor: "ending"}, away
		}
		return pages[request.Cursor], nil
	}
	var request wire.Bulk
	var total wire.BulkResult
	for _, step := range []struct {
		goOn   bool
		err    error
		cursor string
	}{{false, nil, "empty"}, {true, away, "flaky"}, {true, nil, ""}} {
		err := Walk(t.Context(), doPage, &request, &total, func(wire.BulkResult) bool { return step.goOn })
		if !errors.Is(err, step.err) || request.Cursor != step.cursor {
			t.Fatalf("got %v at the cursor %q, want %+v", err, request.Cursor, step)
		}
	}
	if want := []string{"", "empty", "flaky", "flaky", "ending"}; !reflect.DeepEqual(asked, want) {
		t.Errorf("asked for the pages %q, want %q", asked, want)
	}
	if want := (wire.BulkResult{Matched: 6, Changed: 5, Refused: refused}); !reflect.DeepEqual(total, want) {
		t.Errorf("the total is %+v, want %+v", total, want)
	}
}
