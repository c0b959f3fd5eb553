// Package ladder turns market makers' ladders into order books.
//
// A ladder is consumed in the order listed, which need not be best first. Here each rung takes the
// worst price so far, and all rounding goes against the taker. The result is an ordinary sorted
// book that never promises more, for any size, than walking the ladder as listed.
package ladder

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/big"
	"math/bits"

	"github.com/aggregator/aggregator/book"
)

var (
	errFree    = errors.New("a level at the price 0")
	errTooLong = fmt.Errorf("more than %d levels", book.MaxLevels)
)

// Ladder collects one side of a book, rung by rung.
type Ladder struct {
	Side book.Side
	// Inverted says that the rungs are of the pair the other way round: their quantities are in
	// the quote asset, and their prices in base for one quote.
	Inverted bool

	levels []book.Level
	worst  book.Number
	begun  bool // there is a worst price
}

// Add takes the next rung. After an error the whole ladder is useless: leaving out just that rung
// would move later prices forward.
func (l *Ladder) Add(price, quantity []byte) error {
	p, err := parse(price)
	if err != nil {
		return fmt.Errorf("price %w", err)
	}
	q, err := parse(quantity)
	switch {
	case err != nil:
		return fmt.Errorf("quantity %w", err)
	case q.Sign() == 0:
		return nil
	case p.Sign() == 0:
		return errFree
	case l.Inverted:
		q.Mul(q, p)
		p.Inv(p)
	}
	var level book.Level
	if level.Price, err = round(p, l.Side == book.Asks); err == nil {
		level.Quantity, err = round(q, false)
	}
	if err != nil {
		return fmt.Errorf("the level of %.40s at %.40s is %w", quantity, price, err)
	}
	return l.climb(level)
}

// climb appends a level at the worst price so far.
func (l *Ladder) climb(level book.Level) (err error) {
	if !l.begun || level.Price.Less(l.worst) == (l.Side == book.Bids) {
		l.worst, l.begun = level.Price, true
	}
	switch last := len(l.levels) - 1; {
	case l.worst.IsZero() || level.Quantity.IsZero(): // rounded away
	case last >= 0 && l.levels[last].Price == l.worst:
		l.levels[last].Quantity, err = sum(l.levels[last].Quantity, level.Quantity)
	case len(l.levels) == book.MaxLevels:
		err = errTooLong
	default:
		l.levels = append(l.levels, book.Level{Price: l.worst, Quantity: level.Quantity})
	}
	return err
}

// Levels returns the side, best price first, with each price once.
func (l *Ladder) Levels() []book.Level { return l.levels }

// Join returns the book of two sides from one source, unless its bid reaches its own ask.
func Join(bids, asks []book.Level) (book.Book, error) {
	if len(bids) > 0 && len(asks) > 0 && !bids[0].Price.Less(asks[0].Price) {
		return book.Book{}, fmt.Errorf("crossed book: the bid %v reaches the ask %v", bids[0].Price, asks[0].Price)
	}
	return book.Book{}.Apply(bids, asks), nil
}

// parse keeps every digit, since the inverse of a small price needs more than a Number's 18 places.
func parse(text []byte) (*big.Rat, error) {
	// This bounds the length and the exponent, and leaves only decimals, which a Rat always takes.
	if _, err := book.Parse(text, book.Down); err != nil {
		return nil, err
	}
	exact, _ := new(big.Rat).SetString(string(text))
	return exact, nil
}

var unitsInOne = big.NewInt(1e18)

func round(exact *big.Rat, up bool) (book.Number, error) {
	units := new(big.Int).Mul(exact.Num(), unitsInOne)
	if _, rest := units.QuoRem(units, exact.Denom(), new(big.Int)); up && rest.Sign() != 0 {
		units.Add(units, big.NewInt(1))
	}
	var raw [16]byte
	if units.BitLen() > 8*len(raw) {
		return book.FromUnits(math.MaxUint64, 0) // for its error
	}
	units.FillBytes(raw[:])
	return book.FromUnits(binary.BigEndian.Uint64(raw[:8]), binary.BigEndian.Uint64(raw[8:]))
}

func sum(a, b book.Number) (book.Number, error) {
	aHi, aLo := a.Units()
	bHi, bLo := b.Units()
	lo, carry := bits.Add64(aLo, bLo, 0)
	total, err := book.FromUnits(aHi+bHi+carry, lo) // a Number is below 2^127
	if err != nil {
		return total, fmt.Errorf("the quantity at one price is %w", err)
	}
	return total, nil
}
