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
	described.Top = topOf(&pricing.Source{Venue: label, Market: market})
	for b := range market.Books() {
		described.BidLevels += uint32(b.Len(book.Bids))
		described.AskLevels += uint32(b.Len(book.Asks))
	}
	return described
}

func topOf(source *pricing.Source) *aggregatorv1.Top {
	best := func(side book.Side) *aggregatorv1.Level {
		if level, ok := source.Best(side); ok {
			return levelOf(&level)
		}
		return nil
	}
	return &aggregatorv1.Top{Source: sourceOf(source), Bid: best(book.Bids), Ask: best(book.Asks)}
}

func quoteOf(q Question, quote *pricing.Quote, now time.Time) *aggregatorv1.QuoteResponse {
	return &aggregatorv1.QuoteResponse{
		Instrument:   q.instrument,
		Side:         q.side,
		BaseAmount:   quote.Base.String(),
		Total:        quote.Total.String(),
		Fee:          quote.Fee.String(),
		AveragePrice: quote.AveragePrice.String(),
		SlippageBps:  quote.SlippageBps.String(),
		Complete:     quote.Complete,
		Legs:         each(quote.Legs, legOf),
		BestSingle:   legOf(quote.BestSingle),
		Excluded:     exclusionsOf(quote.Excluded),
		PricedAt:     timestampOf(now),
	}
}

func legOf(leg *pricing.Leg) *aggregatorv1.Leg {
	if leg == nil {
		return nil
	}
	return &aggregatorv1.Leg{
		Source:     sourceOf(leg.Source),
		Maker:      Text(leg.Maker),
		BaseAmount: leg.Base.String(),
		Total:      leg.Total.String(),
		Fee:        leg.Fee.String(),
		WorstPrice: leg.WorstPrice.String(),
	}
}

func bookOf(q Question, view pricing.View) *aggregatorv1.Book {
	return &aggregatorv1.Book{
		Instrument: q.instrument,
		Bids:       each(view.Levels(book.Bids, q.depth), levelOf),
		Asks:       each(view.Levels(book.Asks, q.depth), levelOf),
		Sources:    sourcesOf(view),
		Excluded:   exclusionsOf(view.Excluded),
		Crossed:    view.Crossed(),
	}
}

func priceOf(q Question, view pricing.View) *aggregatorv1.GetPriceResponse {
	best := func(side book.Side) *aggregatorv1.Level {
		if levels := view.Levels(side, 1); len(levels) > 0 {
			return levelOf(&levels[0])
		}
		return nil
	}
	price := &aggregatorv1.GetPriceResponse{
		Instrument: q.instrument,
		BestBid:    best(book.Bids),
		BestAsk:    best(book.Asks),
		Venues:     each(view.Sources, topOf),
		Excluded:   exclusionsOf(view.Excluded),
	}
	if reference, ok := view.ReferencePrice(); ok {
		price.ReferencePrice = reference.String()
	}
	return price
}

func levelOf(level *pricing.Level) *aggregatorv1.Level {
	return &aggregatorv1.Level{
		Price:    level.Price.String(),
		Quantity: level.Quantity.String(),
		Shares:   each(level.Shares, shareOf),
	}
}

func shareOf(share *pricing.Share) *aggregatorv1.Share {
	return &aggregatorv1.Share{Venue: Text(share.Venue), Maker: Text(share.Maker), Quantity: share.Quantity.String()}
}

func sourcesOf(view pricing.View) []*aggregatorv1.Source { return each(view.Sources, sourceOf) }

func sourceOf(source *pricing.Source) *aggregatorv1.Source {
	market := &source.Market
	return &aggregatorv1.Source{
		Venue:       Text(source.Venue),
		Revision:    market.Revision,
		VenueTime:   timestampOf(market.VenueTime),
		ReceiveTime: timestampOf(market.Changed),
		Age:         durationpb.New(market.Age),
		Position:    market.Position,
	}
}

func exclusionsOf(excluded []pricing.Exclusion) []*aggregatorv1.Exclusion {
	return each(excluded, func(e *pricing.Exclusion) *aggregatorv1.Exclusion {
		return &aggregatorv1.Exclusion{
			Venue: Text(e.Venue), Maker: Text(e.Maker), Reason: aggregatorv1.Reason(e.Reason), Detail: Text(e.Detail),
		}
	})
}

// timestampOf leaves out a time beyond the years 1 to 9999: one such stamp from a venue would stop
// the whole answer from being written as JSON.
func timestampOf(t time.Time) *timestamppb.Timestamp {
	if t.IsZero() {
		return nil
	}
	if stamp := timestamppb.New(t); stamp.IsValid() {
		return stamp
	}
	return nil
}

// Text makes a string fit to send: protobuf refuses a whole message for one that is not UTF-8.
func Text(s string) string {
	if len(s) > maxText {
		s = s[:maxText] + "…"
	}
	return strings.ToValidUTF8(s, "\uFFFD")
}

func each[T, M any](items []T, convert func(*T) *M) []*M {
	if len(items) == 0 {
		return nil
	}
	messages := make([]*M, len(items))
	for i := range items {
		messages[i] = convert(&items[i])
	}
	return messages
}
