package faults

import (
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/redial-notifier/redial/internal/e2e/rig"
)

// Quick are the faults that need no RabbitMQ of their own, and no long outage.
var Quick = []Fault{
	{Name: "Redial: kill -9", Repeats: InFlight, Strike: func(tr *Trial) {
		tr.Publish(20)
		tr.AwaitRequests(1)
		tr.Instances[0].Kill()
		tr.Instances[0].Start()
	}},
	{Name: "Redis: kill -9", Repeats: InFlight, Strike: func(tr *Trial) {
		// Under everysec, a busy disk would make this a loss of data, which is another fault. Now Redis writes before it answers.
		rig.Check(tr, Client(tr, tr.Redis).ConfigSet(tr.Context(), "appendfsync", "no").Err())
		tr.AwaitRequests(1)
		tr.Redis.Kill()
		tr.Publish(20)
		tr.AwaitRefusal()
		rig.Check(tr, tr.Redis.Restart(tr.Context()))
	}},
	{Name: "Redis: FLUSHALL and SCRIPT FLUSH", Repeats: Forgotten, Strike: func(tr *Trial) {
		client := Client(tr, tr.Redis)
		tr.AwaitRequests(1)
		tr.EmptyRedis()
		rig.Check(tr, client.ScriptFlush(tr.Context()).Err())
	}},
	{Name: "RabbitMQ: every queue purged", Strike: func(tr *Trial) {
		tr.EachQueue(func(channel *amqp.Channel, name string) (int, error) { return channel.QueuePurge(name, false) },
			"delay.1s", "delay.2s", "delay.7s", "ready", "exhausted")
	}},
	{Name: "RabbitMQ: connections cut", Needs: Proxies, Strike: func(tr *Trial) { tr.RabbitMQProxy.Cut(tr.AwaitRefusal) }},
}

// EachQueue purges or deletes queues by hand, and requires that to have destroyed messages.
func (tr *Trial) EachQueue(harm func(channel *amqp.Channel, name string) (messages int, err error), queues ...string) {
	broker, destroyed := tr.Broker(), 0
	for _, queue := range queues {
		rig.Check(tr, broker.Use(func(channel *amqp.Channel) error {
			messages, err := harm(channel, tr.Instances[0].Namespace()+"."+queue)
			destroyed += messages
			return err
		}))
	}
	if destroyed == 0 {
		tr.Errorf("%v held no message to destroy", queues)
	}
}
