package pricing

import (
	"slices"

	"github.com/aggregator/aggregator/book"
)

// Two places more than a price hold a mid, and the mean of two mids, exactly.
const (
	midPlaces = book.Places + 2
	midScale  = 100
)

// mark is the price by which a venue is judged: its mid, or the best price of its only side.
type mark struct {
	price wide
	sides int
}

// ReferencePrice returns the median of the sources' mid prices, unless none has both a bid and an ask.
// The mid of a venue with several makers lies between its best bid and best ask, even if they cross.
func (v View) ReferencePrice() (Amount, bool) {
	price, ok := median(v.marks(make([]mark, 0, usualLadders)))
	return Amount{price, midPlaces}, ok
}

func (v View) marks(into []mark) []mark {
	for i := range v.Sources {
		var m mark
		for _, side := range [...]book.Side{book.Bids, book.Asks} {
			if best, ok := v.Sources[i].bestPrice(side); ok {
				price := widen(best)
				m.price.add(&price)
				m.sides++
			}
		}
		m.price = m.price.times(midScale / uint64(max(1, m.sides)))
		into = append(into, m)
	}
	return into
}

func median(marks []mark) (wide, bool) {
	mids := make([]wide, 0, usualLadders)
	for _, m := range marks {
		if m.sides == 2 {
			mids = append(mids, m.price)
		}
	}
	if len(mids) == 0 {
		return wide{}, false
	}
	slices.SortFunc(mids, func(a, b wide) int { return a.compare(&b) })
	middle := mids[len(mids)/2]
	middle.add(&mids[(len(mids)-1)/2])
	middle.shrink(2)
	return middle, true
}

func (v *View) dropOutliers(limit Deviation) {
	if limit.rate == 0 {
		return
	}
	marks := v.marks(make([]mark, 0, usualLadders))
	middle, ok := median(marks)
	if !ok {
		return
	}
	allowed := middle.times(limit.rate)
	for i, m := range slices.Backward(marks) {
		if off := distance(m.price, middle).times(wholeRate); m.sides > 0 && off.compare(&allowed) > 0 {
			v.Excluded = append(v.Excluded, Exclusion{Venue: v.Sources[i].Venue, Reason: book.Outlier, Detail: limit.detail})
			v.Sources = slices.Delete(v.Sources, i, i+1)
		}
	}
	sortExclusions(v.Excluded)
}
