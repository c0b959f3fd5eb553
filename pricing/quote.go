package pricing

import (
	"errors"
	"fmt"
	"slices"

	"github.com/shopspring/decimal"

	"github.com/aggregator/aggregator/book"
)

// ErrCannotFill is the error of a quote for which the books hold too little.
var ErrCannotFill = errors.New("the books cannot fill the order")

// Side is what the taker does with the base asset.
type Side uint8

// A buyer takes the asks, and a seller the bids.
const (
	Buy Side = iota + 1
	Sell
)

// Order is what a taker wants to trade. Its numbers have at most 18 places and are below 10^20.
type Order struct {
	Side Side
	// The size is one of these two.
	Base  decimal.Decimal // how much of the base asset to trade
	Total decimal.Decimal // how much of the quote asset to pay or to receive, fees included

	Limit        decimal.Decimal // the worst price to take, before fees; zero for any
	AllowPartial bool            // fill what can be filled, unless that is nothing
	IgnoreFees   bool
}

// Fill is an amount traded.
type Fill struct {
	Base  Amount
	Total Amount // paid or received in the quote asset, fees included
	Fee   Amount
}

// Leg is one venue's or maker's share of a quote.
type Leg struct {
	Fill
	Source     *Source
	Maker      string
	WorstPrice Amount // the last price reached, before fees
}

// Quote is what an order would have got from the books.
type Quote struct {
	Fill
	AveragePrice Amount // Total / Base
	SlippageBps  Amount // how much worse that is than the best level after fees, to the nearest 0.01
	Complete     bool   // false when less than the size was filled
	Legs         []Leg  // in the order in which they were first reached
	BestSingle   *Leg   // the best that one venue or maker does with the whole size; nil if none can

	// The View's exclusions, and the makers whose share was below their minimum.
	Excluded []Exclusion
}

// Quote sweeps the sources' books in order of price after fees. Levels that are equal after fees
// are taken in the order of their venues and then makers.
// With [ErrCannotFill] the Quote holds only its exclusions.
func (v View) Quote(order Order) (Quote, error) { return new(Workspace).Quote(v, order) }

// Quote is [View.Quote], in the workspace's memory.
func (w *Workspace) Quote(v View, order Order) (Quote, error) {
	s, err := newSweep(order)
	if err != nil {
		return Quote{}, err
	}
	track := spareTracks.Get().(*track)
	defer spareTracks.Put(track)
	lanes := s.lanesOf(v, track)

	q := Quote{Excluded: v.Excluded}
	for s.run(lanes); ; s.run(lanes) {
		short := smallestBelowMinimum(lanes)
		if short == nil {
			break
		}
		short.leftOut = true
		q.Excluded = append(slices.Clip(q.Excluded), Exclusion{
			Venue: short.source.Venue, Maker: short.maker,
			Reason: book.BelowMinimum, Detail: "its share would be less than the smallest trade that it accepts",
		})
		sortExclusions(q.Excluded)
	}
	q.Complete = s.left.isZero()
	switch {
	case s.legs == 0 && q.Complete:
		return Quote{Excluded: q.Excluded}, fmt.Errorf("%w: the total buys less than 10^-18 of the base asset", ErrCannotFill)
	case s.legs == 0 || !q.Complete && !order.AllowPartial:
		return Quote{Excluded: q.Excluded}, s.shortage()
	}

	w.legs = emptied(w.legs, s.legs+1)[:s.legs+1] // the last is for the best single
	q.Legs = w.legs[:s.legs:s.legs]
	for i := range lanes {
		if l := &lanes[i]; l.reached > 0 {
			q.Legs[l.reached-1] = l.leg()
		}
	}
	q.sum(s.side, s.firstNet)
	if single := s.bestSingle(lanes); single != nil {
		q.BestSingle = &w.legs[len(q.Legs)]
		*q.BestSingle = single.leg()
	}
	return q, nil
}

// sum works out the quote's own figures from its legs and the best price after fees.
func (q *Quote) sum(side book.Side, bestNet wide) {
	q.Fill = q.Legs[0].Fill
	for i := 1; i < len(q.Legs); i++ {
		q.Base.units.add(&q.Legs[i].Base.units)
		q.Total.units.add(&q.Legs[i].Total.units)
		q.Fee.units.add(&q.Legs[i].Fee.units)
	}
	average := q.Total.units.over(q.Base.units.times(wholeRate), side == book.Asks)
	q.AveragePrice = Amount{average, book.Places}
	if !bestNet.isZero() {
		// Counted in halves of 0.01 bps, so that adding one and halving rounds to the nearest.
		slippage := distance(average.times(wholeRate), bestNet).times(2*10_000*100).over(bestNet, false)
		slippage.add(&wide{1})
		slippage.halve()
		q.SlippageBps = Amount{slippage, 2}
	}
}
