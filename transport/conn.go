package transport

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/aggregator/aggregator/book"
)

// Conn is a protocol's view of its connection. Its methods only take note, and never wait.
// They may be called only while the transport is calling the protocol.
type Conn struct {
	w        *writer
	protocol Protocol
	index    int // in the snapshot; the next connection for the same books reuses it
	serial   int // in taps and recordings; never reused
	subs     []*Subscription
	bySymbol map[string]*Subscription
	outbox   []outgoing
	wake     chan struct{} // the outbox has a new head
	pingDue  chan struct{}
	hangUp   func()
	spans    connSpans

	err       error // why the connection is over
	halt      string
	heard     time.Time
	pinged    time.Time
	liveSince time.Time // when its first book came
	floor     connFloor
	poll      pollResult
}

// outgoing is a message that waits for the venue's rate limit.
type outgoing struct {
	frame []byte
	asks  []*Subscription
}

// Now returns the time of the call: the present, or in a replay the time that was recorded.
func (c *Conn) Now() time.Time { return c.w.clock }

// Subscriptions returns the books that belong to this connection. The slice is not the caller's.
func (c *Conn) Subscriptions() []*Subscription { return c.subs }

// Subscription returns the book that the venue calls symbol, or nil.
func (c *Conn) Subscription(symbol []byte) *Subscription { return c.bySymbol[string(symbol)] }

// Send queues a text message. The wait for the books that it asks for starts once it has gone out.
func (c *Conn) Send(frame []byte, asks ...*Subscription) {
	if c.w.replaying || c.err != nil {
		return
	}
	for _, s := range asks {
		s.unsent++
	}
	if c.outbox = append(c.outbox, outgoing{frame, asks}); len(c.outbox) == 1 {
		signal(c.wake)
	}
}

// Fetch queues a request that concerns the whole of a poll. If it fails, so does the poll.
func (c *Conn) Fetch(request Request, handle func(Reply) error) { c.w.enqueue(c, nil, request, handle) }

// Pause holds back all the venue's REST requests, for a venue that asks for that in its own way.
func (c *Conn) Pause(d time.Duration) { c.w.opts.Budget.requests.pause(c.w.now.Add(d)) }

// Stamp reports when the venue sent the delta that has just arrived, for the lag check.
func (c *Conn) Stamp(sent time.Time) {
	if sent.IsZero() {
		return
	}
	w := c.w
	lag := w.lag.observe(w.clock, sent, &c.floor)
	w.opts.Monitor.lag.Store(int64(lag))
	c.spans.maxLag = max(c.spans.maxLag, lag)
	if lag > w.opts.MaxLag && !w.replaying {
		c.fail(book.Lagging, fmt.Errorf("messages arrive %v later than usual", lag.Round(time.Millisecond)))
	}
}

// Halt withholds the connection's books, with the venue's words for why it is not trading.
// Empty words end the halt, and fetch the books afresh.
func (c *Conn) Halt(words string) {
	if words = c.w.clean(words); words == c.halt {
		return
	}
	c.halt = words
	for _, s := range c.subs {
		c.w.touch(s.slot)
		if words == "" {
			s.reopen()
		}
	}
}

// Skip counts and logs something that was left out at no cost to the rest, such as one maker's
// malformed ladder or an error message that names no book.
func (c *Conn) Skip(what error) {
	w := c.w
	w.opts.Monitor.skipped.Add(1)
	w.skipLog.Do(func() { w.pub.Logger().WarnContext(c.spans.ctx, "skipped", "detail", w.clean(what.Error())) })
}

// open starts the protocol and asks for every book.
func (c *Conn) open(url string) {
	w := c.w
	c.heard, c.pinged = w.now, w.now
	w.conns = append(w.conns, c)
	w.tap(Traffic{Type: TrafficOpen, Conn: c.serial, URL: url})
	for _, s := range c.subs {
		s.due = w.clock
		if s.slot.owner == nil {
			s.slot.owner = s
		}
	}
	c.protocol = w.venue.Open(c)
	if !w.polled() {
		c.askForWhatIsDue()
		c.spans.opened(len(c.outbox) > 0)
	}
}

// receive handles one message from the socket.
func (c *Conn) receive(frame []byte, binary bool) {
	c.w.tap(Traffic{Type: TrafficFrame, Conn: c.serial, Data: frame, Binary: binary})
	if !c.hear() {
		return
	}
	c.count(len(frame))
	if err := c.protocol.Receive(frame); err != nil {
		reason := book.OutOfSync
		if errors.Is(err, ErrReconnect) {
			reason = book.Disconnected
		}
		c.fail(reason, err)
	}
}

func (c *Conn) count(size int) {
	c.w.opts.Monitor.messages.Add(1)
	c.spans.messages++
	c.spans.bytes += size
}

// hear notes a sign of life, and reports whether the connection still stands.
func (c *Conn) hear() bool {
	// After a pause of our own, what waited in the socket must not pass for news.
	if c.checkSilence(); c.err != nil {
		return false
	}
	w := c.w
	c.heard = w.now
	w.snapshot.Hear(c.index, w.now)
	w.unpublished = true
	return true
}

// takeOutgoing returns the next message, and starts the wait for the books that it asks for.
func (c *Conn) takeOutgoing() []byte {
	message := c.outbox[0]
	if c.outbox = c.outbox[1:]; len(c.outbox) > 0 {
		signal(c.wake)
	} else {
		c.spans.subscribed()
	}
	for _, s := range message.asks {
		s.unsent--
		s.deadline = c.w.clock.Add(syncTimeout)
	}
	return message.frame
}

// fail ends the connection and withdraws what depended on it. Only the first cause counts.
func (c *Conn) fail(reason book.Reason, err error) {
	if c.err == nil {
		c.withdraw(reason, err)
		if c.protocol != nil {
			c.w.tap(Traffic{Type: TrafficClose, Conn: c.serial})
		}
		c.end(err)
	}
}

// abandon ends the connection because its feed is ending, which withdraws the books by itself.
func (c *Conn) abandon() {
	if c.err == nil {
		c.end(context.Canceled)
	}
}

func (c *Conn) end(err error) {
	c.err = err
	for _, s := range c.subs {
		s.live = false
		s.settle(err)
		if s.slot.owner == s {
			s.slot.owner = nil
		}
	}
	c.spans.closed(c.w.spanError(err))
	c.w.conns = slices.DeleteFunc(slices.Clone(c.w.conns), func(open *Conn) bool { return open == c }) // a sweep may be ranging over it
	c.hangUp()
}

// withdraw says why the connection's books are missing. Whole books are served until they expire.
func (c *Conn) withdraw(reason book.Reason, err error) {
	w := c.w
	detail := w.clean(err.Error())
	for _, s := range c.subs {
		if s.slot.owner == s || s.slot.owner == nil {
			w.trouble(s.slot, c, reason, detail)
		}
	}
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
