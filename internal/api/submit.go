package api

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"go.opentelemetry.io/otel/propagation"

	"github.com/redial-notifier/redial/notifier"
	"github.com/redial-notifier/redial/notifier/wire"
)

// bytesPerBatchItem is what a notification, its receipt and its result take in memory, however short its text is.
const bytesPerBatchItem = 512

// acceptContext joins the producer's trace. It outlives a caller that hangs up,
// as an acceptance that is cut short leaves a record whose message comes only after the grace.
func acceptContext(r call) context.Context {
	ctx, parent := context.WithoutCancel(r.Context()), r.Header.Get("Traceparent")
	if parent == "" {
		return ctx
	}
	return propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{
		"traceparent": parent, "tracestate": strings.Join(r.Header.Values("Tracestate"), ","), // it may come in parts
	})
}

// idempotencyKey leaves out the quotes that the IETF's draft puts around it.
func idempotencyKey(r call) string { return strings.Trim(r.Header.Get("Idempotency-Key"), `"`) }

func receiptStatus(receipt notifier.Receipt) int {
	switch {
	case receipt.Err != nil:
		return statusOf(receipt.Err)
	case receipt.Repeated:
		return http.StatusOK
	}
	return http.StatusAccepted
}

func (s *Server) submit(r call, caller notifier.Caller) (answer, error) {
	body, err := readBody(r)
	if err != nil {
		return nil, err
	}
	notification, err := wire.ParseSubmission(body)
	if err != nil {
		return nil, err
	}
	if key := idempotencyKey(r); notification.ID == "" && key != "" {
		notification.ID = wire.IDForKey(key)
	}
	receipt := s.engine.Accept(acceptContext(r), caller, notification)[0]
	return respond(receiptStatus(receipt), receipt.Record), receipt.Err
}

func (s *Server) submitBatch(r call, caller notifier.Caller) (answer, error) {
	body, err := readBody(r)
	if err != nil {
		return nil, err
	}
	documents, err := wire.ParseBatch(body)
	if err != nil {
		return nil, err
	}
	if err := r.exchange.grow(len(documents)*bytesPerBatchItem, 0, false); err != nil {
		return nil, err
	}
	results, notifications := make([]wire.BatchResult, len(documents)), make([]wire.Notification, 0, len(documents))
	var parsed []*wire.BatchResult
	key, alike := idempotencyKey(r), map[string]int{}
	for i, document := range documents {
		notification, err := wire.ParseSubmission(document)
		if err != nil {
			results[i] = wire.BatchResult{ID: notification.ID, Status: statusOf(err), Error: err.Error()}
			continue
		}
		if notification.ID == "" && key != "" {
			// The id comes from the content and not the position, so that any part of the batch can be sent again.
			digest := notification.Digest()
			alike[digest]++
			notification.ID = wire.IDForKey(fmt.Sprintf("%s#%s#%d", key, digest, alike[digest]))
		}
		notifications, parsed = append(notifications, notification), append(parsed, &results[i])
	}
	for i, receipt := range s.engine.Accept(acceptContext(r), caller, notifications...) {
		*parsed[i] = wire.BatchResult{ID: receipt.Record.ID, Status: receiptStatus(receipt)}
		if receipt.Err != nil {
			parsed[i].Error = receipt.Err.Error()
		}
	}
	return respond(http.StatusOK, wire.BatchResults{Results: results}), nil
}
