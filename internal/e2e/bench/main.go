// Command bench measures Redial against a bare relay on the same private broker, and prints the figures.
// It makes the load and plays the merchants; the relay and Redial each run in another process. It needs Linux's /proc.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/redial-notifier/redial/internal/localstack"
)

// bench is what the scenarios share.
type bench struct {
	ctx       context.Context
	dir       string
	binary    string
	against   string // a second Redial for the rate and the latency, if any
	rounds    int
	shrink    int // divides the sizes of the larger scenarios
	stack     *localstack.Stack
	relayRate float64 // once measured
}

type scenario struct {
	name string
	run  func(*bench)
}

var scenarios = []scenario{
	{"rate", (*bench).rate}, {"results", (*bench).results}, {"latency", (*bench).latency},
	{"timers", (*bench).timers}, {"order", (*bench).order}, {"isolation", (*bench).isolation},
	{"burst", (*bench).burst}, {"held", (*bench).held}, {"backlog", (*bench).backlog},
	{"discard", (*bench).discard}, {"hung", (*bench).hung}, {"memory", (*bench).memory},
	{"sealing", (*bench).sealing}, {"keys", (*bench).merchantKeys}, {"rewrites", (*bench).rewrites},
	{"archive", (*bench).archive}, {"year", (*bench).year},
}

func main() {
	b := &bench{}
	flag.StringVar(&b.binary, "binary", "bin/redial", "the Redial to measure")
	flag.StringVar(&b.against, "against", "", "a second Redial, whose rate and latency are measured in turn with the first one's")
	flag.IntVar(&b.rounds, "rounds", 5, "how often to measure each rate")
	flag.IntVar(&b.shrink, "shrink", 1, "divide the sizes of discard, hung, memory, keys, rewrites, archive and year by this, for a quick try")
	flag.Parse()
	if flag.Arg(0) == "relay" {
		log.Fatal(relay(flag.Arg(1), flag.Arg(2), flag.Arg(3)))
	}
	for _, name := range flag.Args() {
		if !slices.ContainsFunc(scenarios, func(s scenario) bool { return s.name == name }) {
			log.Fatalf("there is no scenario %q", name)
		}
	}
	debug.SetGCPercent(400) // the load should take as little of the machine as it can
	var stop func()
	b.ctx, stop = signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	b.dir = must(os.MkdirTemp("", "redial-bench-"))
	defer func() { _ = os.RemoveAll(b.dir) }()
	b.stack = must(localstack.StartWith(b.ctx, b.dir, localstack.Options{AllCores: true}))
	defer b.stack.Stop()
	fmt.Printf("%d cores, %s, %s\n", runtime.NumCPU(), runtime.Version(), b.versions())
	for _, s := range scenarios {
		if flag.NArg() == 0 || slices.Contains(flag.Args(), s.name) {
			fmt.Printf("\n%s\n", strings.ToUpper(s.name))
			s.run(b)
		}
	}
}

// sized is a scenario's full size, or less for a quick try.
func (b *bench) sized(full int) int { return max(full/max(b.shrink, 1), 1) }

// check ends the benchmark, through its deferred calls: a figure from a run with an error is worth nothing.
func check(errs ...error) {
	if err := errors.Join(errs...); err != nil {
		panic(err)
	}
}

func must[Value any](value Value, err error) Value {
	check(err)
	return value
}
