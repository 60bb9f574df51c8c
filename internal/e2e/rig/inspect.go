package rig

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/redial-notifier/redial/notifier/wire"
)

// SendMany submits copies of a notification, and returns their ids in order.
func (r *Redial) SendMany(count int, notification wire.Notification) []string {
	r.t.Helper()
	return r.SendAll(slices.Repeat([]wire.Notification{notification}, count)...)
}

// SendAll submits notifications in batches, and returns their ids in order.
func (r *Redial) SendAll(notifications ...wire.Notification) (ids []string) {
	r.t.Helper()
	for batch := range slices.Chunk(notifications, 100) {
		results, err := r.API.SendBatch(r.t.Context(), batch)
		Check(r.t, err)
		for _, result := range results {
			if result.Status != http.StatusAccepted {
				r.t.Fatalf("%+v", result)
			}
			ids = append(ids, result.ID)
		}
	}
	return ids
}

// SetPaused pauses or resumes a host.
func (r *Redial) SetPaused(host string, paused bool) {
	r.t.Helper()
	_, err := r.API.SetPaused(r.t.Context(), host, paused)
	Check(r.t, err)
}

// Cancel cancels notifications, one at a time.
func (r *Redial) Cancel(ids ...string) {
	r.t.Helper()
	for _, id := range ids {
		_, err := r.API.Cancel(r.t.Context(), id)
		Check(r.t, err)
	}
}

// Retry has notifications tried now, one at a time.
func (r *Redial) Retry(ids ...string) {
	r.t.Helper()
	for _, id := range ids {
		_, err := r.API.Retry(r.t.Context(), id, wire.Retarget{})
		Check(r.t, err)
	}
}

// Metrics returns one scrape.
func (r *Redial) Metrics() string {
	r.t.Helper()
	response, err := http.Get(r.URL + "/metrics")
	Check(r.t, err)
	defer func() { _ = response.Body.Close() }()
	scraped, err := io.ReadAll(response.Body)
	Check(r.t, err)
	return string(scraped)
}

// AwaitMetrics waits until one scrape has all the lines. One that ends in "…" may go on in any way.
func (r *Redial) AwaitMetrics(lines ...string) {
	r.t.Helper()
	var scraped string
	isMissing := func(line string) bool { return !strings.Contains(scraped, "\n"+strings.TrimSuffix(line+"\n", "…\n")) }
	defer func() {
		if slices.ContainsFunc(lines, isMissing) {
			r.t.Logf("the last scrape:\n%s", scraped)
		}
	}()
	Eventually(r.t, fmt.Sprintf("the metrics have %q", lines), func() bool {
		scraped = r.Metrics()
		return !slices.ContainsFunc(lines, isMissing)
	})
}

// Key is the full name of one of the namespace's Redis keys, such as "r:ID".
func (r *Redial) Key(name string) string { return "{" + r.Namespace() + "}:" + name }

// Warns reports whether one of a status's warnings has all the parts.
func Warns(status wire.Status, parts ...string) bool {
	return slices.ContainsFunc(status.Warnings, func(warning string) bool {
		return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(warning, part) })
	})
}

// AwaitWarning waits until one of the status's warnings has all the parts.
func (r *Redial) AwaitWarning(parts ...string) {
	r.t.Helper()
	r.Status(fmt.Sprintf("a warning says %q", parts), func(status wire.Status) bool { return Warns(status, parts...) })
}

// Messages counts those that wait in any queue.
func Messages(status wire.Status) (count int) {
	for _, queue := range status.Queues {
		count += queue.Depth
	}
	return count
}

// AwaitMessages waits until the queues together hold exactly count messages.
func (r *Redial) AwaitMessages(count int) wire.Status {
	r.t.Helper()
	return r.Status(fmt.Sprintf("the queues hold %d messages", count), func(status wire.Status) bool {
		return len(status.Queues) > 0 && Messages(status) == count
	})
}

// AwaitFormat waits until the namespace has a stored format.
func (r *Redial) AwaitFormat(format int) {
	r.t.Helper()
	r.Status(fmt.Sprint("the namespace has format ", format), func(status wire.Status) bool { return status.Format == format })
}

// Purge empties queues such as "delay.1h", and returns how many messages that destroyed.
func (b *Broker) Purge(queues ...string) (destroyed int) {
	b.t.Helper()
	for _, queue := range queues {
		Check(b.t, b.Use(func(channel *amqp.Channel) error {
			messages, err := channel.QueuePurge(b.namespace+"."+queue, false)
			destroyed += messages
			return err
		}))
	}
	return destroyed
}

// Bodies returns those of all the messages that wait in a queue, and leaves them there.
func (b *Broker) Bodies(queue string) (bodies []string) {
	b.t.Helper()
	Check(b.t, b.Use(func(channel *amqp.Channel) error {
		for {
			message, found, err := channel.Get(b.namespace+"."+queue, false)
			if !found {
				return err
			}
			bodies = append(bodies, string(message.Body))
		}
	}))
	return bodies
}
