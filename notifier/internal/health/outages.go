package health

import (
	"context"
	"errors"
	"time"

	"github.com/redial-notifier/redial/notifier/wire"
	"github.com/redial-notifier/redial/tiers"
)

// probePatience is how long RabbitMQ may take over a simple question before it counts as away.
const probePatience = 3 * time.Second

var errBrokerSilent = errors.New("RabbitMQ: it is connected, but does not answer")

// What each outage means to the people who wait for callbacks.
const (
	withoutRedis = "Redis is away. Submissions over HTTP get 503, and those over AMQP wait in the intake queue. " +
		"No attempt starts. Nothing that was accepted is lost, and deliveries go on by themselves once it is back."
	withoutRabbitMQ = "RabbitMQ is away. Submissions over HTTP get 503, and none arrives over AMQP. " +
		"While Redis answers, deliveries go on from its copy, later than usual. Nothing that was accepted is lost."
	withoutDatabase = "The database cannot be used. Submissions and deliveries go on, and what ends stays in Redis until it can be archived. " +
		"Searches that need the archive may be refused, and the report falls behind."
)

// ProbeBroker notices a RabbitMQ that has frozen, long before its connection is given up.
func (i *Instance) ProbeBroker(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, probePatience)
	defer cancel()
	_, err := i.Broker.Depth(ctx, tiers.Intake)
	i.brokerSilent.Store(errors.Is(err, context.DeadlineExceeded))
	return nil
}

// BrokerErr says why RabbitMQ cannot be used now, or is nil.
func (i *Instance) BrokerErr() error {
	err := i.Broker.Err()
	if err == nil && i.brokerSilent.Load() {
		return errBrokerSilent
	}
	return err
}

// RedisOutage describes an error of Redis for an operator.
func RedisOutage(err error) wire.Outage {
	return wire.Outage{Store: wire.StoreRedis, Meaning: withoutRedis, Error: err.Error()}
}

// RabbitMQOutage describes an error of RabbitMQ for an operator.
func RabbitMQOutage(err error) wire.Outage {
	return wire.Outage{Store: wire.StoreRabbitMQ, Meaning: withoutRabbitMQ, Error: err.Error()}
}

// Outages lists the stores that did not answer the last time that they were asked.
func (i *Instance) Outages() (outages []wire.Outage) {
	if err := i.Redis.Err(); err != nil {
		outages = append(outages, RedisOutage(err))
	}
	if err := i.BrokerErr(); err != nil {
		outages = append(outages, RabbitMQOutage(err))
	}
	return append(outages, i.DatabaseOutages()...)
}

// DatabaseOutages has one entry while the instance cannot use the archive.
func (i *Instance) DatabaseOutages() []wire.Outage {
	if err := i.Archive.Problem(); err != nil {
		return []wire.Outage{{Store: wire.StoreDatabase, Meaning: withoutDatabase, Error: err.Error()}}
	}
	return nil
}
