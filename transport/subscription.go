package transport

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/aggregator/aggregator/book"
)

// Subscription is a protocol's hold on one book for the life of one connection.
// Like those of Conn, its methods may be called only while the transport is calling the protocol.
type Subscription struct {
	conn *Conn
	slot *slot

	live   bool        // market is in step with the venue
	book   book.Book   // what deltas apply to
	market book.Market // as last offered to the slot
	pace   pace

	need     Need
	due      time.Time // when to ask next; zero if there is no need
	waiting  bool      // asked for, and not yet answered
	unsent   int       // messages that ask for it and are still in the outbox
	deadline time.Time
	misses   int // deadlines missed in a row
	retry    retry
	fetch    *fetch
	polledAt time.Time

	span      trace.Span // of the sync or resync under way
	firstSync bool       // the connect span waits for it
}

// Symbol returns the venue's name for the book.
func (s *Subscription) Symbol() string { return s.slot.symbol }

// Live reports whether there is a book for deltas to apply to.
func (s *Subscription) Live() bool { return s.live }

// Book returns the book as it stands, including what this call has changed.
func (s *Subscription) Book() book.Book { return s.book }

// Position returns the venue's mark of the last change that was applied.
func (s *Subscription) Position() uint64 { return s.market.Position }

// Latest returns the stamp of the newest state that was served, on this connection or an earlier
// one, for dropping a whole book that is older. A stamp from the far future does not count.
func (s *Subscription) Latest() time.Time {
	if s.slot.latest.Sub(s.conn.w.clock) > time.Hour {
		return time.Time{}
	}
	return s.slot.latest
}

// Replace serves a snapshot, asked for or not. With a depth, it is cut to that many levels a side,
// and nothing is trusted beyond a side that is full. It reports whether the book is live.
func (s *Subscription) Replace(c *Change, depth int) bool {
	b := book.Book{}.Apply(c.Bids, c.Asks).Cut(depth)
	if !s.sound(c, b) {
		return false
	}
	s.ReplaceBooks([]book.Book{b}, c.Position, c.Time)
	return s.live
}

// ReplaceBooks is Replace for books that the protocol has built and checked: one for each maker.
func (s *Subscription) ReplaceBooks(books []book.Book, position uint64, stamp time.Time) {
	if s.conn.err != nil {
		return
	}
	if !s.live || !slices.EqualFunc(books, slices.Collect(s.market.Books()), book.Book.Equal) {
		s.market = book.Serving(books...)
		s.market.Changed = s.conn.w.now
		if len(books) == 1 {
			s.book = books[0]
		}
	}
	s.market.Position, s.market.VenueTime = position, stamp
	s.live, s.slot.owner = true, s
	s.Confirm()
}

// Update applies a delta, or drops it while there is no book. With a window, the venue keeps that
// many levels a side in view. It reports whether the book is live.
func (s *Subscription) Update(c *Change, window int) bool {
	if !s.live {
		return false
	}
	b := s.book
	if window > 0 {
		b = b.Slide(c.Bids, c.Asks, window)
	} else {
		b = b.Apply(c.Bids, c.Asks)
	}
	if !s.sound(c, b) {
		return false
	}
	if b != s.book {
		s.book = b
		s.market.SetBook(b)
		s.market.Changed, s.market.VenueTime = s.conn.w.now, c.Time
	}
	s.market.Position = c.Position
	// Once a doubted book has been unsubscribed, a delta that was in flight proves nothing.
	if !s.waiting {
		s.due = time.Time{}
		s.hear()
	} else if s.slot.market.Reason != 0 {
		return true
	}
	s.offer()
	return true
}

func (s *Subscription) sound(c *Change, b book.Book) bool {
	switch {
	case c.Err != nil:
		s.Resync(c.Err)
	case b.Crossed():
		bid, _ := b.Best(book.Bids)
		ask, _ := b.Best(book.Asks)
		s.Resync(fmt.Errorf("crossed book: the bid %v reaches the ask %v", bid.Price, ask.Price))
	default:
		return true
	}
	return false
}

// Confirm says that the book is current as it stands. That answers whatever was asked about it.
func (s *Subscription) Confirm() {
	if !s.live {
		return
	}
	s.settle(nil)
	s.due, s.misses = time.Time{}, 0
	s.retry.succeed(s.conn.w.clock)
	if s.conn.liveSince.IsZero() {
		s.conn.liveSince = s.conn.w.now
	}
	s.hear()
	s.offer()
}

// Resync withdraws a book that may be wrong, and asks for it again after a backoff.
// However often it is called meanwhile, that is one resync.
func (s *Subscription) Resync(cause error) {
	s.lose(book.OutOfSync, cause)
	if s.due.IsZero() {
		s.schedule(Resync, s.retry.fail(s.conn.w.clock, cause))
	}
}

// Reject withdraws a book that the venue refuses or lacks, with its words, and retries slowly.
func (s *Subscription) Reject(words string) {
	s.lose(book.Rejected, errors.New(words))
	s.schedule(Subscribe, rejectedRetry)
}

// Fetch queues a REST request for this book, in place of any other, until the book is replaced,
// confirmed or lost. While the request or handle fails, it is repeated with a backoff.
func (s *Subscription) Fetch(request Request, handle func(Reply) error) {
	s.cancelFetch()
	s.fetch = s.conn.w.enqueue(s.conn, s, request, handle)
}

func (s *Subscription) hear() {
	w := s.conn.w
	s.market.Heard = w.now
	if !w.venue.Whole {
		s.market.Quiet = s.pace.allow(w.clock, w.opts.MaxAge, w.opts.MaxQuiet)
	}
}

func (s *Subscription) offer() {
	s.market.Connection = s.conn.index
	s.slot.latest = s.market.VenueTime
	s.conn.w.set(s.slot, s.conn, &s.market)
}

func (s *Subscription) lose(reason book.Reason, cause error) {
	if s.conn.err != nil {
		return
	}
	s.settle(cause)
	s.live, s.book, s.market = false, book.Book{}, book.Market{}
	if w := s.conn.w; s.slot.owner == s {
		w.withhold(s.slot, s.conn, reason, w.clean(cause.Error()))
	}
}

// reopen fetches afresh a book that was withheld: what was kept meanwhile had nothing to check it.
func (s *Subscription) reopen() {
	if s.live {
		s.lose(book.Halted, errors.New("trading again; waiting for a fresh book"))
		s.schedule(Resync, 0)
	}
}

// settle ends the wait for an answer.
func (s *Subscription) settle(err error) {
	s.waiting = false
	s.cancelFetch()
	s.endSpan(err)
}

func (s *Subscription) schedule(need Need, after time.Duration) {
	s.need, s.due = need, s.conn.w.clock.Add(after)
}

func (s *Subscription) cancelFetch() {
	if s.fetch != nil {
		s.fetch.cancel()
		s.fetch = nil
	}
}
