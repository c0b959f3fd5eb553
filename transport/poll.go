package transport

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.opentelemetry.io/otel/attribute"

	"github.com/aggregator/aggregator/book"
)

// pollResult gathers how the requests of one poll went.
type pollResult struct {
	failure  error // of a request for the whole venue
	lastMiss error // of a request for one book
	answered bool
	done     chan struct{}
}

// keepPolling asks a polled venue for its books, at the interval or after a backoff.
// The protocol lives as long as the loop does, so it can remember what earlier polls taught it.
func (w *writer) keepPolling(ctx context.Context) error {
	var c *Conn
	w.do(func() {
		c = w.newConn(0, w.slots, func() {})
		c.open("")
	})
	var attempts retry
	for ctx.Err() == nil {
		began := time.Now()
		err := w.pollOnce(ctx, c)
		rest := time.Until(began.Add(w.opts.Interval))
		if err == nil || ctx.Err() != nil {
			attempts.succeed(began)
			attempts.failures = 0
			_ = sleep(ctx, rest) // the loop sees the context's end
			continue
		}
		pause := max(rest, attempts.fail(began, err), time.Until(w.opts.Budget.requests.pausedUntil()))
		if err := w.backOff(ctx, 0, &attempts, pause, err); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (w *writer) pollOnce(ctx context.Context, c *Conn) (err error) {
	done := make(chan struct{}, 1)
	w.do(func() {
		c.begin("poll")
		c.startPoll(done)
	})
	// One deadline covers the whole poll, however many requests it takes.
	limit := max(requestTimeout, w.opts.MaxAge/2)
	select {
	case <-done:
	case <-ctx.Done():
		err = ctx.Err()
	case <-time.After(limit):
		err = fmt.Errorf("the poll was not answered within %v", limit)
	}
	w.do(func() {
		if c.poll.answered && c.poll.failure == nil && c.pollsByBook() {
			err = nil // the books that were missed expire one by one
		}
		if err = c.endPoll(err); err != nil && ctx.Err() == nil {
			c.withdraw(book.Disconnected, err)
		}
		c.spans.attempt.SetAttributes(attribute.Int("bytes", c.spans.bytes), attribute.Int("books_live", c.booksLive()))
		c.spans.bytes = 0
		c.spans.closed(w.spanError(err))
	})
	return err
}

// pollsByBook reports whether all that the poll still waits for are single books.
func (c *Conn) pollsByBook() bool {
	return !slices.ContainsFunc(c.w.fetches, func(f *fetch) bool { return !f.over() && f.sub == nil })
}

func (c *Conn) startPoll(done chan struct{}) {
	c.poll = pollResult{done: done}
	var subs []*Subscription
	for _, s := range c.subs {
		if s.slot.market.Reason != book.Rejected || !s.due.After(c.w.clock) {
			subs = append(subs, s)
		}
	}
	// If the poll runs out of time, the books that it did not reach go first in the next.
	slices.SortStableFunc(subs, func(a, b *Subscription) int { return a.polledAt.Compare(b.polledAt) })
	c.protocol.Ask(Subscribe, subs)
	c.checkPollDone()
}

// polled notes how one request went. A failure that concerns one book costs only that book.
func (c *Conn) polled(s *Subscription, err error) {
	if s != nil {
		s.polledAt = c.w.clock
	}
	switch {
	case err == nil:
		c.poll.answered = true
	case s == nil || errors.Is(err, ErrFatal) || time.Until(c.w.opts.Budget.requests.pausedUntil()) > 0:
		c.poll.failure = err
	default:
		c.poll.lastMiss = err
		c.w.trouble(s.slot, c, book.Disconnected, c.w.clean(err.Error()))
	}
	c.checkPollDone()
}

func (c *Conn) checkPollDone() {
	if c.poll.failure != nil || !slices.ContainsFunc(c.w.fetches, func(f *fetch) bool { return !f.over() }) {
		signal(c.poll.done)
	}
}

// endPoll drops the requests that are left, and returns the poll's failure.
func (c *Conn) endPoll(err error) error {
	for _, f := range c.w.fetches {
		f.cancel()
	}
	switch {
	case c.poll.failure != nil:
		return c.poll.failure
	case err == nil && !c.poll.answered:
		return c.poll.lastMiss
	default:
		return err
	}
}
