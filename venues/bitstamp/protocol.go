package bitstamp

import (
	"errors"
	"strings"
	"time"

	"github.com/aggregator/aggregator/book"
	"github.com/aggregator/aggregator/transport"
	"github.com/aggregator/aggregator/venues/internal/wire"
)

// A request of 512 bytes closes the socket, which would cost every book on it.
const longestSymbol = 64

type protocol struct {
	*exchange
	conn    *transport.Conn
	markets map[string]*market // by channel
	change  transport.Change
}

func (x *exchange) open(conn *transport.Conn) transport.Protocol {
	p := &protocol{exchange: x, conn: conn, markets: map[string]*market{}}
	for _, sub := range conn.Subscriptions() {
		p.markets[x.prefix+sub.Symbol()] = &market{p: p, sub: sub}
	}
	return p
}

// Ask turns to REST for every need, because a subscription sends nothing until the book changes.
func (p *protocol) Ask(need transport.Need, subs []*transport.Subscription) {
	for _, sub := range subs {
		switch m := p.markets[p.prefix+sub.Symbol()]; {
		case len(sub.Symbol()) > longestSymbol:
			sub.Reject("the symbol is too long for a request to Bitstamp")
		case m.dead || need == transport.Subscribe:
			if m.dead {
				p.send("bts:unsubscribe", sub)
			}
			p.send("bts:subscribe", sub)
			*m = market{p: p, sub: sub}
			m.seed(ackWait + cacheWait)
		case need == transport.Verify:
			m.probe()
		default:
			m.seed(cacheWait)
		}
	}
}

func (p *protocol) send(event string, sub *transport.Subscription) {
	type data struct {
		Channel string `json:"channel"`
	}
	p.conn.Send(wire.JSON(struct {
		Event string `json:"event"`
		Data  data   `json:"data"`
	}{event, data{p.prefix + sub.Symbol()}}), sub)
}

func (p *protocol) Receive(frame []byte) error {
	var event, channel []byte
	var data content
	p.change.Reset()
	s := wire.Scan(frame)
	for key := range s.Object() {
		switch string(key) {
		case "event":
			event = s.Text()
		case "channel":
			channel = s.Text()
		case "data": // it comes before the event that says what it is
			data = read(&s, &p.change)
		}
	}
	if err := s.Finish(); err != nil {
		return err
	}
	switch m := p.markets[string(channel)]; {
	case string(event) == "bts:request_reconnect":
		return transport.ErrReconnect
	case string(event) == "bts:error":
		p.refused(string(data.message))
	case string(event) == "data" && len(channel) == 0:
		return errors.New("book data that names no channel")
	case m == nil:
	case string(event) == "bts:subscription_succeeded":
		m.subscribed()
	case string(event) == "data":
		p.change.Fail(data.lack())
		if p.diffs {
			m.diff(&p.change)
		} else {
			m.whole(&p.change)
		}
	}
	return nil
}

// refused goes by Bitstamp's rule for a channel's name, since an error names no request.
func (p *protocol) refused(words string) {
	concerned := false
	for channel, m := range p.markets {
		if strings.HasPrefix(words, "Invalid channel") && (channel != strings.ToLower(channel) || strings.Contains(channel, "/")) {
			concerned = true
			m.sub.Reject(words)
		}
	}
	if !concerned {
		p.conn.Skip(errors.New(words))
	}
}

// content is what a message's data or a REST reply holds beside its change.
type content struct {
	stamped, bids, asks bool
	message, code       []byte // of an error
}

func read(s *wire.Scanner, change *transport.Change) (c content) {
	if s.Peek() != '{' {
		return c
	}
	for key := range s.Object() {
		switch string(key) {
		case "microtimestamp":
			stamp, _ := s.Uint()
			if change.Time = wire.UnixTime(stamp, time.Microsecond); !change.Time.IsZero() {
				change.Position, c.stamped = stamp, true
			}
		case "bids":
			c.bids = true
			s.Levels(change, book.Bids)
		case "asks":
			c.asks = true
			s.Levels(change, book.Asks)
		case "message":
			c.message = s.Text()
		case "response_code":
			c.code = s.Text()
		}
	}
	return c
}

// lack says what keeps the content from being a book's, if anything does.
func (c content) lack() error {
	switch {
	case !c.bids || !c.asks:
		return wire.ErrShape
	case !c.stamped:
		return errors.New("book data with no microtimestamp")
	default:
		return nil
	}
}
