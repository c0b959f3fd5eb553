package binance

import (
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"time"

	"github.com/aggregator/aggregator/book"
	"github.com/aggregator/aggregator/transport"
	"github.com/aggregator/aggregator/venues/internal/splice"
	"github.com/aggregator/aggregator/venues/internal/wire"
)

const (
	probeDepth    = 5
	invalidSymbol = "-1121"
)

// market keeps one book in step.
type market struct {
	p   *protocol
	sub *transport.Subscription

	unacked uint64 // the SUBSCRIBE that nothing has answered yet
	dead    bool   // the subscription has to be renewed
	seeding bool   // a snapshot is on its way
	probing bool
	seen    uint64 // the last update id on the stream
	buffer  splice.Buffer
}

func (m *market) subscribed() {
	if m.unacked != 0 {
		m.unacked = 0
		m.seed(0)
	}
}

// delta handles an event whose updates start just after the id after.
func (m *market) delta(after uint64, change *transport.Change) {
	m.subscribed()
	if oldest, buffered := m.buffer.Oldest(); buffered && change.Err == nil && oldest <= after && change.Position <= m.seen {
		return // a repeat, which would pass for a hole
	}
	live, last := m.sub.Live(), m.sub.Position()
	gap := live && after > last
	if after != m.seen || change.Err != nil {
		m.buffer.Clear()
	}
	m.seen = change.Position
	if change.Err == nil && (m.seeding || !live || gap) {
		m.buffer.Add(change, after)
	}
	switch {
	case !live:
	case change.Err != nil:
		m.sub.Resync(change.Err)
	case gap:
		m.sub.Resync(fmt.Errorf("gap: update %d follows %d", after+1, last))
	case change.Position > last && m.sub.Update(change, 0):
		if m.probing { // the subscription was never dropped, so a delta in sequence is proof enough
			m.probing = false
			m.sub.Confirm()
		}
		if !m.seeding && m.nearEdge() {
			m.seed(0)
		}
	}
}

// nearEdge reports whether the market has moved through half of what the snapshot showed of a side.
func (m *market) nearEdge() bool {
	b := m.sub.Book()
	_, bidsEnd := b.Edge(book.Bids)
	_, asksEnd := b.Edge(book.Asks)
	return bidsEnd && b.Len(book.Bids) < m.p.depth/2 || asksEnd && b.Len(book.Asks) < m.p.depth/2
}

// seed fetches a snapshot. A book that is live goes on being served meanwhile.
func (m *market) seed(delay time.Duration) {
	m.seeding, m.probing = true, false
	m.fetch(m.p.depth, delay, func(snapshot *transport.Change, depth int) error {
		oldest, buffered := m.buffer.Oldest()
		if !buffered {
			oldest = m.seen
		}
		if snapshot.Position < oldest {
			return fmt.Errorf("the snapshot at update %d is older than the stream at %d", snapshot.Position, oldest)
		}
		m.seeding, m.unacked = false, 0
		if m.buffer.Splice(m.sub, snapshot, depth) && m.nearEdge() {
			m.seed(time.Second)
		}
		return nil
	})
}

// probe asks the cheapest way whether a quiet book has changed.
func (m *market) probe() {
	if m.seeding {
		m.seed(0) // the snapshot that was to move the edge answers this too
		return
	}
	m.probing = true
	m.fetch(probeDepth, 0, func(snapshot *transport.Change, _ int) error {
		if last := m.sub.Position(); snapshot.Position == last {
			m.sub.Confirm()
		} else {
			m.dead = true
			m.sub.Resync(fmt.Errorf("the venue is at update %d, but its stream stopped at %d", snapshot.Position, last))
		}
		m.probing = false
		return nil
	})
}

func (m *market) fetch(depth int, delay time.Duration, use func(snapshot *transport.Change, depth int) error) {
	m.sub.Fetch(transport.Request{
		URL:        fmt.Sprintf("%s/api/v3/depth?symbol=%s&limit=%d", m.p.origin, url.QueryEscape(m.sub.Symbol()), depth),
		Weight:     depthWeights[depth],
		Delay:      delay,
		Background: m.sub.Live(),
	}, func(reply transport.Reply) error {
		m.p.mindWeight(reply)
		snapshot, code, words := parseSnapshot(reply.Body)
		switch {
		case code == invalidSymbol:
			m.seeding, m.probing = false, false
			m.sub.Reject(words)
			return nil
		case reply.Err() != nil:
			return reply.Err()
		case snapshot.Err != nil:
			return snapshot.Err
		default:
			return use(&snapshot, limitOf(reply.URL))
		}
	})
}

// limitOf returns the depth that a reply was asked for, which in a replay was not our choice.
func limitOf(address string) int {
	if u, err := url.Parse(address); err == nil {
		if limit, err := strconv.Atoi(u.Query().Get("limit")); err == nil && limit > 0 {
			return limit
		}
	}
	return 100 // Binance's default
}

// mindWeight keeps away for the rest of the minute when others on our address have used it up.
func (p *protocol) mindWeight(reply transport.Reply) {
	used, _ := strconv.ParseInt(reply.Header.Get("X-Mbx-Used-Weight-1m"), 10, 64)
	if now := p.conn.Now(); used > p.weightLimit.Load()*9/10 {
		p.conn.Pause(now.Truncate(time.Minute).Add(time.Minute + time.Second).Sub(now))
	}
}

func parseSnapshot(body []byte) (snapshot transport.Change, code, words string) {
	var numbered, bids, asks bool
	s := wire.Scan(body)
	for key := range s.Object() {
		switch string(key) {
		case "lastUpdateId":
			snapshot.Position, numbered = s.Uint()
		case "bids":
			bids = true
			s.Levels(&snapshot, book.Bids)
		case "asks":
			asks = true
			s.Levels(&snapshot, book.Asks)
		case "code":
			code = string(s.Text())
		case "msg":
			words = string(s.Text())
		}
	}
	snapshot.Fail(s.Finish())
	if !numbered {
		snapshot.Fail(errors.New("a snapshot with no lastUpdateId"))
	} else if !bids || !asks {
		snapshot.Fail(wire.ErrShape)
	}
	return snapshot, code, words
}
