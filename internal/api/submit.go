package api

import (
	"context"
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
	return propagation.TraceContext{}.Extract(context.WithoutCancel(r.Context()), propagation.HeaderCarrier(r.Header))
}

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
	notification, err := wire.Parse(body)
	if err != nil {
		return nil, err
	}
	if notification.ID == "" {
		notification.ID = strings.Trim(r.Header.Get("Idempotency-Key"), `"`) // the IETF's draft quotes it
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
	for i, document := range documents {
		if notification, err := wire.Parse(document); err != nil {
			results[i] = wire.BatchResult{ID: notification.ID, Status: statusOf(err), Error: err.Error()}
		} else {
			notifications, parsed = append(notifications, notification), append(parsed, &results[i])
		}
	}
	for i, receipt := range s.engine.Accept(acceptContext(r), caller, notifications...) {
		*parsed[i] = wire.BatchResult{ID: receipt.Record.ID, Status: receiptStatus(receipt)}
		if receipt.Err != nil {
			parsed[i].Error = receipt.Err.Error()
		}
	}
	return respond(http.StatusOK, wire.BatchResults{Results: results}), nil
}
