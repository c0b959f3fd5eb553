package transport

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"

	"github.com/aggregator/aggregator/book"
)

// pollResult gathers how the requests of one poll went.
type pollResult struct {
	failure  error // that concerns the whole venue
	lastMiss error // of a request for one book
	answered bool
	overdue  bool // it is time for the next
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
	unfinished := w.awaitPoll(ctx, c, done)
	w.do(func() {
		if ctx.Err() == nil {
			err = c.endPoll(unfinished)
		}
		c.spans.attempt.SetAttributes(attribute.Int("bytes", c.spans.bytes), attribute.Int("books_live", c.booksLive()))
		c.spans.bytes = 0
		c.spans.closed(w.spanError(err))
	})
	return err
}

// awaitPoll puts one deadline on the whole poll, however many requests it takes.
func (w *writer) awaitPoll(ctx context.Context, c *Conn, done <-chan struct{}) error {
	limit := max(requestTimeout, w.opts.MaxAge/2)
	overdue, deadline := time.After(min(w.opts.Interval, requestTimeout/2)), time.After(limit)
	for {
		select {
		case <-done:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		case <-deadline:
			return fmt.Errorf("the poll was not answered within %v", limit)
		case <-overdue:
			w.do(func() {
				c.poll.overdue = true
				c.checkPollDone()
			})
		}
	}
}

func (c *Conn) startPoll(done chan struct{}) {
	c.poll = pollResult{done: done}
	subs := slices.DeleteFunc(slices.Clone(c.subs), (*Subscription).sitsOutPoll)
	// If the poll runs out of time, the books that it did not reach go first in the next.
	slices.SortStableFunc(subs, func(a, b *Subscription) int { return a.polledAt.Compare(b.polledAt) })
	c.protocol.Ask(Subscribe, subs)
	c.checkPollDone()
}

// sitsOutPoll reports whether a book's last request is still under way, or was refused for now.
func (s *Subscription) sitsOutPoll() bool {
	w := s.conn.w
	if s.fetch != nil && !s.fetch.over() {
		return true
	}
	return !w.replaying && (s.deadline.After(w.clock) || s.slot.market.Reason == book.Rejected && s.due.After(w.clock))
}

// polled notes how one request went. A failure that concerns one book costs only that book.
func (c *Conn) polled(s *Subscription, err error) {
	w := c.w
	if s != nil {
		s.polledAt = w.clock
	}
	switch {
	case err == nil:
		c.poll.answered = true
	case s == nil || errors.Is(err, ErrFatal) || w.opts.Budget.requests.pausedUntil().After(w.now):
		c.poll.failure = cmp.Or(c.poll.failure, err)
	default:
		c.poll.lastMiss = err
		s.notPolled(err)
		if status, ok := errors.AsType[*statusError](err); ok {
			s.deadline = w.clock.Add(status.wait)
		}
	}
	c.checkPollDone()
}

// notPolled says why a book is not being renewed, unless the protocol has withdrawn it for that.
func (s *Subscription) notPolled(cause error) {
	w := s.conn.w
	if detail := w.clean(cause.Error()); detail != s.slot.market.Detail {
		w.trouble(s.slot, s.conn, book.Disconnected, detail)
	}
}

// checkPollDone does not let a few slow books hold up the rest: their requests carry on beside the
// next poll.
func (c *Conn) checkPollDone() {
	leaveBooks := c.poll.overdue && c.poll.answered
	awaited := func(f *fetch) bool { return !f.over() && (f.sub == nil || !leaveBooks) }
	if c.poll.failure != nil || !slices.ContainsFunc(c.w.fetches, awaited) {
		signal(c.poll.done)
	}
}

// endPoll returns the poll's failure, given why it was left unfinished if it was.
func (c *Conn) endPoll(unfinished error) error {
	failure := cmp.Or(c.poll.failure, unfinished)
	for _, f := range c.w.fetches {
		if failure != nil || f.sub == nil {
			f.cancel()
		}
	}
	switch {
	case failure != nil:
		for _, s := range c.subs {
			s.notPolled(failure)
		}
		return failure
	case !c.poll.answered:
		return c.poll.lastMiss
	case c.poll.lastMiss != nil:
		c.Skip(c.poll.lastMiss)
	}
	return nil
}

// replayPolled hands a recorded reply to the request that waits for it. One that nothing waits for
// begins the next poll.
func (c *Conn) replayPolled(reply Reply) {
	f := c.waitingFor(reply.URL)
	if f == nil {
		_ = c.endPoll(nil) // a replay plays on, whatever has failed
		c.startPoll(nil)
		f = c.waitingFor(reply.URL)
	}
	if f == nil {
		return
	}
	if f.finish(reply, nil); c.poll.failure != nil {
		_ = c.endPoll(nil)
		c.poll.failure = nil
	}
}

// waitingFor matches text, since an address in which secrets were blanked may no longer be a URL.
// A request for one book is known by its whole address, as its symbol may be anywhere in that.
// One for the whole venue may be another client's, and is known by the last word of its path.
func (c *Conn) waitingFor(recorded string) *fetch {
	c.w.fetches = slices.DeleteFunc(c.w.fetches, (*fetch).over)
	for _, f := range c.w.fetches {
		key := wholeAddress
		if f.sub == nil {
			key = lastWordOfPath
		}
		if f.conn == c && key(f.request.URL) == key(recorded) {
			return f
		}
	}
	return nil
}

// wholeAddress leaves out what making the request respells: a password, and escapes.
func wholeAddress(address string) string {
	if _, rest, ok := strings.Cut(address, "://"); ok {
		host, _, _ := strings.Cut(rest, "/")
		address = rest[strings.LastIndex(host, "@")+1:]
	}
	if plain, err := url.PathUnescape(address); err == nil {
		return plain
	}
	return address
}

func lastWordOfPath(address string) string {
	address, _, _ = strings.Cut(address, "?")
	return path.Base(address)
}
