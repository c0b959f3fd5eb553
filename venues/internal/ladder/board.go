package ladder

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/aggregator/aggregator/book"
	"github.com/aggregator/aggregator/transport"
	"github.com/aggregator/aggregator/venues/internal/stamp"
	"github.com/aggregator/aggregator/venues/internal/tokens"
	"github.com/aggregator/aggregator/venues/internal/wire"
)

const (
	maxMakerName = 64
	// A stamp further ahead than this is not held against those that follow it.
	farthestAhead = time.Hour
)

var (
	errName     = fmt.Errorf("its name is not 1 to %d bytes of printable text", maxMakerName)
	errWentBack = errors.New("its stamp went back")
)

// Entry is one maker's ladder for one direction, as it stands in a reply.
type Entry struct {
	Gives, Gets []byte // the addresses of what the taker gives and gets
	Rungs       []byte // a JSON array
	Stamp       uint64 // zero for none
}

// Format is how a venue writes its ladders.
type Format struct {
	Entry func(*wire.Scanner) Entry // reads an object
	Rung  func(*wire.Scanner) (price, quantity []byte)
	// Minimums says that the quantity of the first rung is also the smallest trade.
	Minimums bool
}

// Offers holds the entries of one reply, by direction and then by maker.
type Offers map[tokens.Pair]map[string]Entry

// Board serves a book for each maker, from replies that hold all the makers' ladders.
type Board struct {
	Pairs
	conn   *transport.Conn
	format Format
	newest map[offerKey]time.Time // of each ladder in the last reply
}

type offerKey struct {
	direction tokens.Pair
	maker     string
}

// NewBoard returns the board for a connection's books.
func NewBoard(conn *transport.Conn, format Format) *Board {
	return &Board{Pairs: PairsOf(conn), conn: conn, format: format}
}

// Read picks the wanted entries out of {"maker": [entry, …], …}. For any other value it returns nil.
func (b *Board) Read(s *wire.Scanner) Offers {
	if s.Peek() != '{' {
		return nil
	}
	offers := Offers{}
	for maker := range s.Object() {
		if s.Peek() != '[' {
			continue
		}
		for range s.Array() {
			if s.Peek() != '{' {
				continue
			}
			entry := b.format.Entry(s)
			gives, givesOK := tokens.ParseAddress(entry.Gives)
			gets, getsOK := tokens.ParseAddress(entry.Gets)
			if direction := (tokens.Pair{Base: gives, Quote: gets}); givesOK && getsOK && b.Wants(direction) {
				if offers[direction] == nil {
					offers[direction] = map[string]Entry{}
				}
				offers[direction][string(maker)] = entry
			}
		}
	}
	return offers
}

// Serve replaces every book with what the offers hold for it.
func (b *Board) Serve(offers Offers) {
	for sub, pair := range b.All() {
		b.serve(sub, pair, offers)
	}
	b.remember(offers)
}

// tally is what became of one instrument's ladders.
type tally struct {
	position uint64 // the largest stamp that is served
	fault    error  // of the first that was malformed or crossed
	outdated bool   // some went back
}

func (b *Board) serve(sub *transport.Subscription, pair tokens.Pair, offers Offers) {
	makers := slices.AppendSeq(slices.Collect(maps.Keys(offers[pair])), maps.Keys(offers[pair.Reversed()]))
	slices.Sort(makers)
	var books []book.Book
	var t tally
	for _, maker := range slices.Compact(makers) {
		if made, ok := b.bookOf(maker, pair, offers, &t); ok {
			books = append(books, made)
		}
	}
	switch {
	case len(books) > 0:
		sub.ReplaceBooks(books, t.position, stamp.FromCount(t.position))
	case t.fault != nil:
		sub.Resync(t.fault)
	case !t.outdated: // an old reply leaves the newer books to age
		sub.Reject(Unquoted)
	}
}

// bookOf joins a maker's two ladders. Each may be missing, and a bad one costs only itself.
func (b *Board) bookOf(maker string, pair tokens.Pair, offers Offers, t *tally) (_ book.Book, ok bool) {
	var levels [2][]book.Level
	var minimums [2]book.Number
	var position uint64
	for side, direction := range [...]tokens.Pair{book.Bids: pair, book.Asks: pair.Reversed()} {
		entry, offered := offers[direction][maker]
		if !offered {
			continue
		}
		var err error
		if entry.Stamp != 0 && stamp.FromCount(entry.Stamp).Before(b.newest[offerKey{direction, maker}]) {
			err = errWentBack
		} else if levels[side], minimums[side], err = b.format.read(entry.Rungs, book.Side(side)); len(levels[side]) > 0 {
			position = max(position, entry.Stamp)
		}
		b.leaveOut(t, [...]string{"bids", "asks"}[side], maker, err)
	}
	if len(levels[book.Bids])+len(levels[book.Asks]) == 0 {
		return book.Book{}, false
	}
	joined, err := Join(levels[book.Bids], levels[book.Asks])
	if err = cmp.Or(err, checkName(maker)); err != nil {
		b.leaveOut(t, "ladders", maker, err)
		return book.Book{}, false
	}
	t.position = max(t.position, position)
	return joined.OfMaker(maker, book.Minimum{Base: minimums[book.Bids]}, book.Minimum{Quote: minimums[book.Asks]}), true
}

func (b *Board) leaveOut(t *tally, what, maker string, cause error) {
	if cause == nil {
		return
	}
	err := fmt.Errorf("the %s of maker %.64q: %w", what, maker, cause)
	b.conn.Skip(err)
	if errors.Is(cause, errWentBack) {
		t.outdated = true
	} else {
		t.fault = cmp.Or(t.fault, err)
	}
}

// remember keeps each ladder's own stamp: an instrument's newest goes back whenever a maker leaves.
func (b *Board) remember(offers Offers) {
	newest, horizon := map[offerKey]time.Time{}, b.conn.Now().Add(farthestAhead)
	for direction, byMaker := range offers {
		for maker, entry := range byMaker {
			key, at := offerKey{direction, maker}, stamp.FromCount(entry.Stamp)
			if at.Before(b.newest[key]) || at.After(horizon) {
				at = b.newest[key]
			}
			newest[key] = at
		}
	}
	b.newest = newest
}

// read returns a ladder's levels and minimum. A taker who buys gives the quote asset, so the asks
// come inverted.
func (f Format) read(rungs []byte, side book.Side) (levels []book.Level, minimum book.Number, err error) {
	s, l := wire.Scan(rungs), Ladder{Side: side, Inverted: side == book.Asks}
	if s.Peek() != '[' {
		return nil, minimum, wire.ErrShape
	}
	for i := range s.Array() {
		price, quantity := f.Rung(&s)
		if price == nil || quantity == nil {
			return nil, book.Number{}, wire.ErrShape
		}
		if err = l.Add(price, quantity); err == nil && i == 0 && f.Minimums {
			minimum, err = book.Parse(quantity, book.Up)
		}
		if err != nil {
			return nil, book.Number{}, err
		}
	}
	return l.Levels(), minimum, nil
}

// checkName guards the clients, to whom a maker's name is shown and sent as UTF-8.
func checkName(maker string) error {
	if maker == "" || len(maker) > maxMakerName || !utf8.ValidString(maker) ||
		strings.ContainsFunc(maker, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return errName
	}
	return nil
}
