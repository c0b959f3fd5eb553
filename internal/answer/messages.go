package answer

import (
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	aggregatorv1 "github.com/aggregator/aggregator/api/aggregator/v1"
	"github.com/aggregator/aggregator/book"
	"github.com/aggregator/aggregator/pricing"
)

// maxText bounds a venue's words, since an error carries them in trailers, which clients limit.
const maxText = 256

// VenueBook describes a venue's market for the status: its top and depth, or why it is withheld.
func VenueBook(label, instrument string, market book.Market) *aggregatorv1.VenueBook {
	described := &aggregatorv1.VenueBook{Instrument: instrument}
	if market.Reason != 0 {
		described.Exclusion = &aggregatorv1.Exclusion{Venue: label, Reason: aggregatorv1.Reason(market.Reason), Detail: Text(market.Detail)}
		return described
	}
	described.Top = new(aggregatorv1.Top)
	new(figures).top(described.Top, &pricing.Source{Venue: label, Market: market})
	for b := range market.Books() {
		described.BidLevels += uint32(b.Len(book.Bids))
		described.AskLevels += uint32(b.Len(book.Asks))
	}
	return described
}

// figures writes the numbers of one answer into one buffer, and hands out strings that share it.
type figures struct{ text strings.Builder }

func newFigures(about int) *figures {
	const usualLength = 14
	f := new(figures)
	f.text.Grow(about * usualLength)
	return f
}

func (f *figures) of(amount *pricing.Amount) string {
	start := f.text.Len()
	f.text.Write(amount.Append(make([]byte, 0, 64)))
	return f.text.String()[start:]
}

func quoteOf(q Question, quote *pricing.Quote, now time.Time) *aggregatorv1.QuoteResponse {
	f := newFigures(4*len(quote.Legs) + 10)
	return &aggregatorv1.QuoteResponse{
		Instrument:   q.instrument,
		Side:         q.side,
		BaseAmount:   f.of(&quote.Base),
		Total:        f.of(&quote.Total),
		Fee:          f.of(&quote.Fee),
		AveragePrice: f.of(&quote.AveragePrice),
		SlippageBps:  f.of(&quote.SlippageBps),
		Complete:     quote.Complete,
		Legs:         each(quote.Legs, f.leg),
		BestSingle:   optional(quote.BestSingle, f.leg),
		Excluded:     exclusionsOf(quote.Excluded),
		PricedAt:     setTimestamp(new(timestamppb.Timestamp), now),
	}
}

func (f *figures) leg(m *aggregatorv1.Leg, leg *pricing.Leg) {
	m.Source, m.Maker = sourceOf(leg.Source), Text(leg.Maker)
	m.BaseAmount, m.Total, m.Fee, m.WorstPrice = f.of(&leg.Base), f.of(&leg.Total), f.of(&leg.Fee), f.of(&leg.WorstPrice)
}

func bookOf(q Question, view pricing.View) *aggregatorv1.Book {
	bids, asks := view.Levels(book.Bids, q.depth), view.Levels(book.Asks, q.depth)
	f := newFigures(2 * (len(bids) + len(asks)))
	return &aggregatorv1.Book{
		Instrument: q.instrument,
		Bids:       each(bids, f.level),
		Asks:       each(asks, f.level),
		Sources:    sourcesOf(view),
		Excluded:   exclusionsOf(view.Excluded),
		Crossed:    view.Crossed(),
	}
}

func priceOf(q Question, view pricing.View) *aggregatorv1.GetPriceResponse {
	f := newFigures(4*len(view.Sources) + 5)
	best := func(side book.Side) *aggregatorv1.Level {
		if levels := view.Levels(side, 1); len(levels) > 0 {
			return optional(&levels[0], f.level)
		}
		return nil
	}
	price := &aggregatorv1.GetPriceResponse{
		Instrument: q.instrument,
		BestBid:    best(book.Bids),
		BestAsk:    best(book.Asks),
		Venues:     each(view.Sources, f.top),
		Excluded:   exclusionsOf(view.Excluded),
	}
	if reference, ok := view.ReferencePrice(); ok {
		price.ReferencePrice = f.of(&reference)
	}
	return price
}

func (f *figures) top(m *aggregatorv1.Top, source *pricing.Source) {
	best := func(side book.Side) *aggregatorv1.Level {
		if level, ok := source.Best(side); ok {
			return optional(&level, f.level)
		}
		return nil
	}
	m.Source, m.Bid, m.Ask = sourceOf(source), best(book.Bids), best(book.Asks)
}

func (f *figures) level(m *aggregatorv1.Level, level *pricing.Level) {
	m.Price, m.Quantity, m.Shares = f.of(&level.Price), f.of(&level.Quantity), each(level.Shares, f.share)
}

func (f *figures) share(m *aggregatorv1.Share, share *pricing.Share) {
	m.Venue, m.Maker, m.Quantity = Text(share.Venue), Text(share.Maker), f.of(&share.Quantity)
}

func sourcesOf(view pricing.View) []*aggregatorv1.Source {
	sources := make([]*aggregatorv1.Source, len(view.Sources))
	for i := range sources {
		sources[i] = sourceOf(&view.Sources[i])
	}
	return sources
}

func sourceOf(source *pricing.Source) *aggregatorv1.Source {
	var together struct { // one allocation, not four
		source                 aggregatorv1.Source
		venueTime, receiveTime timestamppb.Timestamp
		age                    durationpb.Duration
	}
	m, market := &together.source, &source.Market
	m.Venue, m.Revision, m.Position = Text(source.Venue), market.Revision, market.Position
	m.VenueTime = setTimestamp(&together.venueTime, market.VenueTime)
	m.ReceiveTime = setTimestamp(&together.receiveTime, market.Changed)
	m.Age = &together.age
	m.Age.Seconds, m.Age.Nanos = int64(market.Age/time.Second), int32(market.Age%time.Second)
	return m
}

func exclusionsOf(excluded []pricing.Exclusion) []*aggregatorv1.Exclusion {
	return each(excluded, func(m *aggregatorv1.Exclusion, e *pricing.Exclusion) {
		m.Venue, m.Maker, m.Reason, m.Detail = Text(e.Venue), Text(e.Maker), aggregatorv1.Reason(e.Reason), Text(e.Detail)
	})
}

// setTimestamp returns stamp, set to t. It returns nil for a time beyond the years 1 to 9999: one
// such stamp from a venue would stop the whole answer from being written as JSON.
func setTimestamp(stamp *timestamppb.Timestamp, t time.Time) *timestamppb.Timestamp {
	stamp.Seconds, stamp.Nanos = t.Unix(), int32(t.Nanosecond())
	if t.IsZero() || !stamp.IsValid() {
		return nil
	}
	return stamp
}

// Text makes a string fit to send: protobuf refuses a whole message for one that is not UTF-8.
func Text(s string) string {
	if len(s) > maxText {
		s = s[:maxText] + "…"
	}
	return strings.ToValidUTF8(s, "\uFFFD")
}

// each fills in a message for each item. The messages lie in one array.
func each[T, M any](items []T, fill func(*M, *T)) []*M {
	if len(items) == 0 {
		return nil
	}
	array, messages := make([]M, len(items)), make([]*M, len(items))
	for i := range items {
		messages[i] = &array[i]
		fill(messages[i], &items[i])
	}
	return messages
}

func optional[T, M any](item *T, fill func(*M, *T)) *M {
	if item == nil {
		return nil
	}
	message := new(M)
	fill(message, item)
	return message
}
