package store

import (
	"bytes"
	"context"
	"embed"
	"errors"
	"fmt"
	"strings"

	"github.com/redis/go-redis/v9"
	"github.com/vmihailenco/msgpack/v5"
)

//go:embed lua
var sources embed.FS

// The libraries that a script may use, in the order in which they build on each other.
var (
	readingRecords  = []string{"record", "tombstone", "history"}
	changingRecords = []string{"record", "tombstone", "history", "save"}
)

// newScript runs the named file, which may use the others. It may run while Redis is out of memory,
// so that what has been accepted can finish and be swept.
func newScript(name string, uses ...string) *redis.Script {
	return redis.NewScript("#!lua flags=allow-oom\n" + assemble(source(name), uses...))
}

// newGrowingScript is refused, before it starts, while Redis is out of memory.
func newGrowingScript(name string, uses ...string) *redis.Script {
	return redis.NewScript("#!lua\n" + assemble(source(name), uses...))
}

func assemble(body string, uses ...string) string {
	return source("prelude", "staging") + source(uses...) + "local function run()\n" + body + "\nend\n" + source("runs")
}

func source(names ...string) string {
	var joined []byte
	for _, name := range names {
		part, err := sources.ReadFile("lua/" + name + ".lua")
		if err != nil {
			panic(err)
		}
		joined = append(joined, part...)
	}
	return string(joined)
}

func newRequest[Input any](ctx context.Context, script *redis.Script, input Input, document ...[]byte) (*request, error) {
	packed := bytes.NewBuffer(make([]byte, 0, 256))
	encoder := msgpack.GetEncoder()
	defer msgpack.PutEncoder(encoder)
	encoder.Reset(packed)
	err := encoder.Encode(input)
	return &request{ctx: ctx, script: script, input: packed.Bytes(), document: bytes.Join(document, nil), done: make(chan struct{})}, err
}

// run runs a script and waits for its result.
func run[Result, Input any](ctx context.Context, s *Store, script *redis.Script, input Input, document ...[]byte) (Result, error) {
	return start[Result](ctx, s, script, input, document...)()
}

// start queues a run, and returns the wait for its result. The runs of one script keep their order.
func start[Result, Input any](ctx context.Context, s *Store, script *redis.Script, input Input, document ...[]byte) func() (Result, error) {
	r, err := newRequest(ctx, script, input, document...)
	if err == nil {
		s.submit(ctx, r)
	}
	return func() (result Result, _ error) {
		if err != nil {
			return result, err
		}
		select {
		case <-r.done:
		case <-ctx.Done():
			return result, &AwayError{fmt.Errorf("no answer in time: %w", ctx.Err())}
		case <-s.stopped:
			return result, &AwayError{errors.New("the store is closed")}
		}
		if r.err != nil && strings.Contains(r.err.Error(), ErrNewerFormat.Error()) {
			return result, &RecordError{ErrNewerFormat}
		} else if r.err != nil { // damage to one record raises no error, so any other is about keys that all of them share
			return result, &AwayError{r.err}
		}
		if err := msgpack.Unmarshal([]byte(r.reply), &result); err != nil {
			return result, &RecordError{err}
		}
		return result, nil
	}
}
