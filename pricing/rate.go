package pricing

import (
	"fmt"

	"github.com/shopspring/decimal"

	"github.com/aggregator/aggregator/book"
)

// A rate is a count of 10^-8, which is a basis point to four places.
const (
	ratePlaces = 8
	wholeRate  = 1e8
)

// Fee is a taker's fee: a part of the traded value, paid in the quote asset. The zero Fee is none.
type Fee struct{ rate uint64 }

// NewFee returns a fee of bps basis points: from 0 to under 10000, with at most four places.
func NewFee(bps decimal.Decimal) (Fee, error) {
	rate, err := rateOf(bps, 10_000)
	return Fee{rate}, err
}

// Deviation is how far from the median a venue's price may lie. The zero Deviation allows any.
type Deviation struct {
	rate   uint64
	detail string
}

// NewDeviation returns a deviation of bps basis points: from 0 to under 10^9, with at most four places.
func NewDeviation(bps decimal.Decimal) (Deviation, error) {
	rate, err := rateOf(bps, 1_000_000_000)
	if rate == 0 {
		return Deviation{}, err
	}
	return Deviation{rate, "its price is more than " + bps.String() + " bps from the median of the venues"}, nil
}

func rateOf(bps decimal.Decimal, limit uint64) (uint64, error) {
	n, err := book.FromDecimal(bps, book.Exact)
	rate, bound := widen(n), wide{limit}.times(1e4)
	if finer := rate.shrink(book.Places - 4); err != nil || finer != 0 || rate.compare(&bound) >= 0 {
		return 0, fmt.Errorf("basis points must be from 0 to under %d, with at most 4 decimal places", limit)
	}
	return rate[0], nil
}
