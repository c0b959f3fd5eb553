package kraken

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aggregator/aggregator/book"
	"github.com/aggregator/aggregator/transport"
	"github.com/aggregator/aggregator/venues/internal/wire"
)

const symbolsPerRequest = 50

type protocol struct {
	conn     *transport.Conn
	depth    int
	pairs    map[string]*pair
	requests uint64
	change   transport.Change
	places   places // the most seen in the entry being read
}

type pair struct {
	sub      *transport.Subscription
	request  uint64 // the last that subscribed to it
	checksum checksum
}

func open(conn *transport.Conn, depth int) *protocol {
	p := &protocol{conn: conn, depth: depth, pairs: map[string]*pair{}}
	for _, sub := range conn.Subscriptions() {
		p.pairs[sub.Symbol()] = &pair{sub: sub}
	}
	return p
}

type request struct {
	Method string `json:"method"`
	Params params `json:"params"`
	ID     uint64 `json:"req_id"`
}

type params struct {
	Channel string   `json:"channel"`
	Symbols []string `json:"symbol"`
	Depth   int      `json:"depth"`
}

// Ask unsubscribes first for a fresh snapshot; subscribing alone only earns "Already subscribed".
func (p *protocol) Ask(need transport.Need, subs []*transport.Subscription) {
	for batch := range slices.Chunk(subs, symbolsPerRequest) {
		if need != transport.Subscribe {
			p.send("unsubscribe", batch)
		}
		p.send("subscribe", batch)
		for _, sub := range batch {
			p.pairs[sub.Symbol()].request = p.requests
		}
	}
}

func (p *protocol) send(method string, subs []*transport.Subscription) {
	p.requests++
	p.conn.Send(wire.JSON(request{method, params{"book", wire.Symbols(subs), p.depth}, p.requests}), subs...)
}

func (p *protocol) Receive(frame []byte) error {
	var channel, kind, data, refusal, symbol []byte
	var request uint64
	var err error
	s := wire.Scan(frame)
	for key := range s.Object() {
		switch string(key) {
		case "channel":
			channel = s.Text()
		case "type":
			kind = s.Text()
		case "data":
			// It comes last in practice. Where it does not, it costs a second pass.
			if string(channel) == "book" && kind != nil {
				err = errors.Join(err, p.entries(kind, &s))
			} else {
				data = s.Raw()
			}
		case "error":
			if s.Peek() == '"' {
				refusal = s.Text()
			}
		case "symbol":
			symbol = s.Text()
		case "req_id":
			request, _ = s.Uint()
		}
	}
	if unreadable := s.Finish(); unreadable != nil {
		return unreadable
	}
	switch s = wire.Scan(data); {
	case refusal != nil:
		p.refused(request, string(symbol), string(refusal))
	case data != nil && string(channel) == "book":
		err = errors.Join(err, p.entries(kind, &s), s.Finish())
	case data != nil && string(channel) == "status":
		p.status(&s)
	}
	return err
}

// refused goes by the request's id, since an answer to an unsubscribe may call itself a subscribe.
func (p *protocol) refused(request uint64, symbol, words string) {
	concerned := false
	for name, pair := range p.pairs {
		if request == 0 || pair.request != request || symbol != "" && symbol != name {
			continue
		}
		concerned = true
		if strings.Contains(words, "Already subscribed") || strings.Contains(words, "Exceeded msg rate") {
			pair.sub.Resync(errors.New(words))
		} else {
			pair.sub.Reject(words)
		}
	}
	if !concerned && !strings.Contains(words, "Subscription Not Found") {
		p.conn.Skip(errors.New(words))
	}
}

func (p *protocol) status(s *wire.Scanner) {
	for range s.Array() {
		for key := range s.Object() {
			if string(key) != "system" {
				continue
			}
			words := halt(string(s.Text()))
			if words != "" {
				words = "Kraken's system status is " + words
			}
			p.conn.Halt(words)
		}
	}
}

func (p *protocol) entries(kind []byte, s *wire.Scanner) (err error) {
	for range s.Array() {
		if !p.entry(kind, s) {
			err = errors.New("book data that names no symbol")
		}
	}
	return err
}

// entry applies what a message says of one book, and reports whether it named one.
func (p *protocol) entry(kind []byte, s *wire.Scanner) bool {
	var symbol []byte
	summed := false
	p.change.Reset()
	p.places = places{}
	for key := range s.Object() {
		switch string(key) {
		case "symbol":
			symbol = s.Text()
		case "bids":
			p.levels(s, book.Bids)
		case "asks":
			p.levels(s, book.Asks)
		case "checksum":
			p.change.Position, summed = s.Uint()
		case "timestamp":
			p.change.Time = s.Time()
		}
	}
	if !summed {
		p.change.Fail(errors.New("book data with no checksum"))
	}
	if pair := p.pairs[string(symbol)]; pair != nil {
		p.apply(kind, pair)
	}
	return symbol != nil
}

func (p *protocol) apply(kind []byte, pair *pair) {
	live := false
	switch string(kind) {
	case "snapshot":
		pair.checksum.reset(p.places) // a pair's decimals can change
		live = pair.sub.Replace(&p.change, p.depth)
	case "update":
		p.conn.Stamp(p.change.Time)
		live = pair.sub.Update(&p.change, p.depth)
	default:
		pair.sub.Resync(fmt.Errorf("book data of the unknown type %.20q", kind))
	}
	if !live {
		return
	}
	if ours := pair.checksum.of(pair.sub.Book(), &p.change, p.places); uint64(ours) != p.change.Position {
		pair.sub.Resync(fmt.Errorf("checksum: Kraken has %d, our book gives %d", p.change.Position, ours))
	}
}

func (p *protocol) levels(s *wire.Scanner, side book.Side) {
	if s.Peek() != '[' {
		p.change.Fail(wire.ErrShape)
		return
	}
	for range s.Array() {
		if !p.usualLevel(s, side) {
			p.anyLevel(s, side)
		}
	}
}

func (p *protocol) usualLevel(s *wire.Scanner, side book.Side) bool {
	g := s.Guess()
	g.Expect(`{"price":`)
	price, priceText := g.Number()
	g.Expect(`,"qty":`)
	quantity, quantityText := g.Number()
	g.Expect(`}`)
	if !s.Accept(g) {
		return false
	}
	p.change.AddLevel(side, book.Level{Price: price, Quantity: quantity})
	p.places.see(priceText, quantityText)
	return true
}

func (p *protocol) anyLevel(s *wire.Scanner, side book.Side) {
	if s.Peek() != '{' {
		p.change.Fail(wire.ErrShape)
		return
	}
	var price, quantity []byte
	for key := range s.Object() {
		switch string(key) {
		case "price":
			price = s.Text()
		case "qty":
			quantity = s.Text()
		}
	}
	p.change.Add(side, price, quantity)
	p.places.see(price, quantity)
}
