package enginetest

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

// Must is for a step of a test that is not what it is about.
func Must[Value any](value Value, err error) Value {
	if err != nil {
		panic(err)
	}
	return value
}

// Check ends the test on an error.
func (w *World) Check(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

// Equal ends the test unless two values are equal.
func Equal[Value any](t testing.TB, what string, got, want Value) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

// Eventually waits until a condition holds. It is patient, as no test is about speed.
func (w *World) Eventually(what string, holds func() bool) {
	w.Helper()
	for tick, deadline := time.Tick(20*time.Millisecond), time.Now().Add(time.Minute); !holds(); <-tick {
		if time.Now().After(deadline) {
			w.Fatalf("gave up waiting until %s", what)
		}
	}
}
