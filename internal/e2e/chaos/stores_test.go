//go:build chaos

package chaos

import (
	"os"
	"syscall"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/redial-notifier/redial/internal/e2e/faults"
	"github.com/redial-notifier/redial/internal/e2e/rig"
	"github.com/redial-notifier/redial/internal/localstack"
)

var (
	killRabbitMQ = faults.Fault{Name: "RabbitMQ: kill -9 while tiers expire", Needs: faults.OwnRabbitMQ, Strike: func(tr *faults.Trial) {
		tr.Publish(20)
		tr.RabbitMQ.Kill()
		tr.AwaitRefusal()
		rig.Check(tr, tr.RabbitMQ.Restart(tr.Context()))
	}}
	deleteReady = faults.Fault{Name: "RabbitMQ: ready and exhausted deleted", Strike: func(tr *faults.Trial) {
		broker := tr.Broker()
		rig.Eventually(tr, "exhausted has a message", func() bool { return broker.Depth("exhausted") > 0 })
		tr.EachQueue(deleteQueue, "exhausted", "ready")
	}}
)

var rabbitMQFaults = []faults.Fault{
	killRabbitMQ,
	deleteReady,
	{Name: "RabbitMQ: back with no data", Needs: faults.OwnRabbitMQ, Strike: (*faults.Trial).WipeRabbitMQ},
	{Name: "RabbitMQ: a tier deleted", Strike: func(tr *faults.Trial) { tr.EachQueue(deleteQueue, "delay.2s") }},
	{Name: "RabbitMQ: memory alarm", Needs: faults.OwnRabbitMQ, Strike: func(tr *faults.Trial) {
		control(tr, tr.RabbitMQ, "set_vm_memory_high_watermark", "0.000001")
		tr.AwaitRefusal()
		awaitUnready(tr)
		control(tr, tr.RabbitMQ, "set_vm_memory_high_watermark", "0.4")
	}},
	{Name: "RabbitMQ: connections stalled", Needs: faults.Proxies, Strike: func(tr *faults.Trial) { tr.RabbitMQProxy.Stall(tr.AwaitRefusal) }},
	{Name: "RabbitMQ: replies dropped", Needs: faults.Proxies, Strike: func(tr *faults.Trial) {
		tr.RabbitMQProxy.DropReplies(func() {
			tr.AwaitRefusal()
			awaitUnready(tr)
		})
	}},
}

var redisFaults = []faults.Fault{
	{Name: "Redis: rolled back to a snapshot", Repeats: faults.Forgotten, Strike: func(tr *faults.Trial) {
		// With this setting Redis writes each change before it answers, so the snapshot has all that was recorded before it.
		rig.Check(tr, faults.Client(tr, tr.Redis).ConfigSet(tr.Context(), "appendfsync", "always").Err())
		snapshot, taken := tr.TempDir(), time.Now()
		tr.Redis.Signal(syscall.SIGSTOP)
		rig.Check(tr, os.CopyFS(snapshot, os.DirFS(tr.Redis.Dir)))
		tr.Redis.Signal(syscall.SIGCONT)
		rig.Check(tr, faults.Client(tr, tr.Redis).ConfigSet(tr.Context(), "appendfsync", "everysec").Err())
		tr.AwaitRequests(400)
		tr.LoseRedis(taken, tr.Redis.Kill)
		rig.Check(tr, os.RemoveAll(tr.Redis.Dir))
		rig.Check(tr, os.Rename(snapshot, tr.Redis.Dir))
		rig.Check(tr, tr.Redis.Restart(tr.Context()))
	}},
	{Name: "Redis: out of memory", Strike: func(tr *faults.Trial) {
		client := faults.Client(tr, tr.Redis)
		rig.Check(tr, client.ConfigSet(tr.Context(), "maxmemory", "1").Err())
		tr.AwaitRefusal()
		tr.AwaitServed() // what was accepted finishes meanwhile
		rig.Check(tr, client.ConfigSet(tr.Context(), "maxmemory", "0").Err())
	}},
	{Name: "Redis: connections cut past a lease", Needs: faults.Proxies | faults.Sibling, Repeats: faults.InFlight, Strike: func(tr *faults.Trial) {
		tr.RedisProxy.Cut(func() {
			tr.AwaitRefusal()
			awaitUnready(tr)
			time.Sleep(faults.Lease)
		})
	}},
	{Name: "Redis: connections stalled", Needs: faults.Proxies, Repeats: faults.InFlight, Strike: func(tr *faults.Trial) {
		tr.RedisProxy.Stall(tr.AwaitRefusal)
	}},
	{Name: "Redis: replies dropped", Needs: faults.Proxies, Repeats: faults.InFlight, Strike: func(tr *faults.Trial) {
		tr.RedisProxy.DropReplies(tr.AwaitRefusal)
	}},
}

func deleteQueue(channel *amqp.Channel, name string) (int, error) {
	return channel.QueueDelete(name, false, false, false)
}

func control(t testing.TB, node *localstack.RabbitMQ, arguments ...string) string {
	output, err := node.Control(t.Context(), arguments...)
	rig.Check(t, err)
	return output
}

func awaitUnready(tr *faults.Trial) {
	rig.Eventually(tr, "it is not ready", func() bool { return !tr.Instances[0].Ready() })
}
