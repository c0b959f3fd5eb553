package pricing

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aggregator/aggregator/book"
)

// ErrTooFewVenues is the error of a [Select] that leaves fewer venues than its Selection asks for.
var ErrTooFewVenues = errors.New("too few venues are servable")

// Venue is one place to trade, at one moment. Labels are unique.
type Venue struct {
	Label    string
	Fee      Fee
	Snapshot book.Snapshot
}

// Selection says which venues to trust. The zero Selection takes every servable one.
type Selection struct {
	MaxAge       time.Duration // leave out a book older than this
	MaxQuiet     time.Duration // leave out a book with no message of its own for this long
	MaxDeviation Deviation     // leave out a venue further than this from the median
	MinVenues    int           // fail if fewer than this remain; zero means one
}

// Source is a venue that an answer may use.
type Source struct {
	Venue  string
	Fee    Fee
	Market book.Market
}

// Exclusion is a venue, or one maker of it, that an answer could not use.
type Exclusion struct {
	Venue  string
	Maker  string // set when only this maker was left out
	Reason book.Reason
	Detail string // for people; it stays the same for as long as the cause does
}

// View is one instrument across venues at one moment. Both lists are in the order of the labels.
type View struct {
	Sources  []Source
	Excluded []Exclusion
}

// Select returns what the venues have for an instrument at the time now.
// With [ErrTooFewVenues] it still returns the View, which says why.
func Select(venues []Venue, instrument string, selection Selection, now time.Time) (View, error) {
	return new(Workspace).Select(venues, instrument, selection, now)
}

// Select is [Select], in the workspace's memory.
func (w *Workspace) Select(venues []Venue, instrument string, selection Selection, now time.Time) (View, error) {
	if byLabel := func(a, b Venue) int { return strings.Compare(a.Label, b.Label) }; !slices.IsSortedFunc(venues, byLabel) {
		venues = slices.SortedFunc(slices.Values(venues), byLabel)
	}
	w.legs = emptied(w.legs, 0) // they point to the last view, which may be outgrown
	v := View{Sources: emptied(w.sources, len(venues))}
	for i := range venues {
		venue := &venues[i]
		market := venue.Snapshot.Market(instrument, now)
		if reason, detail := selection.judge(&market, now); reason != 0 {
			v.Excluded = append(v.Excluded, Exclusion{Venue: venue.Label, Reason: reason, Detail: detail})
		} else {
			v.Sources = append(v.Sources, Source{venue.Label, venue.Fee, market})
		}
	}
	v.dropOutliers(selection.MaxDeviation)
	w.sources = v.Sources
	if needed := max(1, selection.MinVenues); len(v.Sources) < needed {
		return v, fmt.Errorf("%w: %d of the %d needed", ErrTooFewVenues, len(v.Sources), needed)
	}
	return v, nil
}

func (s *Selection) judge(market *book.Market, now time.Time) (book.Reason, string) {
	switch {
	case market.Reason != 0:
		return market.Reason, market.Detail
	case s.MaxAge > 0 && market.Age > s.MaxAge:
		return book.Stale, "older than the " + s.MaxAge.String() + " asked for"
	case s.MaxQuiet > 0 && now.Sub(market.Heard) >= s.MaxQuiet:
		return book.Stale, "no message of its own within the " + s.MaxQuiet.String() + " asked for"
	default:
		return 0, ""
	}
}

func sortExclusions(excluded []Exclusion) {
	slices.SortFunc(excluded, func(a, b Exclusion) int {
		if a.Venue != b.Venue {
			return strings.Compare(a.Venue, b.Venue)
		}
		return strings.Compare(a.Maker, b.Maker)
	})
}

// better reports whether a taker on this side prefers the price a to b.
func better(side book.Side, a, b book.Number) bool {
	if side == book.Bids {
		return b.Less(a)
	}
	return a.Less(b)
}

// Best returns the venue's best level on a side, over all its makers, if it has one.
func (s *Source) Best(side book.Side) (Level, bool) {
	price, ok := s.bestPrice(side)
	best := Level{Price: amountOf(price), Quantity: Amount{places: book.Places}}
	for b := range s.Market.Books() {
		if level, _ := b.Best(side); level.Price == price {
			quantity := widen(level.Quantity)
			best.Quantity.units.add(&quantity)
		}
	}
	return best, ok
}

func (s *Source) bestPrice(side book.Side) (price book.Number, found bool) {
	for b := range s.Market.Books() {
		if level, ok := b.Best(side); ok && (!found || better(side, level.Price, price)) {
			price, found = level.Price, true
		}
	}
	return price, found
}

// usualLadders is how many venues or makers there is room for; more cost an allocation.
const usualLadders = 12

// ladder is one side of one exchange's or maker's book.
type ladder struct {
	source  *Source
	maker   string
	minimum book.Minimum
	top     book.Cursor
}

// ladders appends the sides that hold a level, in the order of their venues and then makers.
func (v View) ladders(side book.Side, into []ladder) []ladder {
	for i := range v.Sources {
		source, first := &v.Sources[i], len(into)
		for b := range source.Market.Books() {
			if b.Len(side) > 0 {
				into = append(into, ladder{source, b.Maker(), b.Minimum(side), b.Cursor(side)})
			}
		}
		if makers := into[first:]; len(makers) > 1 {
			slices.SortStableFunc(makers, func(a, b ladder) int { return strings.Compare(a.maker, b.maker) })
		}
	}
	return into
}
