package feed

import (
	"context"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/noop"
)

// labelledTracer sets the label at a span's start, where a sampler can see it.
type labelledTracer struct {
	trace.Tracer
	label attribute.KeyValue
}

func newLabelledTracer(provider trace.TracerProvider, key, label string) trace.Tracer {
	if provider == nil {
		provider = noop.NewTracerProvider()
	}
	return labelledTracer{provider.Tracer("github.com/aggregator/aggregator/feed"), attribute.String(key, label)}
}

func (t labelledTracer) Start(ctx context.Context, name string, opts ...trace.SpanStartOption) (context.Context, trace.Span) {
	opts = append([]trace.SpanStartOption{trace.WithAttributes(t.label)}, opts...)
	return t.Tracer.Start(ctx, t.label.Value.AsString()+" "+name, opts...)
}
