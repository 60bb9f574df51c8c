package main

import (
	"fmt"
	"sync/atomic"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// resultsPrefetch is that of docs/examples/results.py.
const resultsPrefetch = 200

// results compares the rate with results on the queue to that without. A round ends only once its last result has arrived.
func (b *bench) results() {
	plain := &series{name: "no results", perRequest: 1, start: func() *subject { return b.redial("") }}
	queued := &series{name: "results left on the queue", perRequest: 1, start: func() *subject { return b.withResults(countQueued) }}
	consumed := &series{name: "results consumed", perRequest: 1, start: func() *subject { return b.withResults(countConsumed) }}
	b.inTurns(plain, queued, consumed)
	for _, s := range []*series{plain, queued, consumed} {
		s.print(b.baseline())
	}
	fmt.Printf("with results on the queue, Redial keeps %.2f of its rate, and %.2f with their consumer on the same cores\n",
		queued.rate()/plain.rate(), consumed.rate()/plain.rate())
}

// withResults takes a way of counting the results that have arrived so far.
func (b *bench) withResults(counter func(_ *amqp.Channel, queue string) func() int) *subject {
	s, connection := b.redial("results.queue = true"), must(amqp.Dial(b.stack.RabbitMQ.URL()))
	arrived, wanted := counter(must(connection.Channel()), s.namespace+".results"), 0
	s.closers = append(s.closers, connection.Close)
	s.awaitResults = func(count int) {
		wanted += count
		b.until(5*time.Millisecond, func() bool { return arrived() >= wanted })
	}
	return s
}

func countQueued(channel *amqp.Channel, queue string) func() int {
	return func() int { return must(channel.QueueDeclarePassive(queue, true, false, false, false, nil)).Messages }
}

// countConsumed acknowledges a hundred at a time, as a consumer does that writes them to its database in batches.
func countConsumed(channel *amqp.Channel, queue string) func() int {
	check(channel.Qos(resultsPrefetch, 0, false))
	deliveries := must(channel.Consume(queue, "", false, false, false, false, nil))
	var consumed atomic.Int64
	go func() { // ends when the connection closes
		for delivery := range deliveries {
			if consumed.Add(1)%100 == 0 {
				_ = delivery.Ack(true) // the round would never end if this failed before its last result
			}
		}
	}()
	return func() int { return int(consumed.Load()) }
}
