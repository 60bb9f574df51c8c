package main

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/redis/go-redis/v9"

	"github.com/redial-notifier/redial/internal/localstack"
	"github.com/redial-notifier/redial/notifier/client"
	"github.com/redial-notifier/redial/notifier/wire"
)

// subject is the relay or Redial, in a namespace of its own.
type subject struct {
	*localstack.Process
	bench              *bench
	namespace, address string
	arguments          []string
	api                *client.Client // nil for the relay
	// awaitResults, if set, waits until so many more results are where they belong.
	awaitResults func(count int)
	closers      []func() error
}

func (b *bench) newSubject() *subject {
	return &subject{bench: b, namespace: "b" + strings.ToLower(rand.Text()[:5]), address: localstack.Loopback(localstack.FreePort())}
}

func (b *bench) relay() *subject {
	s := b.newSubject()
	s.arguments = []string{must(os.Executable()), "relay", s.address, b.stack.RabbitMQ.URL(), s.namespace}
	return s.start()
}

// redial runs with its defaults, but for what config says.
func (b *bench) redial(config string) *subject { return b.redialFrom(b.binary, config) }

func (b *bench) redialFrom(binary, config string) *subject {
	return b.newSubject().startRedial(binary, config)
}

func (s *subject) startRedial(binary, config string) *subject {
	s.configure(config)
	s.arguments, s.api = []string{binary, "serve", "--config", s.file(".toml")}, must(client.New("http://"+s.address, client.Options{}))
	return s.start().settled()
}

func (s *subject) file(suffix string) string { return filepath.Join(s.bench.dir, s.namespace+suffix) }

func (s *subject) configure(config string) {
	check(os.WriteFile(s.file(".toml"), fmt.Appendf(nil, "namespace = %q\nhttp.listen = %q\nrabbitmq.urls = [%q]\nredis.url = %q\n"+
		"delivery.allow_networks = ['127.0.0.0/8']\n%s", s.namespace, s.address, s.bench.stack.RabbitMQ.URL(), s.bench.stack.Redis.URL(), config), 0o600))
}

func (s *subject) start() *subject {
	s.Process = must(localstack.Spawn(exec.Command(s.arguments[0], s.arguments[1:]...), s.file(".log")))
	check(s.Await(s.bench.ctx, func() error {
		response, err := http.Get("http://" + s.address + "/readyz")
		if err == nil && response.Body.Close() == nil && response.StatusCode != http.StatusOK {
			err = errors.New(response.Status)
		}
		return err
	}))
	return s
}

// settled waits for the newest stored format, which a namespace takes up a few seconds after it is made, and then keeps.
func (s *subject) settled() *subject {
	s.bench.until(100*time.Millisecond, func() bool { return s.status().Format >= 2 })
	return s
}

func (s *subject) status() wire.Status { return must(s.api.Status(s.bench.ctx)) }

// end leaves both stores empty for the next subject.
func (s *subject) end() {
	queues := []wire.Queue{{Name: s.namespace + ".delay.5s"}, {Name: s.namespace + ".ready"}}
	if s.api != nil {
		queues = s.status().Queues
	}
	s.Stop()
	for _, closer := range s.closers {
		check(closer())
	}
	connection := must(amqp.Dial(s.bench.stack.RabbitMQ.URL()))
	channel, store := must(connection.Channel()), s.bench.redis()
	for _, queue := range queues {
		must(channel.QueueDelete(queue.Name, false, false, false))
	}
	check(store.FlushAll(s.bench.ctx).Err(), store.Close(), connection.Close(), os.Remove(s.file(".log")))
}

func (b *bench) redis() *redis.Client {
	return redis.NewClient(&redis.Options{Addr: localstack.Loopback(b.stack.Redis.Port), ReadTimeout: -1})
}

func (b *bench) redisInfo(section, field string) string {
	store := b.redis()
	info := must(store.InfoMap(b.ctx, section).Result())
	check(store.Close())
	return info[section][field]
}

func (b *bench) versions() string {
	connection := must(amqp.Dial(b.stack.RabbitMQ.URL()))
	check(connection.Close())
	return fmt.Sprintf("RabbitMQ %v, Redis %s", connection.Properties["version"], b.redisInfo("Server", "redis_version"))
}

// command runs the CLI, and returns its output.
func (b *bench) command(arguments ...string) string {
	return strings.TrimSpace(string(must(exec.CommandContext(b.ctx, b.binary, arguments...).Output())))
}
