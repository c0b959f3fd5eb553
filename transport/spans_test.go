package transport_test

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/codes"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/aggregator/aggregator/book"
	"github.com/aggregator/aggregator/transport"
)

func (r *rig) ended(name string) []sdktrace.ReadOnlySpan {
	return slices.DeleteFunc(r.spans.Ended(), func(s sdktrace.ReadOnlySpan) bool { return s.Name() != "toy "+name })
}

func (r *rig) span(name string) sdktrace.ReadOnlySpan {
	r.t.Helper()
	spans := r.ended(name)
	require.Len(r.t, spans, 1, name)
	return spans[0]
}

func attributes(span sdktrace.ReadOnlySpan) map[string]string {
	values := map[string]string{}
	for _, attribute := range span.Attributes() {
		values[string(attribute.Key)] = fmt.Sprint(attribute.Value.AsInterface())
	}
	return values
}

func TestConnectEndsWhenItsBooksAreLive(t *testing.T) {
	inBubble(t, func(t *testing.T, r *rig) {
		r.start()
		r.say("book A 1")
		pass(time.Second)
		assert.Empty(t, r.ended("connect"))
		r.say("book B 1")

		connect := r.span("connect")
		assert.Equal(t, time.Second, connect.EndTime().Sub(connect.StartTime()))
		assert.Equal(t, connect.SpanContext().TraceID().String(), r.opts.Monitor.Stats().TraceID)
		var children []string
		for _, span := range r.spans.Ended() {
			assert.Equal(t, "toy", attributes(span)["venue"])
			assert.Equal(t, codes.Unset, span.Status().Code)
			if span.Parent().Equal(connect.SpanContext()) {
				children = append(children, span.Name())
			}
		}
		assert.Equal(t, []string{"toy dial", "toy subscribe", "toy sync", "toy sync"}, children)
	})
}

func TestAFailedConnectSaysWhy(t *testing.T) {
	inBubble(t, func(t *testing.T, r *rig) {
		r.Refuse(http.StatusUnavailableForLegalReasons, nil, "<html>")
		r.start()
		want := sdktrace.Status{Code: codes.Error, Description: "handshake refused: HTTP 451 Unavailable For Legal Reasons"}
		for _, name := range []string{"dial", "connect", "withdraw"} {
			assert.Equal(t, want, r.span(name).Status(), name)
		}
	})
}

func TestAStreamSpanSumsUpTenSeconds(t *testing.T) {
	inBubble(t, func(t *testing.T, r *rig) {
		r.start()
		r.say("book A 1", "book B 1", "late 0s", "late 2s")
		spans := len(r.spans.Ended())
		pass(10 * time.Second)

		stream := r.span("stream")
		assert.Len(t, r.spans.Ended(), spans+1)
		assert.Equal(t, map[string]string{
			"venue": "toy", "connection": "0", "messages": "4", "bytes": "30", "max_lag_ms": "2000", "books_live": "2",
		}, attributes(stream))
		assert.Equal(t, r.span("connect").SpanContext(), stream.Links()[0].SpanContext)
	})
}

func TestAResyncJoinsTheTraceOfItsWithdrawal(t *testing.T) {
	inBubble(t, func(t *testing.T, r *rig) {
		var last transport.Transition
		r.opts.Monitor.OnChange = func(changes []transport.Transition) { last = changes[0] }
		r.start()
		r.say("book A 1", "book B 1", "gap A")
		withdraw := r.span("withdraw")
		assert.Equal(t, sdktrace.Status{Code: codes.Error, Description: "a gap"}, withdraw.Status())
		assert.Equal(t, "out_of_sync", attributes(withdraw)["reason"])
		assert.Equal(t, transport.Transition{
			Instrument: "A-USD", Reason: book.OutOfSync, Detail: "a gap", TraceID: withdraw.SpanContext().TraceID().String(),
		}, last)

		pass(time.Second)
		r.say("book A 2")
		resync := r.span("resync")
		assert.Equal(t, withdraw.SpanContext(), resync.Parent())
		for _, span := range []sdktrace.ReadOnlySpan{withdraw, resync} {
			assert.Equal(t, r.span("connect").SpanContext(), span.Links()[0].SpanContext)
		}
	})
}

func TestStoppingLeavesNoSpanOpenAndIsNoFault(t *testing.T) {
	inBubble(t, func(t *testing.T, r *rig) {
		r.start()
		r.say("book A 1")
		r.stop()
		assert.Len(t, r.spans.Ended(), len(r.spans.Started()))
		for _, span := range r.spans.Ended() {
			assert.Equal(t, codes.Unset, span.Status().Code, span.Name())
		}
		assert.NotContains(t, r.log.String(), "WARN")
	})
}
