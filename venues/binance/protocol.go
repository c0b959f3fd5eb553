package binance

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aggregator/aggregator/book"
	"github.com/aggregator/aggregator/transport"
	"github.com/aggregator/aggregator/venues/internal/wire"
)

const (
	streamsPerRequest = 100
	// A snapshot from before the subscription took hold would leave a hole, so it waits for the ack
	// or the first delta. Book data never needs an ack, so it does not wait for ever.
	ackWait = 5 * time.Second
)

type protocol struct {
	*exchange
	conn     *transport.Conn
	markets  map[string]*market
	requests uint64
	change   transport.Change
}

func (x *exchange) open(conn *transport.Conn) transport.Protocol {
	p := &protocol{exchange: x, conn: conn, markets: map[string]*market{}}
	for _, sub := range conn.Subscriptions() {
		p.markets[sub.Symbol()] = &market{p: p, sub: sub}
	}
	return p
}

func (p *protocol) Ask(need transport.Need, subs []*transport.Subscription) {
	var dead, wanted []*transport.Subscription
	for _, sub := range subs {
		switch m := p.markets[sub.Symbol()]; {
		case m.dead:
			dead, wanted = append(dead, sub), append(wanted, sub)
		case need == transport.Subscribe:
			wanted = append(wanted, sub)
		case need == transport.Verify:
			m.probe()
		default:
			m.seed(0)
		}
	}
	for batch := range slices.Chunk(dead, streamsPerRequest) {
		p.send("UNSUBSCRIBE", batch)
	}
	for batch := range slices.Chunk(wanted, streamsPerRequest) {
		p.send("SUBSCRIBE", batch)
		for _, sub := range batch {
			m := p.markets[sub.Symbol()]
			*m = market{p: p, sub: sub, unacked: p.requests}
			m.seed(ackWait)
		}
	}
}

func (p *protocol) send(method string, subs []*transport.Subscription) {
	streams := wire.Symbols(subs)
	for i, symbol := range streams {
		streams[i] = strings.ToLower(symbol) + "@depth@100ms"
	}
	p.requests++
	p.conn.Send(wire.JSON(struct {
		Method string   `json:"method"`
		Params []string `json:"params"`
		ID     uint64   `json:"id"`
	}{method, streams, p.requests}), subs...)
}

// message is every field that matters in an event, an ack or an error.
type message struct {
	event, symbol, refusal []byte
	first, request         uint64
	hasFirst, hasLast      bool
	hasBids, hasAsks       bool
}

func (p *protocol) Receive(frame []byte) error {
	var m message
	p.change.Reset()
	s := wire.Scan(frame)
	p.read(&s, &m, true)
	if err := s.Finish(); err != nil {
		return err
	}
	switch {
	case string(m.event) == "depthUpdate":
		return p.depthUpdate(&m)
	case string(m.event) == "serverShutdown":
		return fmt.Errorf("%w: the server is shutting down", transport.ErrReconnect)
	case m.refusal != nil || m.request != 0 && m.event == nil:
		p.answered(m.request, m.refusal)
	}
	return nil
}

// read takes the fields of an event or an error, whether it is wrapped or bare.
func (p *protocol) read(s *wire.Scanner, m *message, outermost bool) {
	for key := range s.Object() {
		switch string(key) {
		case "data", "error":
			if outermost && s.Peek() == '{' {
				p.read(s, m, false)
			}
		case "e":
			m.event = s.Text()
		case "E":
			p.change.Time = s.UnixTime(time.Millisecond)
		case "s":
			m.symbol = s.Text()
		case "U":
			m.first, m.hasFirst = s.Uint()
		case "u":
			p.change.Position, m.hasLast = s.Uint()
		case "b":
			m.hasBids = true
			s.Levels(&p.change, book.Bids)
		case "a":
			m.hasAsks = true
			s.Levels(&p.change, book.Asks)
		case "id":
			m.request, _ = s.Uint()
		case "msg":
			m.refusal = s.Text()
		}
	}
}

func (p *protocol) depthUpdate(m *message) error {
	if m.symbol == nil {
		return errors.New("book data that names no symbol")
	}
	if !m.hasFirst || !m.hasLast || m.first == 0 || m.first > p.change.Position {
		p.change.Position = 0
		p.change.Fail(errors.New("book data with no range of update ids"))
	}
	if !m.hasBids || !m.hasAsks {
		p.change.Fail(wire.ErrShape)
	}
	if market := p.markets[string(m.symbol)]; market != nil {
		p.conn.Stamp(p.change.Time)
		market.delta(m.first-1, &p.change)
	}
	return nil
}

// answered handles an ack or an error. An error may lack its id, and then it may be any request's.
func (p *protocol) answered(request uint64, refusal []byte) {
	for _, sub := range p.conn.Subscriptions() {
		switch m := p.markets[sub.Symbol()]; {
		case m.unacked == 0 || request != 0 && m.unacked != request:
		case refusal == nil:
			m.subscribed()
		default:
			m.unacked, m.dead = 0, true
			sub.Resync(fmt.Errorf("subscribing: %s", refusal))
		}
	}
}
