package bitstamp

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/aggregator/aggregator/book"
	"github.com/aggregator/aggregator/transport"
	"github.com/aggregator/aggregator/venues/internal/splice"
	"github.com/aggregator/aggregator/venues/internal/wire"
)

const (
	// REST's book can be 2.6 seconds old. One from before the subscription would leave a hole that
	// nothing shows, so it is fetched this long after the ack.
	cacheWait = 3 * time.Second
	// Book data never needs an ack, so the fetch does not wait for ever.
	ackWait     = 5 * time.Second
	reseedEvery = 2 * time.Minute
	limitPause  = time.Minute
)

// overLimit holds the codes for too many requests, which may come with status 400.
var overLimit = []string{"400.002", "400.067", "400.068"}

// market keeps one book in step. Its positions are stamps, in microseconds.
type market struct {
	p   *protocol
	sub *transport.Subscription

	dead bool   // the subscription has to be renewed
	seen uint64 // the last diff's stamp, or zero if it is unknown
	late bool   // the last whole book was older than one that was served

	seeding  bool // a snapshot is on its way
	probing  bool
	seeded   uint64    // the stamp of the last snapshot
	reseedAt time.Time // when diffs have been trusted for long enough
	buffer   splice.Buffer
}

// subscribed handles an ack. Whatever changed before it was never sent, and only it shows the hole.
func (m *market) subscribed() {
	if m.p.diffs && m.sub.Live() {
		m.sub.Resync(errors.New("the subscription is newer than the book"))
	}
	m.seen = 0
	m.buffer.Clear()
	m.seed(cacheWait)
}

// whole handles a message that holds the top of the book.
func (m *market) whole(change *transport.Change) {
	m.dead = false
	wasLate := m.late
	if m.late = change.Err == nil && change.Time.Before(m.sub.Latest()); m.late && !wasLate {
		return // one book out of order is dropped; a second means that ours is falling behind
	}
	m.p.conn.Stamp(change.Time) // unlike most snapshots, these are sent for a change
	if m.late {
		change.Fail(wentBack(micros(m.sub.Latest()), change.Position))
	}
	m.sub.Replace(change, topDepth)
}

func (m *market) diff(change *transport.Change) {
	// A snapshot has to hold all that came before this diff. If that is unknown, it has to hold this too.
	after := cmp.Or(m.seen, change.Position)
	if m.seen = change.Position; change.Position < after {
		change.Fail(wentBack(after, change.Position))
		m.seen = 0
	}
	if change.Err != nil {
		m.buffer.Clear()
		if m.sub.Live() {
			m.sub.Resync(change.Err)
		} else if m.seeding {
			m.seed(cacheWait) // the snapshot under way may lack what this diff said
		}
		return
	}
	m.p.conn.Stamp(change.Time)
	// The subscription was never dropped, so a new diff answers a probe.
	if change.Position > m.seeded && m.probing {
		m.probing = false
		m.sub.Confirm()
	}
	if m.sub.Live() && !m.seeding && !m.probing && m.p.conn.Now().After(m.reseedAt) {
		m.seed(cacheWait)
	}
	if m.seeding || !m.sub.Live() {
		m.buffer.Add(change, after)
	}
	if change.Position > m.seeded {
		m.sub.Update(change, 0)
	}
}

func wentBack(from, to uint64) error {
	return fmt.Errorf("the stamps went back from %d to %d", from, to)
}

func micros(stamp time.Time) uint64 { return uint64(max(0, stamp.UnixMicro())) }

// seed fetches a snapshot. A book that is live goes on being served meanwhile.
func (m *market) seed(delay time.Duration) {
	m.seeding, m.probing = true, false
	m.fetch(delay, func(snapshot *transport.Change) error {
		oldest, buffered := m.buffer.Oldest()
		if !buffered {
			oldest = max(m.seen, micros(m.sub.Latest()))
		}
		if snapshot.Position < oldest {
			return errStale(snapshot, oldest)
		}
		m.seeding = false
		m.seeded, m.reseedAt = snapshot.Position, m.p.conn.Now().Add(reseedEvery)
		m.buffer.Splice(m.sub, snapshot, m.p.depth)
		return nil
	})
}

// probe asks whether a quiet book has changed. It compares levels, because REST's stamp also moves
// for changes that the channel does not show.
func (m *market) probe() {
	m.seeding, m.probing = false, true
	m.buffer.Clear()
	m.fetch(0, func(snapshot *transport.Change) error {
		switch last := m.sub.Position(); {
		case m.sub.Book().Equal(book.Book{}.Apply(snapshot.Bids, snapshot.Asks).Cut(m.p.depth)):
			m.reseedAt = m.p.conn.Now().Add(reseedEvery)
			m.sub.Confirm()
		case snapshot.Position < last:
			return errStale(snapshot, last)
		default:
			m.dead = true
			m.sub.Resync(errors.New("REST shows changes that the stream never sent"))
		}
		m.probing = false
		return nil
	})
}

func errStale(snapshot *transport.Change, stream uint64) error {
	return fmt.Errorf("the snapshot stamped %d is older than the stream at %d", snapshot.Position, stream)
}

func (m *market) fetch(delay time.Duration, use func(snapshot *transport.Change) error) {
	m.sub.Fetch(transport.Request{
		URL:        m.p.origin + "/api/v2/order_book/" + url.PathEscape(m.sub.Symbol()) + "/?group=1",
		Delay:      delay,
		Background: m.sub.Live(),
	}, func(reply transport.Reply) error {
		var snapshot transport.Change
		s := wire.Scan(reply.Body)
		body := read(&s, &snapshot)
		snapshot.Fail(s.Finish())
		snapshot.Fail(body.lack())
		switch {
		case reply.Status == http.StatusNotFound: // the socket acknowledges any symbol, so only this tells
			m.seeding, m.probing = false, false
			m.sub.Reject(fmt.Sprintf("Bitstamp has no book for %s: %v", m.sub.Symbol(), reply.Err()))
			return nil
		case slices.Contains(overLimit, string(body.code)):
			m.p.conn.Pause(limitPause)
			return fmt.Errorf("too many requests: code %s", body.code)
		case reply.Err() != nil:
			return reply.Err()
		case snapshot.Err != nil:
			return snapshot.Err
		default:
			return use(&snapshot)
		}
	})
}
