package storetest

import (
	"context"
	"reflect"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/redial-notifier/redial/store"
)

// Tester is what testing.T and rapid.T have in common.
type Tester interface {
	Helper()
	Fatalf(format string, arguments ...any)
	Context() context.Context
	Cleanup(func())
}

// Must panics on an error.
func Must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Equal ends the test unless the two are equal. It takes an empty slice or map for nil.
func Equal[T any](t Tester, what string, got, want T) {
	t.Helper()
	if reflect.DeepEqual(got, want) { // much the quicker
		return
	}
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.IgnoreUnexported(store.Event{})); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

// Eventually waits until a condition holds.
func Eventually(t Tester, what string, holds func() bool) {
	t.Helper()
	for tick, deadline := time.Tick(2*time.Millisecond), time.Now().Add(20*time.Second); !holds(); <-tick {
		if time.Now().After(deadline) {
			t.Fatalf("still waiting until %s", what)
		}
	}
}
