package transport

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/aggregator/aggregator/book"
)

// fetchers is how many of a venue's requests may be under way at once.
const fetchers = 4

// fetch is a protocol's request, from its queueing until a reply has been accepted.
type fetch struct {
	conn      *Conn
	sub       *Subscription // nil when it concerns a whole poll
	request   Request
	handle    func(Reply) error
	due       time.Time
	retry     retry
	cancelled bool
	abort     context.CancelFunc // set while it is under way
}

func (w *writer) enqueue(c *Conn, s *Subscription, request Request, handle func(Reply) error) *fetch {
	f := &fetch{conn: c, sub: s, request: request, handle: handle, due: w.clock.Add(request.Delay)}
	w.fetches = append(w.fetches, f)
	signal(w.fetchable)
	return f
}

func (f *fetch) cancel() {
	if f.cancelled = true; f.abort != nil {
		f.abort()
	}
}

// over reports whether nobody wants the reply any more, as when it was asked for on an earlier connection.
func (f *fetch) over() bool { return f.cancelled || f.conn.err != nil }

// nextFetch returns the request to make now, if any: the oldest that is due, lost books first.
func (w *writer) nextFetch() (next *fetch) {
	w.fetches = slices.DeleteFunc(w.fetches, (*fetch).over)
	for _, f := range w.fetches {
		if f.abort == nil && !f.due.After(w.clock) && (next == nil || next.request.Background && !f.request.Background) {
			next = f
		}
	}
	return next
}

// keepFetching makes requests off the reading goroutines.
func (w *writer) keepFetching(ctx context.Context, client *http.Client) {
	for ctx.Err() == nil {
		if !w.fetchOne(ctx, client) {
			select {
			case <-ctx.Done():
			case <-w.fetchable:
			}
		}
	}
}

func (w *writer) fetchOne(ctx context.Context, client *http.Client) bool {
	ctx, abort := context.WithCancel(ctx)
	defer abort()
	var f *fetch
	w.do(func() {
		if f = w.nextFetch(); f != nil {
			f.abort = abort
			signal(w.fetchable) // another fetcher may find more
		}
	})
	if f == nil {
		return false
	}
	reply, err := w.get(ctx, client, f.request, requestTimeout)
	w.do(func() {
		if f.abort = nil; !f.over() && ctx.Err() == nil {
			f.finish(reply, err)
			w.publish()
		}
	})
	return true
}

// finish hands a reply to the protocol, and decides what a failure costs.
func (f *fetch) finish(reply Reply, err error) {
	c, s, w := f.conn, f.sub, f.conn.w
	if err == nil {
		w.tap(Traffic{Type: TrafficReply, Conn: c.serial, URL: reply.URL, Status: reply.Status, Data: reply.Body})
		c.count(len(reply.Body))
		if err = reply.Err(); !reply.refused() {
			err = f.handle(reply)
		}
	}
	switch {
	case w.polled():
		f.cancel()
		c.polled(s, err)
	case errors.Is(err, ErrFatal) || err != nil && s == nil:
		c.fail(book.OutOfSync, err)
	case s == nil || s.fetch != f: // settled, or replaced by another request
		f.cancel()
	case err == nil:
		s.cancelFetch()
		s.deadline = w.clock.Add(syncTimeout)
	default:
		f.due = w.clock.Add(f.retry.fail(w.clock, err))
		s.delayed(fmt.Errorf("fetching the book: %w", err))
	}
}

// delayed says why a book that was asked for is not there yet.
func (s *Subscription) delayed(err error) {
	w := s.conn.w
	s.endSpan(err)
	if s.live {
		s.conn.Skip(err)
	} else if reason := s.slot.market.Reason; reason != 0 && s.slot.owner == s {
		w.withhold(s.slot, s.conn, reason, w.clean(err.Error()))
	}
}
