package transport

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"go.opentelemetry.io/otel/trace"
	"golang.org/x/time/rate"

	"github.com/aggregator/aggregator/book"
	"github.com/aggregator/aggregator/feed"
)

// writer is all the state of one run of a venue's feed, and the only thing that publishes.
// The goroutines that do I/O take turns at it through do; nothing in it waits.
type writer struct {
	venue       Venue
	instruments []Instrument
	opts        Options
	pub         *feed.Publisher[book.Snapshot]
	replaying   bool
	secrets     secrets
	skipLog     rate.Sometimes
	fetchable   chan struct{}   // a fetch may be due
	ended       <-chan struct{} // closed with the feed's context

	mu      sync.Mutex
	now     time.Time // of this turn; books age by it
	clock   time.Time // the protocols' time: now, except in a replay
	slots   []*slot
	conns   []*Conn // the open ones
	serial  int
	fetches []*fetch
	redials map[int]time.Time // by connection index, while it backs off
	lag     lagMeter
	replan  func() // stops the connections that serve the present slots

	snapshot    book.Snapshot
	reasons     []book.Reason // as last published, by instrument
	dirty       []*slot
	unpublished bool
	urgent      bool // a book came or went, which never waits for the next message
	published   time.Time
}

// slot is one of the venue's books as it is published. It outlives connections.
type slot struct {
	symbol      string
	instruments []int         // several when the venue has two names for the book
	owner       *Subscription // nil between connections
	market      book.Market
	barred      book.Market // what the instrument list has against the book, if anything
	trouble     string      // why a whole book that is still served is not being renewed
	latest      time.Time
	dirty       bool
	connect     trace.SpanContext // of the connection that last wrote here
	outage      outage
}

func newWriter(ctx context.Context, venue Venue, instruments []Instrument, opts Options, pub *feed.Publisher[book.Snapshot], expiry time.Duration) *writer {
	names := make([]string, len(instruments))
	for i, instrument := range instruments {
		names[i] = instrument.Name
	}
	w := &writer{
		venue: venue, instruments: instruments, opts: opts, pub: pub,
		secrets:   newSecrets(venue.Secrets),
		skipLog:   rate.Sometimes{Interval: time.Minute},
		fetchable: make(chan struct{}, 1),
		ended:     ctx.Done(),
		redials:   map[int]time.Time{},
		snapshot:  book.NewSnapshot(names, expiry),
		reasons:   slices.Repeat([]book.Reason{book.Starting}, len(names)),
	}
	w.slots = planSlots(instruments, nil)
	return w
}

// do takes a turn. What it changed may wait for flush, unless a book came or went.
func (w *writer) do(turn func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	defer w.pub.Recover() // before the unlock, so that nobody publishes what a panic left half done
	if w.now = time.Now(); !w.replaying {
		w.clock = w.now
	}
	turn()
	if w.urgent {
		w.publish()
	}
}

// flush publishes what earlier turns changed.
func (w *writer) flush() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.publish()
}

func (w *writer) polled() bool { return w.venue.URL == "" }

func (w *writer) newConn(index int, slots []*slot, hangUp func()) *Conn {
	w.serial++
	c := &Conn{
		w: w, index: index, serial: w.serial, hangUp: hangUp,
		bySymbol: make(map[string]*Subscription, len(slots)),
		wake:     make(chan struct{}, 1),
		pingDue:  make(chan struct{}, 1),
	}
	for _, slot := range slots {
		s := &Subscription{conn: c, slot: slot}
		c.subs, c.bySymbol[slot.symbol] = append(c.subs, s), s
	}
	return c
}

func (w *writer) set(s *slot, from *Conn, market *book.Market) {
	s.market, s.trouble = *market, ""
	if from != nil {
		s.connect = from.spans.connect
	}
	w.touch(s)
}

func (w *writer) withhold(s *slot, from *Conn, reason book.Reason, detail string) {
	detail = cmp.Or(detail, "the venue gave no reason")
	if s.market.Reason != reason || s.market.Detail != detail {
		market := book.Withheld(reason, detail)
		w.set(s, from, &market)
	}
}

// trouble withholds a book because of its connection. A whole book is served until it expires.
func (w *writer) trouble(s *slot, from *Conn, reason book.Reason, detail string) {
	if w.venue.Whole && s.market.Reason == 0 {
		s.trouble = detail
		return
	}
	w.withhold(s, from, reason, detail)
	w.touch(s)
	w.urgent = true // also where a halt, which ends with its connection, still hides the reason
}

func (w *writer) touch(s *slot) {
	if !s.dirty {
		s.dirty, w.dirty = true, append(w.dirty, s)
	}
	w.unpublished = true
	w.urgent = w.urgent || s.visible().Reason != w.reasons[s.instruments[0]]
}

// visible returns what is said of the slot: a bar or a halt hides its book.
func (s *slot) visible() *book.Market {
	switch {
	case s.barred.Reason != 0:
		return &s.barred
	case s.owner != nil && s.owner.conn.halt != "":
		halted := book.Withheld(book.Halted, s.owner.conn.halt)
		return &halted
	default:
		return &s.market
	}
}

func (w *writer) publish() {
	if !w.unpublished {
		return
	}
	var moved []*slot
	for _, s := range w.dirty {
		market := s.visible()
		if market.Reason != w.reasons[s.instruments[0]] {
			moved = append(moved, s)
		}
		for _, i := range s.instruments {
			w.snapshot.Set(i, market)
			w.reasons[i] = market.Reason
		}
		s.dirty = false
	}
	w.pub.Publish(w.snapshot)
	w.dirty, w.unpublished, w.urgent, w.published = w.dirty[:0], false, false, w.now
	if len(moved) == 0 {
		return
	}
	select {
	case <-w.ended: // frames that had already arrived are still read, but nothing follows an ending
	default:
		w.report(moved)
	}
}
