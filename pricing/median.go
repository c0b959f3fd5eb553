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
		into = append(into, mark{})
		m := &into[len(into)-1]
		for _, side := range [...]book.Side{book.Bids, book.Asks} {
			if best, ok := v.Sources[i].bestPrice(side); ok {
				var price wide
				price.set(best)
				m.price.add(&price)
				m.sides++
			}
		}
		m.price.setTimes(&m.price, midScale/uint64(max(1, m.sides)))
	}
	return into
}

func median(marks []mark) (wide, bool) {
	voters := make([]int, 0, usualLadders) // indices, which are quicker to sort than marks
	for i := range marks {
		if marks[i].sides == 2 {
			voters = append(voters, i)
		}
	}
	if len(voters) == 0 {
		return wide{}, false
	}
	slices.SortFunc(voters, func(i, j int) int { return marks[i].price.compare(&marks[j].price) })
	middle := marks[voters[len(voters)/2]].price
	middle.add(&marks[voters[(len(voters)-1)/2]].price)
	middle.halve()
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
	// A distance is a whole number, so it exceeds the allowance just when it exceeds its whole part.
	allowed := middle.times(limit.rate)
	allowed.shrink(ratePlaces)
	lowest, highest := wide{}, middle
	highest.add(&allowed)
	if allowed.compare(&middle) < 0 {
		lowest = distance(middle, allowed)
	}
	for i := len(marks) - 1; i >= 0; i-- {
		if m := &marks[i]; m.sides > 0 && (m.price.compare(&lowest) < 0 || m.price.compare(&highest) > 0) {
			v.Excluded = append(v.Excluded, Exclusion{Venue: v.Sources[i].Venue, Reason: book.Outlier, Detail: limit.detail})
			v.Sources = slices.Delete(v.Sources, i, i+1)
		}
	}
	sortExclusions(v.Excluded)
}
