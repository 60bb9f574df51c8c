//go:build adoption

package adoption

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/redis/go-redis/v9"

	"github.com/redial-notifier/redial/internal/e2e/rig"
	"github.com/redial-notifier/redial/internal/localstack"
)

// production is Redial on a broker with deploy's settings and accounts.
type production struct {
	redial                     *rig.Redial
	node                       *localstack.RabbitMQ
	producerURL, producerToken string
	resultsURL                 string
}

func startProduction(t *testing.T) production {
	node, err := localstack.StartRabbitMQ(t.Context(), localstack.RabbitMQOptions{Dir: t.TempDir(), Config: read(t, "deploy/rabbitmq/rabbitmq.conf")})
	rig.Check(t, err)
	t.Cleanup(func() { node.Kill(); node.Stop() })
	node.Process.Stop() // the first start wrote an advanced.config of its own
	rig.Check(t, os.WriteFile(node.Dir+"/advanced.config", []byte(read(t, "deploy/rabbitmq/advanced.config")), 0o600))
	rig.Check(t, node.Restart(t.Context()))

	as := func(user string) string {
		return "amqp://" + user + ":secret@" + localstack.Loopback(node.Port) + "/%2F"
	}
	p := production{node: node, producerURL: as("redial-producer"), resultsURL: as("redial-results"), redial: rig.New(t, "")}
	for _, user := range []string{"redial", "redial-producer", "redial-results"} {
		p.control(t, "add_user", user, "secret")
	}
	for file, user := range map[string]string{"permissions.json": "redial-producer", "permissions-results.json": "redial-results"} {
		permissions, err := filepath.Abs("deploy/rabbitmq/" + file)
		rig.Check(t, err)
		p.control(t, "import_definitions", permissions)
		rig.Eventually(t, "the import has ended", func() bool { return strings.Contains(p.control(t, "list_permissions"), user) })
	}

	dir, env := checkConfig(t, read(t, "deploy/compose/redial/config.toml")), p.redial.Env
	env["REDIAL_CONFIG"], env["REDIAL_NAMESPACE"], env["REDIAL_RABBITMQ_URLS"] = dir+"/config.toml", "redial", as("redial")
	env["REDIAL_RESULTS_QUEUE"] = "true"
	p.redial.API, p.producerToken = p.redial.Client(read(t, dir+"/operator.token")), strings.TrimSpace(read(t, dir+"/producer.token"))
	p.redial.Start()
	return p
}

func (p production) control(t *testing.T, arguments ...string) string {
	t.Helper()
	printed, err := p.node.Control(t.Context(), arguments...)
	rig.Check(t, err)
	return printed
}

func TestOnTheProductionBroker(t *testing.T) {
	p := startProduction(t)
	t.Run("the settings are in force", func(t *testing.T) {
		settings := p.control(t, "eval", "[application:get_env(rabbit, Key, unset) || Key <- [dead_letter_worker_consumer_prefetch, max_message_size, consumer_timeout]] ++ [rabbit_disk_monitor:get_disk_free_limit()].")
		find(t, settings, `^(\[1000,16777216,1800000,2000000000\])$`)
	})
	t.Run("Redial's account is enough for the ladder", func(t *testing.T) { deliversOne(t, p.redial) })
	t.Run("the producer's account is refused all but the intake", func(t *testing.T) {
		expectRefusals(t, p.producerURL, "read the results", func(c *amqp.Channel) error { _, _, err := c.Get("redial.results", false); return err })
	})
	t.Run("the results' account is refused all but their queue", func(t *testing.T) {
		expectRefusals(t, p.resultsURL, "publish to the intake", publish("redial.intake", ""))
	})
	t.Run("the example consumer keeps each result once", p.testResultsConsumer)
	t.Run("each example reaches the merchant", p.testExamples)
	t.Run("the outbox sends what was committed, once", p.testOutbox)
	p.redial.Stop() // or it would mend what the rest breaks
	t.Run("each example fails unless the broker has the message", p.testExamplesFail)
}

func publish(exchange, key string) func(*amqp.Channel) error {
	return func(c *amqp.Channel) error {
		if err := c.Publish(exchange, key, false, false, amqp.Publishing{Body: []byte("{}")}); err != nil {
			return err
		}
		return c.Qos(1, 0, false) // a publish has no answer, so wait for that of the next method
	}
}

// expectRefusals tries what only Redial's own account may do, and one act more.
func expectRefusals(t *testing.T, url, name string, act func(*amqp.Channel) error) {
	for name, act := range map[string]func(*amqp.Channel) error{
		name:                          act,
		"publish to a queue":          publish("", "redial.ready"),
		"publish to another exchange": publish("amq.fanout", ""),
		"read":                        func(c *amqp.Channel) error { _, _, err := c.Get("redial.intake", false); return err },
		"purge":                       func(c *amqp.Channel) error { _, err := c.QueuePurge("redial.exhausted", false); return err },
		"bind":                        func(c *amqp.Channel) error { return c.QueueBind("redial.intake", "", "amq.fanout", false, nil) },
		"unbind":                      func(c *amqp.Channel) error { return c.QueueUnbind("redial.intake", "", "redial.intake", nil) },
		"delete":                      func(c *amqp.Channel) error { return c.ExchangeDelete("redial.intake", false, false) },
		"declare": func(c *amqp.Channel) error {
			_, err := c.QueueDeclare("redial.mine", true, false, false, false, nil)
			return err
		},
	} {
		channel, err := rig.Connect(t, url, "redial").Channel()
		rig.Check(t, err)
		closed := channel.NotifyClose(make(chan *amqp.Error, 1))
		err = act(channel)
		if err != nil {
			err = <-closed
		}
		if refusal, ok := errors.AsType[*amqp.Error](err); !ok || refusal.Code != amqp.AccessRefused {
			t.Errorf("%s: got %v, want access refused", name, err)
		}
	}
}

func TestRedisLoadsTheProductionSettings(t *testing.T) {
	settings, path := read(t, "deploy/redis/redis.conf"), t.TempDir()+"/redis.conf"
	find(t, settings, `^appendonly (yes)$`) // a private server has it on whatever the file says
	// Other values come first, so that a default cannot pass for the file's.
	rig.Check(t, os.WriteFile(path, []byte("maxmemory-policy allkeys-lru\nappendfsync no\n"+settings), 0o600))
	server, err := localstack.StartRedis(t.Context(), t.TempDir(), path)
	rig.Check(t, err)
	t.Cleanup(server.Kill)
	client := redis.NewClient(&redis.Options{Addr: localstack.Loopback(server.Port)})
	defer func() { _ = client.Close() }()
	for key, want := range map[string]string{"maxmemory-policy": "noeviction", "appendfsync": "everysec"} {
		if got, err := client.ConfigGet(t.Context(), key).Result(); got[key] != want {
			t.Errorf("%s is %q (%v), want %s", key, got[key], err, want)
		}
	}
}
