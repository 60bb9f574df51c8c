package scripts

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	maxPipeline      = 256
	maxPipelineBytes = 2 << 20
	pipelineTimeout  = 3 * time.Second
)

// call is one command to Redis: some runs of the same script.
type call []*Request

// pipeline sends whatever requests have gathered in a lane while the last round trip was under way.
// So a lone one waits for nothing, and under load many notifications share each round trip and each call.
func (r *Runner) pipeline(ctx context.Context, lane <-chan *Request) {
	for {
		var calls []call
		for count, size := 0, 0; count == 0 || len(lane) > 0 && count < maxPipeline && size < maxPipelineBytes; {
			select {
			case request := <-lane:
				if request.ctx.Err() == nil {
					calls, count, size = join(calls, request), count+1, size+request.document.Len()
				}
			case <-ctx.Done():
				return
			}
		}
		// A call whose replies would be too large for one round trip takes several.
		for len(calls) > 0 {
			unknown, unfinished := r.send(ctx, calls, (*redis.Script).EvalSha)
			if len(unknown) > 0 {
				_, more := r.send(ctx, unknown, (*redis.Script).Eval)
				unfinished = append(unfinished, more...)
			}
			calls = unfinished
		}
	}
}

func join(calls []call, request *Request) []call {
	i := slices.IndexFunc(calls, func(c call) bool { return c[0].script == request.script })
	if i < 0 {
		return append(calls, call{request})
	}
	calls[i] = append(calls[i], request)
	return calls
}

// evaluator sends a script by its hash, or as its source.
type evaluator func(*redis.Script, context.Context, redis.Scripter, []string, ...any) *redis.Cmd

// send makes one round trip. It returns the calls whose script this Redis has not seen, and what is left of the others.
func (r *Runner) send(ctx context.Context, calls []call, evaluate evaluator) (unknown, unfinished []call) {
	ctx, cancel := context.WithTimeout(ctx, pipelineTimeout)
	defer cancel()
	// Given two keys that do not exist, a cluster's node refuses a script while it has only a part of the slot.
	pipe, keys := r.Client.Pipeline(), []string{r.Prefix, r.Prefix + "-"}
	if !calls[0][0].script.isRead {
		r.addRemovals(ctx, pipe)
	}
	commands := make([]*redis.Cmd, len(calls))
	for i, c := range calls {
		arguments := append(make([]any, 0, 1+2*len(c)), r.grace)
		for _, request := range c {
			arguments = append(arguments, request.packed.Bytes(), request.document.Bytes())
		}
		commands[i] = evaluate(c[0].script.lua, ctx, pipe, keys, arguments...)
	}
	_, failure := pipe.Exec(ctx)
	// A dead master redirects nobody, and the client would go on calling it for a minute.
	if cluster, ok := r.Client.(*redis.ClusterClient); ok && failure != nil {
		cluster.ReloadState(ctx)
	}
	for i, command := range commands {
		if redis.HasErrorPrefix(command.Err(), "NOSCRIPT") {
			unknown = append(unknown, calls[i])
		} else if left := calls[i].answer(command, failure); len(left) > 0 {
			unfinished = append(unfinished, left)
		}
	}
	return unknown, unfinished
}

// answer gives each run its reply, and returns those that the script left out and that somebody still waits for.
func (c call) answer(command *redis.Cmd, failure error) (left call) {
	replies, _ := command.Val().([]any)
	for i, request := range c {
		switch {
		case len(replies) == 0:
			request.err = cmp.Or(command.Err(), failure)
		case i < len(replies):
			request.err, _ = replies[i].(error)
			request.reply, _ = replies[i].(string)
		default:
			if request.ctx.Err() == nil {
				left = append(left, request)
			}
			continue
		}
		request.answered <- struct{}{}
	}
	return left
}
