//go:build chaos

package chaos

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redial-notifier/redial/internal/e2e/faults"
	"github.com/redial-notifier/redial/internal/e2e/rig"
	"github.com/redial-notifier/redial/internal/localstack"
	"github.com/redial-notifier/redial/tiers"
)

// RabbitMQ 3.10 goes on refusing a channel whose first message to a queue came while that queue's leader was down.
// An election is over in a moment, so this test holds it up by keeping a second node down.
func TestAQueueThatIsFirstPublishedToDuringAnElectionTakesMessagesAfterIt(t *testing.T) {
	t.Parallel()
	leader := faults.StartRabbitMQ(t, localstack.RabbitMQOptions{Name: "node0"})
	survivor, latecomer := joinCluster(t, "node1", leader), joinCluster(t, "node2", leader)
	namespace := rand.Text()
	connectBroker(t, namespace, leader) // a queue is led by the node through which it was declared
	broker := connectBroker(t, namespace, survivor)
	publishWithin := func(patience time.Duration) error {
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		defer cancel()
		return broker.Publish(ctx, tiers.Exhausted, []byte("{}"))
	}

	connected := time.Now()
	latecomer.Kill()
	leader.Kill()
	rig.Eventually(t, "the broker refuses a message", func() bool {
		return strings.Contains(fmt.Sprint(publishWithin(time.Second)), "did not confirm it")
	})
	rig.Check(t, latecomer.Restart(t.Context()))
	rig.Check(t, publishWithin(rig.Patience))
	if time.Since(connected) > broker.Uptime() {
		t.Error("the broker has connected again, which interrupts its consumers")
	}
}

func connectBroker(t *testing.T, namespace string, node *localstack.RabbitMQ) *tiers.Broker {
	broker, err := tiers.New(tiers.Options{Namespace: namespace, URLs: []string{node.URL()}, Logger: slog.New(slog.NewTextHandler(t.Output(), nil))})
	rig.Check(t, err)
	var running sync.WaitGroup
	running.Go(func() { broker.Run(t.Context()) })
	t.Cleanup(running.Wait)
	rig.Eventually(t, "the broker has connected", func() bool { return broker.Err() == nil })
	return broker
}
