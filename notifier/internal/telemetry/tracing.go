package telemetry

import (
	"context"
	"maps"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/redial-notifier/redial/internal/webhook"
	"github.com/redial-notifier/redial/notifier/internal/stored"
)

// Tracer makes a span for each acceptance and, as its children, for each attempt. Its zero value does nothing.
type Tracer struct{ spans trace.Tracer }

// NewTracer takes nil for no tracing.
func NewTracer(provider trace.TracerProvider) Tracer {
	if provider == nil {
		return Tracer{}
	}
	return Tracer{provider.Tracer("github.com/redial-notifier/redial/notifier")}
}

func traceparentOf(ctx context.Context) string {
	carrier := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, carrier)
	return carrier["traceparent"]
}

// Resume returns a context in the trace that a traceparent header names.
func (t Tracer) Resume(ctx context.Context, traceparent string) context.Context {
	if t.spans == nil {
		return ctx
	}
	return propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{"traceparent": traceparent})
}

// StartAcceptance begins the span of count submissions. They keep its traceparent, so that their attempts join it.
func (t Tracer) StartAcceptance(ctx context.Context, count int) (traceparent string, end func()) {
	if t.spans == nil {
		return "", func() {}
	}
	ctx, span := t.spans.Start(ctx, "redial.accept", trace.WithSpanKind(trace.SpanKindProducer),
		trace.WithAttributes(attribute.Int("redial.notifications", count)))
	return traceparentOf(ctx), func() { span.End() }
}

// StartAttempt begins the span of a request. It returns the headers to send: the notification's own,
// and the span's traceparent unless the producer set one.
func (t Tracer) StartAttempt(e stored.Entry) (headers map[string]string, end func(webhook.Result)) {
	if t.spans == nil {
		return e.Notification.Headers, func(webhook.Result) {}
	}
	ctx, span := t.spans.Start(t.Resume(context.Background(), e.Traceparent), "redial.attempt", trace.WithSpanKind(trace.SpanKindClient),
		trace.WithAttributes(attribute.String("redial.id", e.ID), attribute.Int("redial.attempt", e.Attempts), attribute.String("server.address", e.Host)))
	headers = map[string]string{"traceparent": traceparentOf(ctx)}
	maps.Copy(headers, e.Notification.Headers)
	return headers, func(sent webhook.Result) {
		span.SetAttributes(attribute.String("redial.outcome", string(sent.Outcome)), attribute.Int("http.response.status_code", sent.Status))
		if sent.Error != "" {
			span.SetStatus(codes.Error, sent.Error)
		}
		span.End()
	}
}
