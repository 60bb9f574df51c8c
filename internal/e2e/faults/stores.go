package faults

import (
	"context"
	"errors"
	"net/http"
	"os"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"

	"github.com/redial-notifier/redial/internal/e2e/rig"
	"github.com/redial-notifier/redial/internal/localstack"
	"github.com/redial-notifier/redial/notifier/wire"
)

// GiveRedis points an instance that has yet to start at a Redis of its own, which the test may harm through the returned client.
func GiveRedis(t testing.TB, instance *rig.Redial, arguments ...string) *redis.Client {
	server := StartRedis(t, arguments...)
	instance.Env["REDIAL_REDIS_URL"] = server.URL()
	return Client(t, server)
}

// GiveRabbitMQ points an instance that has yet to start at a RabbitMQ of its own.
func GiveRabbitMQ(t testing.TB, instance *rig.Redial) *localstack.RabbitMQ {
	node := StartRabbitMQ(t, localstack.RabbitMQOptions{})
	instance.Env["REDIAL_RABBITMQ_URLS"] = node.URL()
	return node
}

// Wipe kills a node, and brings it back with no data.
func Wipe(t testing.TB, node *localstack.RabbitMQ) {
	t.Helper()
	node.Kill()
	rig.Check(t, os.RemoveAll(node.DataDir()))
	rig.Check(t, node.Restart(t.Context()))
}

// AwaitNothingStored waits until no message is left, nor any record or tombstone that a message could still meet.
func AwaitNothingStored(t testing.TB, instance *rig.Redial, client *redis.Client) {
	t.Helper()
	rig.Eventually(t, "no record or tombstone is left", func() bool {
		for _, pattern := range []string{"r:*", "t:*", "tombstones"} {
			keys, err := client.Keys(t.Context(), instance.Key(pattern)).Result()
			if err != nil || len(keys) > 0 {
				return false
			}
		}
		return true
	})
	instance.AwaitMessages(0)
}

// AwaitWorkers sends one more notification, to a merchant of its own, and waits until it is delivered.
// Whatever stood before it in the ready queue has then been taken, so a request that must not be made has had its chance.
func AwaitWorkers(t testing.TB, instance *rig.Redial) {
	t.Helper()
	merchant := rig.NewMerchant(t, rig.Status(http.StatusOK, ""))
	instance.Reaches(instance.Send(wire.Notification{NotifyURL: merchant.URL}), wire.Delivered)
}

// PlantOldInstance lists a live instance of the first release, which reads only format 1, until remove is called.
func PlantOldInstance(t testing.TB, instance *rig.Redial, client *redis.Client) (remove func()) {
	t.Helper()
	const heartbeat = `local now = redis.call('TIME')[1] * 1000
		return redis.call('HSET', KEYS[1], 'old', cmsgpack.pack({beat = 1, seen = now, passed = now, about = '{"name":"old"}'}))`
	instances := instance.Key("instances")
	beat := func() error { return client.Eval(context.Background(), heartbeat, []string{instances}).Err() }
	rig.Check(t, beat())
	alive, die := context.WithCancel(t.Context())
	var beating errgroup.Group
	beating.Go(func() (err error) {
		for tick := time.Tick(250 * time.Millisecond); err == nil && alive.Err() == nil; <-tick {
			err = beat()
		}
		return err
	})
	remove = func() {
		die()
		rig.Check(t, errors.Join(beating.Wait(), client.HDel(context.Background(), instances, "old").Err()))
	}
	t.Cleanup(remove)
	return remove
}

// Throughout fails the test unless every status, for a while, passes the check. It is for what must not happen.
func Throughout(t testing.TB, instance *rig.Redial, period time.Duration, what string, holds func(wire.Status) bool) {
	t.Helper()
	for end := time.Now().Add(period); time.Now().Before(end); time.Sleep(250 * time.Millisecond) {
		status, err := instance.API.Status(t.Context())
		rig.Check(t, err)
		if !holds(status) {
			t.Fatalf("it is not so that %s: format %d, %v %v %+v %q", what, status.Format, status.Counts, status.Queues, status.OneCopy, status.Warnings)
		}
	}
}
