package transport

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/aggregator/aggregator/book"
)

const (
	summaryEvery = 10 * time.Second
	namesShown   = 10
	// A trace must not grow for as long as a venue stays away.
	longestOutage = 5 * time.Minute
)

// outage is the withdrawal of a book that has not been live since. What is done about it joins its
// trace, so that one trace tells the whole incident.
type outage struct {
	withdrawal trace.SpanContext
	began      time.Time
}

func (o outage) orNewer(other outage) outage {
	if other.began.After(o.began) {
		return other
	}
	return o
}

// parent returns the span for a step to hang from, which is none once the outage is old.
func (o outage) parent(now time.Time) trace.SpanContext {
	if now.Sub(o.began) >= longestOutage {
		return trace.SpanContext{}
	}
	return o.withdrawal
}

// connSpans traces one connection. A span is exported only when it ends, so none lasts as long as
// the connection: connect ends when its books have come, and later spans link to it.
type connSpans struct {
	tracer    trace.Tracer
	ctx       context.Context // holds the connect span, for its children and for logs
	connect   trace.SpanContext
	attempt   trace.Span // nil once ended, like subscribe
	subscribe trace.Span
	syncing   int

	since           time.Time // the stretch that the next stream span covers
	messages, bytes int
	maxLag          time.Duration
}

// begin starts the span of a connection or a poll. A redial belongs to its books' newest outage.
func (c *Conn) begin(name string) {
	var newest outage
	for _, s := range c.subs {
		if !c.w.polled() {
			newest = newest.orNewer(s.slot.outage)
		}
	}
	t, parent := &c.spans, trace.ContextWithSpanContext(context.Background(), newest.parent(c.w.now))
	t.tracer, t.since = c.w.pub.Tracer(), c.w.now
	t.ctx, t.attempt = t.tracer.Start(parent, name, trace.WithAttributes(
		attribute.Int("connection", c.index), attribute.Int("books", len(c.subs))))
	t.connect = t.attempt.SpanContext()
	c.w.opts.Monitor.connect.Store(new(t.connect))
}

func (t *connSpans) opened(sending bool) {
	if sending && t.attempt != nil {
		_, t.subscribe = t.tracer.Start(t.ctx, "subscribe")
	}
	if t.syncing == 0 {
		t.closed(nil)
	}
}

func (t *connSpans) subscribed() { endSpan(&t.subscribe, nil) }

func (t *connSpans) closed(err error) {
	endSpan(&t.subscribe, err)
	endSpan(&t.attempt, err)
}

// startLinked starts a span that links to the connection's connect.
func startLinked(tracer trace.Tracer, parent, connect trace.SpanContext, name string, opts ...trace.SpanStartOption) (context.Context, trace.Span) {
	ctx := trace.ContextWithSpanContext(context.Background(), parent)
	return tracer.Start(ctx, name, append(opts, trace.WithLinks(trace.Link{SpanContext: connect}))...)
}

// startSpan covers a request for a book.
func (s *Subscription) startSpan() {
	t := &s.conn.spans
	symbol := attribute.String("symbol", s.slot.symbol)
	switch {
	case t.attempt != nil && s.need == Subscribe:
		_, s.span = t.tracer.Start(t.ctx, "sync", trace.WithAttributes(symbol))
		s.firstSync = true
		t.syncing++
	case s.need != Verify:
		_, s.span = startLinked(t.tracer, s.slot.outage.parent(s.conn.w.now), t.connect, "resync", trace.WithAttributes(symbol,
			attribute.Stringer("reason", s.slot.market.Reason), attribute.String("detail", s.slot.market.Detail)))
	}
}

func (s *Subscription) endSpan(err error) {
	if s.span == nil {
		return
	}
	c := s.conn
	endSpan(&s.span, c.w.spanError(err))
	if !s.firstSync {
		return
	}
	s.firstSync = false
	if c.spans.syncing--; c.spans.syncing == 0 {
		if c.booksLive() > 0 {
			err = nil
		}
		c.spans.closed(c.w.spanError(err))
	}
}

// summarize emits a span for each stretch of a connection's life.
func (c *Conn) summarize() {
	t, now := &c.spans, c.w.now
	if now.Sub(t.since) < summaryEvery || c.err != nil {
		return
	}
	_, span := startLinked(t.tracer, trace.SpanContext{}, t.connect, "stream", trace.WithTimestamp(t.since), trace.WithAttributes(
		attribute.Int("connection", c.index), attribute.Int("messages", t.messages), attribute.Int("bytes", t.bytes),
		attribute.Int64("max_lag_ms", t.maxLag.Milliseconds()), attribute.Int("books_live", c.booksLive())))
	span.End()
	t.since, t.messages, t.bytes, t.maxLag = now, 0, 0, 0
}

// report tells spans, the log and the monitor of books that came or went: once for each cause,
// however many books share it.
func (w *writer) report(moved []*slot) {
	type cause struct {
		reason book.Reason
		detail string
	}
	var causes []cause
	slots := map[cause][]*slot{}
	for _, s := range moved {
		market := s.visible()
		key := cause{market.Reason, market.Detail}
		if slots[key] == nil {
			causes = append(causes, key)
		}
		slots[key] = append(slots[key], s)
	}
	var transitions []Transition
	for _, c := range causes {
		transitions = w.reportCause(transitions, c.reason, c.detail, slots[c])
	}
	if w.opts.Monitor.OnChange != nil {
		w.opts.Monitor.OnChange(transitions)
	}
}

func (w *writer) reportCause(transitions []Transition, reason book.Reason, detail string, slots []*slot) []Transition {
	var names []string
	for _, s := range slots {
		for _, i := range s.instruments {
			names = append(names, w.instruments[i].Name)
		}
	}
	shown := names[:min(len(names), namesShown)]
	ctx := trace.ContextWithSpanContext(context.Background(), slots[0].connect)
	if reason == 0 {
		for _, s := range slots {
			s.outage = outage{}
		}
		w.pub.Logger().InfoContext(ctx, "live", "instruments", shown)
	} else {
		var span trace.Span
		var ongoing outage
		for _, s := range slots {
			ongoing = ongoing.orNewer(s.outage)
		}
		ctx, span = startLinked(w.pub.Tracer(), ongoing.parent(w.now), slots[0].connect, "withdraw", trace.WithAttributes(
			attribute.Stringer("reason", reason), attribute.String("detail", detail),
			attribute.StringSlice("instruments", shown), attribute.Int("books", len(names))))
		level := slog.LevelInfo
		if reason != book.Halted { // a halt is the venue's choice, not a fault
			level = slog.LevelWarn
			span.SetStatus(codes.Error, detail)
		}
		span.End()
		if !ongoing.parent(w.now).IsValid() {
			ongoing = outage{span.SpanContext(), w.now}
		}
		for _, s := range slots {
			s.outage = ongoing
		}
		w.pub.Logger().Log(ctx, level, "withdrawn", "instruments", shown, "reason", reason.String(), "detail", detail)
	}
	for _, name := range names {
		transitions = append(transitions, Transition{name, reason, detail, traceID(trace.SpanContextFromContext(ctx))})
	}
	return transitions
}

// spanError returns err as a span may show it. Being stopped is no fault.
func (w *writer) spanError(err error) error {
	if err == nil || errors.Is(err, context.Canceled) {
		return nil
	}
	return errors.New(w.clean(err.Error()))
}

func endSpan(span *trace.Span, err error) {
	if *span == nil {
		return
	}
	if err != nil {
		(*span).SetStatus(codes.Error, err.Error())
	}
	(*span).End()
	*span = nil
}

func traceID(span trace.SpanContext) string {
	if !span.HasTraceID() {
		return ""
	}
	return span.TraceID().String()
}
