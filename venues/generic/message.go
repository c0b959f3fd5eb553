package generic

import (
	"bytes"
	"errors"
	"fmt"
	"time"

	"github.com/tidwall/gjson"

	"github.com/aggregator/aggregator/book"
	"github.com/aggregator/aggregator/transport"
	"github.com/aggregator/aggregator/venues/internal/stamp"
	"github.com/aggregator/aggregator/venues/internal/wire"
)

// message is a JSON document, with what the paths find in it.
type message struct {
	whole, bids, asks gjson.Result
	paths             Paths
}

// parse checks the structure first: gjson makes what it can of a document that is cut short, and
// puts no bound on nesting.
func (p Paths) parse(document []byte) (message, error) {
	s := wire.Scan(trim(document))
	value := s.Raw()
	if err := s.Finish(); err != nil {
		return message{}, err
	}
	whole := gjson.ParseBytes(value)
	return message{whole: whole, bids: whole.Get(p.Bids), asks: whole.Get(p.Asks), paths: p}, nil
}

// trim drops space, and the byte-order mark that some servers write.
func trim(document []byte) []byte { return bytes.Trim(document, " \t\r\n\ufeff") }

func (m message) isBook() bool { return m.bids.Exists() || m.asks.Exists() }

func (m message) symbol() string { return text(m.whole.Get(m.paths.Symbol)) }

// time returns zero if the venue is not set up to have stamps.
func (m message) time() (time.Time, error) {
	if m.paths.Time == "" {
		return time.Time{}, nil
	}
	written := text(m.whole.Get(m.paths.Time))
	at := stamp.Parse([]byte(written))
	if at.IsZero() {
		return at, fmt.Errorf("paths.time finds %.40q, which is not a time", written)
	}
	return at, nil
}

// levels adds both sides to a change.
func (m message) levels(change *transport.Change) {
	m.side(change, book.Bids, m.bids, "paths.bids")
	m.side(change, book.Asks, m.asks, "paths.asks")
}

func (m message) side(change *transport.Change, side book.Side, levels gjson.Result, key string) {
	if levels.Raw == "null" { // as many encoders write an empty list
		return
	}
	if !levels.IsArray() {
		change.Fail(errors.New(key + " finds no array of levels"))
		return
	}
	s := wire.Scan([]byte(levels.Raw))
	for range s.Array() {
		// gjson steps over a word such as NaN, and would take the next number for it.
		if level := string(s.Raw()); !gjson.Valid(level) {
			change.Fail(fmt.Errorf("the level %.60q is not JSON", level))
		} else if price, quantity := gjson.Get(level, m.paths.Price), gjson.Get(level, m.paths.Quantity); price.Exists() && quantity.Exists() {
			change.Add(side, []byte(text(price)), []byte(text(quantity)))
		} else {
			change.Fail(fmt.Errorf("paths.price and paths.quantity do not both find a number in %.60q", level))
		}
		if change.Err != nil {
			return
		}
	}
	if err := s.Finish(); err != nil {
		change.Fail(err)
	}
}

// complaint returns what a message that is no book says under the usual key for an error.
func (m message) complaint() string {
	switch words := text(m.whole.Get("error")); words {
	case "null", "false", "0", "[]", "{}":
		return ""
	default:
		return words
	}
}

// text returns a string's content, or any other value as it is written, and so never by way of a float.
func text(value gjson.Result) string {
	if value.Type == gjson.String {
		return value.Str
	}
	return value.Raw
}

// excerpt is far longer than the transport shows, so that no secret is cut before it is blanked.
func excerpt(words string) string { return words[:min(len(words), 4096)] }
