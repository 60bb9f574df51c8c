// Package scripts runs Redial's Lua scripts on Redis, for the packages store and ledger. It has the connection, the pipeline
// that their calls share, and in lua/ the libraries that their scripts build on. It knows none of their types.
package scripts

import (
	"context"
	"crypto/x509"
	"strconv"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/vmihailenco/msgpack/v5"
)

// Options are those of store.Open, which describes them.
type Options struct {
	Namespace string
	URL       string
	Mode      string
	RootCAs   *x509.CertPool
	Grace     time.Duration
}

// Runner reaches one namespace in Redis.
type Runner struct {
	Client redis.UniversalClient // for the commands that need no script
	Prefix string                // starts every key of the namespace

	grace string
	// Reads of documents have a lane of their own, so that large ones on a slow link delay no change.
	changes, reads chan *Request
	removals       removals
	stop           context.CancelFunc
	stopped        <-chan struct{}
	running        sync.WaitGroup
}

// Open checks the options; it does not wait for Redis. The caller must Close the runner.
func Open(options Options) (*Runner, error) {
	client, err := newClient(options)
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	r := &Runner{Client: client, Prefix: "{" + options.Namespace + "}:", grace: strconv.FormatInt(options.Grace.Milliseconds(), 10),
		changes: make(chan *Request, maxPipeline), reads: make(chan *Request, maxPipeline),
		removals: removals{members: map[Collection][]string{}}, stop: stop, stopped: ctx.Done()}
	r.running.Go(func() { r.pipeline(ctx, r.changes) })
	r.running.Go(func() { r.pipeline(ctx, r.reads) })
	return r, nil
}

// Close fails the calls that are still waiting, and drops the connections.
func (r *Runner) Close() {
	r.stop()
	_ = r.Client.Close()
	r.running.Wait()
}

// Run runs a script whose input and result are maps, named by the tags of structs, and waits for the result.
func Run[Result, Input any](ctx context.Context, runner *Runner, script *Script, input Input) (result Result, _ error) {
	reply, err := Start(ctx, runner, script, input).Await()
	if err != nil {
		return result, err
	}
	if err := msgpack.Unmarshal([]byte(reply), &result); err != nil {
		return result, &RecordError{err}
	}
	return result, nil
}

// Start is Run for a caller that decodes the reply itself, or that has a document for the script, in any number of parts.
func Start[Input any](ctx context.Context, runner *Runner, script *Script, input Input, document ...[]byte) *Request {
	request := runner.NewRequest(ctx, script)
	Encode(&request.Inputs, input)
	request.Attach(document...)
	return request.Submit()
}

// Progress is the result of a script that does a bounded part of a job.
type Progress struct {
	More bool `msgpack:"more"`
}
