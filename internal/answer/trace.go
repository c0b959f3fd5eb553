package answer

import (
	"context"
	"slices"
	"time"

	"github.com/shopspring/decimal"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/aggregator/aggregator/pricing"
)

const tracerName = "github.com/aggregator/aggregator/internal/answer"

// usage is what an answer made of each selected venue.
type usage struct {
	pricing.View
	legs []pricing.Leg // of a quote
}

// trace adds a child for each selected venue to the span in ctx.
func (u usage) trace(ctx context.Context, start time.Time) {
	tracer := trace.SpanFromContext(ctx).TracerProvider().Tracer(tracerName)
	record := func(venue string, attributes []attribute.KeyValue) {
		_, span := tracer.Start(ctx, Text(venue)+" price", trace.WithTimestamp(start),
			trace.WithAttributes(attribute.String("venue", Text(venue))), trace.WithAttributes(attributes...))
		span.End()
	}
	for i := range u.Sources {
		record(u.Sources[i].Venue, u.describe(&u.Sources[i]))
	}
	for _, e := range u.Excluded {
		if !slices.ContainsFunc(u.Sources, func(s pricing.Source) bool { return s.Venue == e.Venue }) {
			record(e.Venue, []attribute.KeyValue{
				attribute.Stringer("reason", e.Reason), attribute.String("detail", Text(e.Detail)),
			})
		}
	}
}

func (u usage) describe(source *pricing.Source) []attribute.KeyValue {
	attributes := []attribute.KeyValue{
		attribute.Float64("age_seconds", source.Market.Age.Seconds()),
		attribute.Int64("revision", int64(source.Market.Revision)),
	}
	if len(u.legs) > 0 {
		var base, total decimal.Decimal
		for _, leg := range u.legs {
			if leg.Source == source {
				base, total = base.Add(leg.Base.Decimal()), total.Add(leg.Total.Decimal())
			}
		}
		attributes = append(attributes, attribute.Stringer("base_amount", base), attribute.Stringer("total", total))
	}
	var makers []string
	for _, e := range u.Excluded {
		if e.Venue == source.Venue {
			makers = append(makers, Text(e.Maker))
		}
	}
	if len(makers) > 0 {
		attributes = append(attributes, attribute.StringSlice("makers_below_minimum", makers))
	}
	return attributes
}
