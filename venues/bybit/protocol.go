package bybit

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/aggregator/aggregator/book"
	"github.com/aggregator/aggregator/transport"
	"github.com/aggregator/aggregator/venues/internal/wire"
)

type protocol struct {
	conn     *transport.Conn
	depth    int
	prefix   []byte // of the topics, before the symbol
	requests int
	awaited  map[*transport.Subscription]string // the id of the request that is to bring a snapshot
	change   transport.Change
}

func open(conn *transport.Conn, depth int) *protocol {
	return &protocol{
		conn: conn, depth: depth,
		prefix:  fmt.Appendf(nil, "orderbook.%d.", depth),
		awaited: map[*transport.Subscription]string{},
	}
}

func (p *protocol) topic(sub *transport.Subscription) string { return string(p.prefix) + sub.Symbol() }

// Ask names one topic in each request, because one unknown topic fails them all. It unsubscribes
// first for a fresh snapshot: a repeated subscribe gets no answer.
func (p *protocol) Ask(need transport.Need, subs []*transport.Subscription) {
	for _, sub := range subs {
		if need != transport.Subscribe {
			p.send("unsubscribe", sub)
		}
		p.awaited[sub] = p.send("subscribe", sub)
	}
}

func (p *protocol) send(op string, sub *transport.Subscription) (id string) {
	p.requests++
	id = strconv.Itoa(p.requests)
	p.conn.Send(wire.JSON(struct {
		ID   string   `json:"req_id"`
		Op   string   `json:"op"`
		Args []string `json:"args"`
	}{id, op, []string{p.topic(sub)}}), sub)
	return id
}

// message is every field that matters in book data or an answer, beside those of the change.
type message struct {
	topic, kind          []byte
	sent                 time.Time
	numbered, bids, asks bool

	id, words []byte
	failed    bool
}

func (p *protocol) Receive(frame []byte) error {
	var m message
	p.change.Reset()
	s := wire.Scan(frame)
	for key := range s.Object() {
		switch string(key) {
		case "topic":
			m.topic = s.Text()
		case "type":
			m.kind = s.Text()
		case "ts":
			m.sent = s.UnixTime(time.Millisecond)
		case "cts":
			p.change.Time = s.UnixTime(time.Millisecond)
		case "data":
			p.read(&s, &m)
		case "success":
			m.failed = string(s.Text()) == "false"
		case "req_id":
			m.id = s.Text()
		case "ret_msg":
			m.words = s.Text()
		}
	}
	if err := s.Finish(); err != nil {
		return err
	}
	switch symbol, ours := bytes.CutPrefix(m.topic, p.prefix); {
	case ours:
		if sub := p.conn.Subscription(symbol); sub != nil {
			p.apply(sub, &m)
		}
	case m.failed || string(m.kind) == "error":
		p.refused(string(m.id), string(m.words))
	case m.topic == nil && (m.bids || m.asks):
		return errors.New("book data that names no topic")
	}
	return nil
}

// read takes data for a book's, since the topic that says whether it is may come later.
func (p *protocol) read(s *wire.Scanner, m *message) {
	if s.Peek() != '{' {
		return
	}
	for key := range s.Object() {
		switch string(key) {
		case "b":
			m.bids = true
			s.Levels(&p.change, book.Bids)
		case "a":
			m.asks = true
			s.Levels(&p.change, book.Asks)
		case "u":
			p.change.Position, m.numbered = s.Uint()
		}
	}
}

func (p *protocol) apply(sub *transport.Subscription, m *message) {
	change, last := &p.change, sub.Position()
	if !m.bids || !m.asks {
		change.Fail(wire.ErrShape)
	} else if !m.numbered {
		change.Fail(errors.New("book data with no update id"))
	}
	if change.Time.IsZero() {
		change.Time = m.sent
	}
	switch string(m.kind) {
	case "snapshot":
		if p.depth == 1 && sub.Live() && change.Position != last { // at this depth, changes come as snapshots
			p.conn.Stamp(m.sent)
		}
		delete(p.awaited, sub)
		sub.Replace(change, p.depth)
	case "delta":
		p.conn.Stamp(m.sent)
		switch next := change.Position; {
		case !sub.Live():
		case change.Err != nil:
			sub.Resync(change.Err)
		case next == 1:
			sub.Resync(errors.New("the update ids began again without a snapshot"))
		case next == last+1:
			sub.Update(change, p.depth)
		case next != last: // which would be a harmless repeat
			sub.Resync(fmt.Errorf("gap: update %d follows %d", next, last))
		}
	default:
		sub.Resync(fmt.Errorf("book data of the unknown type %.20q", m.kind))
	}
}

// refused finds the book by the request's id, or else by the topic that the words put in brackets.
func (p *protocol) refused(id, words string) {
	for sub, request := range p.awaited {
		if id == request || id == "" && strings.Contains(words, "["+p.topic(sub)+"]") {
			if strings.Contains(words, "already subscribed") {
				sub.Resync(errors.New(words))
			} else {
				sub.Reject(words)
			}
			return
		}
	}
	p.conn.Skip(errors.New(words))
}
