package transport

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/aggregator/aggregator/book"
)

const (
	sweepEvery    = 100 * time.Millisecond
	syncTimeout   = 10 * time.Second
	rejectedRetry = time.Minute
	// Some venues close a socket whose client says nothing for 30 seconds.
	longestPingGap = 20 * time.Second
	// A connection with no book that misses this many deadlines for one is not worth keeping.
	hopelessMisses = 3
)

var errNoSnapshot = fmt.Errorf("no book came within %v of asking for it", syncTimeout)

// startSweeping starts the venue's only timer: all deadlines are noticed here.
func (w *writer) startSweeping(ctx context.Context, helpers *crew) {
	w.do(w.sweep) // which publishes that every book is starting
	helpers.start(func() {
		for ticks := time.Tick(sweepEvery); ; {
			select {
			case <-ctx.Done():
				return
			case <-ticks:
				w.do(w.sweep)
			}
		}
	})
}

func (w *writer) sweep() {
	for _, c := range w.conns {
		c.checkSilence()
	}
	// Publishing renews the feed's own timer, which is there for a writer that hangs.
	w.unpublished = w.unpublished || w.now.Sub(w.published) >= w.opts.MaxAge/2
	w.publish()
	w.expire()
	if w.replaying {
		return
	}
	if !w.polled() {
		for _, c := range w.conns {
			c.checkDeadlines()
			w.publish() // a withdrawal comes before its resync
			c.askForWhatIsDue()
			c.keepAlive()
			c.summarize()
		}
	}
	if len(w.fetches) > 0 {
		signal(w.fetchable)
	}
	w.noteNextAttempt()
}

// expire withdraws the books that readers already refuse, so that streams and events learn of it.
// The subscription keeps its copy, which a confirmation serves again.
func (w *writer) expire() {
	for _, s := range w.slots {
		i := s.instruments[0]
		if w.reasons[i] != 0 {
			continue
		}
		if market := w.snapshot.Market(w.instruments[i].Name, w.now); market.Reason != 0 {
			if s.trouble != "" {
				market.Detail += ": " + s.trouble
			}
			w.set(s, nil, &market)
		}
	}
}

func (c *Conn) checkSilence() {
	if w := c.w; w.now.Sub(c.heard) >= w.opts.MaxAge && !w.replaying && !w.polled() {
		c.fail(book.Stale, errors.New("nothing heard from the venue for "+w.opts.MaxAge.String()))
	}
}

// checkDeadlines doubts the books that have been quiet for too long, and gives up on requests.
func (c *Conn) checkDeadlines() {
	w := c.w
	for _, s := range c.subs {
		quiet := s.market.Quiet
		if w.venue.Whole { // in time for the answer to renew it, and so late that a miss comes no sooner than expiry
			quiet = w.opts.MaxAge - min(w.opts.MaxAge/5, syncTimeout)
		}
		switch {
		case s.live && !s.waiting && s.due.IsZero() && w.now.Sub(s.market.Heard) >= quiet:
			s.schedule(Verify, 0)
		case s.waiting && s.unsent == 0 && s.fetch == nil && !w.clock.Before(s.deadline):
			s.miss()
		}
	}
}

func (s *Subscription) miss() {
	c := s.conn
	reason := book.Stale
	if s.slot.market.Reason == book.Starting {
		reason = book.Starting
	}
	s.lose(reason, errNoSnapshot)
	var pause time.Duration
	if s.misses++; s.misses > 1 {
		pause = s.retry.fail(c.w.clock, errNoSnapshot)
	}
	s.schedule(Resync, pause)
	if s.misses >= hopelessMisses && c.booksLive() == 0 {
		c.fail(reason, errNoSnapshot)
	}
}

func (c *Conn) booksLive() (count int) {
	for _, s := range c.subs {
		if s.live {
			count++
		}
	}
	return count
}

// askForWhatIsDue asks in one call for each need, so that a protocol can batch its requests.
func (c *Conn) askForWhatIsDue() {
	w := c.w
	var due [Verify + 1][]*Subscription
	for _, s := range c.subs {
		if c.err != nil || s.due.IsZero() || s.due.After(w.clock) || s.slot.barred.Reason != 0 {
			continue
		}
		// Doubts gather while messages wait for a rate limit, and then share one request.
		if s.need == Verify && len(c.outbox) > 0 {
			continue
		}
		s.due, s.waiting, s.deadline = time.Time{}, true, w.clock.Add(syncTimeout)
		due[s.need] = append(due[s.need], s)
		s.startSpan()
		if s.need == Resync {
			w.opts.Monitor.resync(s.slot.market.Reason)
		}
	}
	for need, subs := range due {
		if len(subs) > 0 {
			c.protocol.Ask(Need(need), subs)
		}
	}
}

// keepAlive pings early enough for a quiet venue's answer to confirm its books, even if one is lost.
func (c *Conn) keepAlive() {
	w := c.w
	if w.venue.Ping == "" && !w.venue.PingFrames {
		return
	}
	sincePing := w.now.Sub(c.pinged)
	if min(sincePing, w.now.Sub(c.heard)) >= w.opts.MaxAge/3 || sincePing >= longestPingGap {
		c.pinged = w.now
		signal(c.pingDue)
	}
}

// noteNextAttempt tells the monitor the soonest time at which something missing is tried again.
func (w *writer) noteNextAttempt() {
	var next time.Time
	consider := func(at time.Time) {
		if at.After(w.now) && (next.IsZero() || at.Before(next)) {
			next = at
		}
	}
	for _, at := range w.redials {
		consider(at)
	}
	for _, s := range w.slots {
		if sub := s.owner; sub != nil && !sub.live && !w.polled() {
			consider(sub.due)
			if sub.fetch != nil {
				consider(later(sub.fetch.due, w.opts.Budget.requests.pausedUntil()))
			}
		}
	}
	w.opts.Monitor.nextAttempt.Store(&next)
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
