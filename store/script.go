package store

import (
	"context"
	"embed"

	"github.com/redis/go-redis/v9"
	"github.com/vmihailenco/msgpack/v5"
)

//go:embed lua
var sources embed.FS

// The libraries that a script may use, in the order in which they build on each other.
var (
	readingRecords  = []string{"record", "tombstone", "history"}
	changingRecords = []string{"record", "tombstone", "history", "outbox", "save"}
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
	return source("prelude", "staging") + source(uses...) + "local function run(...)\ninput = ...\n" + body + "\nend\n" + source("runs")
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

// run runs a script whose input and result are maps, and waits for the result.
func run[Result, Input any](ctx context.Context, s *Store, script *redis.Script, input Input) (result Result, _ error) {
	reply, err := s.await(s.submit(newMapRequest(ctx, script, input)))
	if err != nil {
		return result, err
	}
	if err := msgpack.Unmarshal([]byte(reply), &result); err != nil {
		return result, &RecordError{err}
	}
	return result, nil
}

// decide is run for a script that answers with a verdict.
func decide[Input any](ctx context.Context, s *Store, script *redis.Script, input Input, document Document) (Result, error) {
	r := newMapRequest(ctx, script, input)
	r.attach(document)
	return s.awaitVerdict(s.submit(r))
}

func (s *Store) awaitVerdict(r *request) (Result, error) {
	reply, err := s.await(r)
	if err != nil {
		return Result{}, err
	}
	result, err := decodeResult(reply)
	if err != nil {
		return Result{}, &RecordError{err}
	}
	return result, nil
}
