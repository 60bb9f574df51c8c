// Package rig runs the real binary against real servers and mock merchants, for the end-to-end tests.
package rig

import (
	"context"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/redial-notifier/redial/internal/localstack"
)

var (
	// Binary is redial, built with the race detector if the tests were, or the program that REDIAL_TEST_BINARY names.
	Binary string
	// Shared are the servers of every test that does not harm them. Each such test has its own namespace.
	Shared *localstack.Stack
)

// Main is the whole of a TestMain.
func Main(m *testing.M) {
	dir, err := os.MkdirTemp("", "redial-e2e-")
	if err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	Binary, err = binaryUnderTest(dir)
	if err != nil {
		panic(err)
	}
	Shared, err = localstack.Start(context.Background(), dir)
	if err != nil {
		panic(err)
	}
	defer Shared.Stop()
	defer func() { Shared.RabbitMQ.Kill() }() // an orderly stop with hundreds of queues is slow
	defer removeSharedPostgres()
	m.Run()
}

// Together runs a test in parallel, with one subtest for each case. The cases run at once and share one of the places that -parallel
// allows, which suits those that mostly wait. Parallel subtests would queue behind every other test, and prolong the run.
func Together[Case any](t *testing.T, cases map[string]Case, test func(*testing.T, Case)) {
	t.Parallel()
	var running sync.WaitGroup
	for name, each := range cases {
		running.Go(func() { t.Run(name, func(t *testing.T) { test(t, each) }) })
	}
	running.Wait()
}

// Patience is how long a test waits for a condition. It is generous, as no test is about speed.
const Patience = 90 * time.Second

// Eventually waits until the condition holds. It asks less often as the wait goes on, since asking takes the cores from what it waits for.
func Eventually(t testing.TB, what string, condition func() bool) {
	t.Helper()
	for began := time.Now(); !condition(); {
		waited := time.Since(began)
		if waited > Patience {
			t.Fatalf("gave up waiting until %s", what)
		}
		time.Sleep(min(50*time.Millisecond+waited/4, 300*time.Millisecond))
	}
}

// Check ends the test on an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Equal ends the test unless two values are equal.
func Equal[Value any](t testing.TB, what string, got, want Value) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}
