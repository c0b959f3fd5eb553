package transport

import (
	"context"
	"errors"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/aggregator/aggregator/book"
	"github.com/aggregator/aggregator/feed"
)

// Playback says how to play a recording.
type Playback struct {
	// Speed multiplies the recorded pace. Zero plays as fast as possible.
	Speed float64
	// Hold keeps books from expiring, and the feed running after the recording has ended.
	Hold bool
	// Finished, if set, is called once the last line has been played and published.
	Finished func()
}

const maxReplayedConns = 1000 // open at once

var errRecordedClose = errors.New("the recorded connection closed")

// Replay returns a feed that plays traffic through a venue's protocol, with no socket.
//
// The traffic may come from another client. The protocol's time is each line's, what it sends is
// discarded, and its deadlines and the lag limit are off. Books age from when they were played.
func Replay(venue Venue, instruments []Instrument, traffic iter.Seq2[Traffic, error], play Playback, opts Options) (feed.Feed[book.Snapshot], error) {
	opts = opts.withDefaults(venue)
	instruments, err := venue.Resolve(instruments)
	if err != nil {
		return feed.Feed[book.Snapshot]{}, err
	}
	expiry := opts.MaxAge
	if play.Hold {
		expiry = 0
	}
	return feed.Feed[book.Snapshot]{
		MaxAge: expiry,
		Run: func(ctx context.Context, pub *feed.Publisher[book.Snapshot]) error {
			w := newWriter(ctx, venue, instruments, opts, pub, expiry)
			w.replaying = true
			ctx, helpers := w.newCrew(ctx)
			defer helpers.dismiss()
			w.startSweeping(ctx, helpers)

			p := &player{w: w, conns: map[int]*Conn{}}
			defer w.do(p.abandon)
			if err := p.play(ctx, traffic, play.Speed); err != nil {
				return err
			}
			if play.Finished != nil {
				play.Finished()
			}
			if play.Hold {
				<-ctx.Done()
			}
			return nil
		},
	}, nil
}

// player stands in for the sockets and the fetchers.
type player struct {
	w       *writer
	conns   map[int]*Conn // by recorded number
	held    []heldReply   // until the protocol asks for them
	closing []int
	nextAsk time.Time
}

func (p *player) play(ctx context.Context, traffic iter.Seq2[Traffic, error], speed float64) error {
	var first time.Time
	began := time.Now()
	for t, err := range traffic {
		if errors.Is(err, ErrTruncated) {
			p.w.pub.Logger().WarnContext(ctx, "playing up to the cut", "detail", err.Error())
			break
		} else if err != nil {
			return errors.New(p.w.clean(err.Error()))
		}
		if first.IsZero() {
			first = t.At
		}
		// Closes count once something follows them. Those at the end are the recorder hanging up.
		if t.Type != TrafficClose && len(p.closing) > 0 {
			p.w.do(p.close)
		}
		var wait time.Duration
		if speed > 0 {
			wait = time.Until(began.Add(time.Duration(float64(t.At.Sub(first)) / speed)))
		}
		if err := sleep(ctx, wait); err != nil {
			return err
		}
		if catalog := p.w.venue.Catalog; t.Type == TrafficReply && catalog != nil &&
			parseAddress(t.URL).path == parseAddress(catalog.Request.URL).path {
			_ = p.w.readCatalog(Reply{URL: t.URL, Status: t.Status, Body: t.Data}) // only advice, as it was live
			continue
		}
		p.w.do(func() {
			p.w.clock = t.At
			p.step(&t)
			p.w.publish()
		})
	}
	p.w.do(p.finish)
	return ctx.Err()
}

func (p *player) step(t *Traffic) {
	w := p.w
	if t.Type == TrafficReply {
		p.ask() // and deliver only once this reply has replaced any older one
	} else if t.Type != TrafficFrame || !w.clock.Before(p.nextAsk) {
		p.catchUp()
	}
	switch t.Type {
	case TrafficOpen:
		p.closing = append(p.closing, t.Conn)
		p.close()
		p.conn(t)
	case TrafficClose:
		p.closing = append(p.closing, t.Conn)
	case TrafficFrame:
		if c := p.conn(t); c != nil && !w.polled() {
			c.receive(t.Data, t.Binary)
		}
	case TrafficReply:
		reply := Reply{URL: t.URL, Status: t.Status, Body: t.Data}
		if c := p.conn(t); c != nil && w.polled() {
			c.replayPolled(reply)
		} else if c != nil {
			p.hold(heldReply{c, parseAddress(t.URL), reply})
		}
	}
}

// conn returns the connection that a line belongs to. Any of the books may turn up on it.
func (p *player) conn(t *Traffic) *Conn {
	w := p.w
	if c := p.conns[t.Conn]; c != nil && c.err == nil {
		return c
	}
	maps.DeleteFunc(p.conns, func(_ int, c *Conn) bool { return c.err != nil })
	if len(p.conns) >= maxReplayedConns {
		return nil
	}
	// One that we gave up on starts afresh, since the recorded client may have carried on.
	index := 0
	for slices.ContainsFunc(w.conns, func(c *Conn) bool { return c.index == index }) {
		index++
	}
	c := w.newConn(index, w.slots, func() {})
	c.begin("connect")
	c.open(t.URL)
	p.conns[t.Conn] = c
	return c
}

func (p *player) close() {
	for _, number := range p.closing {
		if c := p.conns[number]; c != nil {
			c.fail(book.Disconnected, errRecordedClose)
		}
	}
	p.closing = nil
}

// catchUp does what the sweep and the fetchers would have done by now.
func (p *player) catchUp() {
	p.ask()
	p.deliver()
}

func (p *player) ask() {
	w := p.w
	p.nextAsk = w.clock.Add(sweepEvery)
	if !w.polled() {
		for _, c := range w.conns {
			c.askForWhatIsDue()
		}
	}
}

// finish makes the requests that are still waiting on a delay.
func (p *player) finish() {
	for held := -1; held != len(p.held); {
		held = len(p.held)
		for range 2 { // one delay before a book is asked for, and one before its request
			p.w.clock = p.w.clock.Add(time.Hour)
			p.catchUp()
		}
	}
	p.w.publish()
}

func (p *player) abandon() {
	for _, c := range p.w.conns {
		c.abandon()
	}
}
