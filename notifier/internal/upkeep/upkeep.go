// Package upkeep is the engine's background work. Each task is a type whose Pass method does its job once,
// and a Schedule repeats the passes.
package upkeep

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/redial-notifier/redial/notifier/internal/health"
	"github.com/redial-notifier/redial/notifier/internal/wait"
)

const (
	// fanOut is how many records one task works on at once.
	fanOut = 64
	// scanPage is how many records one script reads, so that Redis is never busy for long.
	scanPage = 250
)

// Task is a pass to repeat.
type Task struct {
	Name   string
	Pause  time.Duration // between the end of one pass and the start of the next
	Sooner wait.Signal   // ends the pause early; nil if nothing does
	Pass   func(context.Context) error
}

// Schedule runs the tasks of one instance.
type Schedule struct {
	Tasks    []Task
	Instance *health.Instance
	Log      *slog.Logger
}

// Run makes each task's first pass at once, and returns when ctx has ended and so has every pass.
func (s Schedule) Run(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	for _, task := range s.Tasks {
		running.Go(func() {
			for ctx.Err() == nil {
				err := task.Pass(ctx)
				// A store's outage is logged once, by whoever watches that store, and not by each pass.
				if err != nil && ctx.Err() == nil && s.Instance.Ready() == nil {
					s.Log.Warn("upkeep failed, and will be tried again", "task", task.Name, "error", err)
				}
				select {
				case <-time.After(task.Pause):
				case <-task.Sooner:
				case <-ctx.Done():
				}
			}
		})
	}
}
