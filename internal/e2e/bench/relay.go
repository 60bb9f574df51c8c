package main

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"

	amqp "github.com/rabbitmq/amqp091-go"
)

const relayWorkers = 256

// relay is the baseline: HTTP in, one confirmed persistent publish to a quorum queue, workers that POST and
// acknowledge, one TTL queue for failures, and nothing else.
func relay(listen, brokerURL, namespace string) error {
	ready, delay := namespace+".ready", namespace+".delay.5s"
	publishing, consuming := must(must(amqp.Dial(brokerURL)).Channel()), must(must(amqp.Dial(brokerURL)).Channel())
	must(publishing.QueueDeclare(ready, true, false, false, false, amqp.Table{"x-queue-type": "quorum"}))
	must(publishing.QueueDeclare(delay, true, false, false, false, amqp.Table{"x-queue-type": "quorum", "x-message-ttl": 5000,
		"x-dead-letter-exchange": "", "x-dead-letter-routing-key": ready, "x-dead-letter-strategy": "at-least-once", "x-overflow": "reject-publish"}))
	check(publishing.Confirm(false), consuming.Qos(relayWorkers, 0, false))
	publish := func(queue string, document []byte) bool {
		return must(publishing.PublishWithDeferredConfirm("", queue, false, false, amqp.Publishing{DeliveryMode: amqp.Persistent, Body: document})).Wait()
	}

	deliveries := must(consuming.Consume(ready, "", false, false, false, false, nil))
	merchants := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: relayWorkers}}
	for range relayWorkers {
		go func() {
			for delivery := range deliveries {
				if forward(merchants, delivery.Body) || publish(delay, delivery.Body) {
					check(delivery.Ack(false))
				}
			}
		}()
	}
	return http.ListenAndServe(listen, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost && publish(ready, must(io.ReadAll(r.Body))) {
			w.WriteHeader(http.StatusAccepted)
		}
	}))
}

func forward(merchants *http.Client, document []byte) bool {
	var notification struct {
		NotifyURL string          `json:"notify_url"`
		Body      json.RawMessage `json:"body"`
	}
	check(json.Unmarshal(document, &notification))
	response, err := merchants.Post(notification.NotifyURL, "application/json", bytes.NewReader(notification.Body))
	return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
}
