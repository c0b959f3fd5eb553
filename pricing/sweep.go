package pricing

import (
	"errors"
	"fmt"
	"math/bits"
	"sync"

	"github.com/shopspring/decimal"

	"github.com/aggregator/aggregator/book"
)

// Nothing is rounded on the way, so places add up: a price after fees (net) has 26, a price times
// a quantity (value) has 36, and a value after fees (total) has 44.
const (
	totalPlaces = 2*book.Places + ratePlaces
	unit        = 1e18 // 1, with book.Places places
)

// sweep fills one order from ladders.
type sweep struct {
	side       book.Side
	size       wide // a total if byTotal, else a quantity
	byTotal    bool
	limit      book.Number
	ignoreFees bool

	// The outcome of the last run.
	left     wide // of size
	legs     int
	firstNet wide
}

// lane is a sweep's progress through one ladder.
type lane struct {
	ladder
	rate    uint64
	factor  uint64 // turns a price into a net price
	leftOut bool

	cursor book.Cursor
	level  book.Level // the next to take, while open
	net    wide
	open   bool

	taken
}

// taken is what a lane has contributed.
type taken struct {
	reached            int // its place among the legs, from 1; zero if it has none
	base, value, total wide
	worst              book.Number
}

func newSweep(order Order) (sweep, error) {
	s := sweep{side: book.Asks, byTotal: !order.Total.IsZero(), ignoreFees: order.IgnoreFees}
	if order.Side == Sell {
		s.side = book.Bids
	} else if order.Side != Buy {
		return s, errors.New("an order's Side must be Buy or Sell")
	}
	if s.byTotal != order.Base.IsZero() {
		return s, errors.New("an order needs either a Base or a Total")
	}
	base, baseErr := number("Base", order.Base)
	total, totalErr := number("Total", order.Total)
	limit, limitErr := number("Limit", order.Limit)
	s.size, s.limit = widen(base), limit
	if s.byTotal {
		s.size = widen(total).times(unit).times(wholeRate)
	}
	return s, errors.Join(baseErr, totalErr, limitErr)
}

func number(field string, d decimal.Decimal) (book.Number, error) {
	if d.IsZero() {
		return book.Number{}, nil
	}
	// The usual figure fits one word, and needs no big power of ten.
	if digits, zeros := d.Coefficient(), int(d.Exponent())+book.Places; digits.IsUint64() && 0 <= zeros && zeros <= book.Places {
		power := uint64(1)
		for range zeros {
			power *= 10
		}
		return book.FromUnits(bits.Mul64(digits.Uint64(), power))
	}
	n, err := book.FromDecimal(d, book.Exact)
	if err != nil {
		return n, fmt.Errorf("an order's %s: %w", field, err)
	}
	return n, nil
}

// track is the memory of a sweep. On the stack it would be 6 KiB for each of a server's goroutines to
// grow, clear and bring into the cache; a pool keeps about one for each core.
type track struct {
	ladders []ladder
	lanes   []lane
}

var spareTracks = sync.Pool{New: func() any { return new(track) }}

// lanesOf returns a lane for each of the view's ladders.
func (s *sweep) lanesOf(v View, t *track) []lane {
	t.ladders = v.ladders(s.side, emptied(t.ladders, usualLadders))
	t.lanes = emptied(t.lanes, len(t.ladders))[:len(t.ladders)]
	for i := range t.lanes {
		l := &t.lanes[i]
		if l.ladder = t.ladders[i]; !s.ignoreFees {
			l.rate = l.source.Fee.rate
		}
		l.factor = wholeRate + l.rate
		if s.side == book.Bids {
			l.factor = wholeRate - l.rate
		}
	}
	return t.lanes
}

// run fills the order afresh from the lanes that are not left out.
func (s *sweep) run(lanes []lane) {
	s.left, s.legs = s.size, 0
	for i := range lanes {
		l := &lanes[i]
		l.cursor, l.taken = l.top, taken{}
		s.advance(l)
	}
	var last *lane
	for !s.left.isZero() {
		l := s.best(lanes)
		if l == nil {
			return
		}
		if !s.take(l) {
			// What is left buys nothing. It is rounding, so it opens no leg and reaches no price.
			if last != nil {
				last.total.add(&s.left)
			}
			s.left = wide{}
			return
		}
		if l.reached == 0 {
			if s.legs++; s.legs == 1 {
				s.firstNet = l.net
			}
			l.reached = s.legs
		}
		last = l
		s.advance(l)
	}
}

func (s *sweep) advance(l *lane) {
	l.level, l.open = l.cursor.Next()
	if l.leftOut || s.beyondLimit(l.level.Price) {
		l.open = false
	}
	l.net.set(l.level.Price)
	l.net.setTimes(&l.net, l.factor)
}

func (s *sweep) beyondLimit(price book.Number) bool {
	return !s.limit.IsZero() && better(s.side, s.limit, price)
}

// prefers reports whether the taker likes the net price or total a better than b.
func (s *sweep) prefers(a, b *wide) bool {
	if s.side == book.Bids {
		a, b = b, a
	}
	return a.compare(b) < 0
}

func (s *sweep) best(lanes []lane) (best *lane) {
	for i := range lanes {
		if l := &lanes[i]; l.open && (best == nil || s.prefers(&l.net, &best.net)) {
			best = l
		}
	}
	return best
}

// take moves as much of a lane's level as is still wanted into its share, unless that is nothing.
func (s *sweep) take(l *lane) bool {
	var quantity, value, total wide
	quantity.set(l.level.Quantity)
	value.setProduct(l.level.Price, &quantity)
	total.setTimes(&value, l.factor)
	used := &quantity
	if s.byTotal {
		used = &total
	}
	if s.left.compare(used) < 0 {
		if quantity = s.left; s.byTotal {
			quantity = s.left.over(l.net, s.side == book.Bids)
		}
		if quantity.isZero() {
			return false
		}
		value.setProduct(l.level.Price, &quantity)
		total.setTimes(&value, l.factor)
		*used = s.left // a total is met exactly, however its quantity was rounded
	}
	s.left.sub(used)
	l.base.add(&quantity)
	l.value.add(&value)
	l.total.add(&total)
	l.worst = l.level.Price
	return true
}

func (s *sweep) shortage() error {
	if s.limit.IsZero() {
		return ErrCannotFill
	}
	return fmt.Errorf("%w within the limit price %s", ErrCannotFill, s.limit)
}

// alone reports whether a lane can take the whole size, and leaves it with what that comes to.
func (s *sweep) alone(lanes []lane, i int) bool {
	l := &lanes[i]
	l.leftOut = false // the whole size may meet a minimum that a share did not
	if s.byTotal {
		s.run(lanes[i : i+1])
		return l.reached > 0 && s.left.isZero()
	}
	// With nothing to compare and no total to meet, the fee need not be worked out for each level.
	// This is where a quote takes most of its levels.
	l.cursor, l.taken = l.top, taken{base: s.size}
	for leftHi, leftLo := s.size[1], s.size[0]; leftHi|leftLo != 0; {
		level, ok := l.cursor.Next()
		if !ok || s.beyondLimit(level.Price) {
			return false
		}
		hi, lo := level.Quantity.Units()
		restLo, borrow := bits.Sub64(leftLo, lo, 0)
		restHi, borrow := bits.Sub64(leftHi, hi, borrow)
		if borrow != 0 { // the level holds more than is left
			hi, lo, restHi, restLo = leftHi, leftLo, 0, 0
		}
		l.value.addProduct(level.Price, hi, lo)
		leftHi, leftLo, l.worst = restHi, restLo, level.Price
	}
	l.total.setTimes(&l.value, l.factor)
	return true
}

// bestSingle returns the lane that does best with the whole size, if any can take it.
func (s *sweep) bestSingle(lanes []lane) (best *lane) {
	for i := range lanes {
		l := &lanes[i]
		if !s.alone(lanes, i) || l.belowMinimum() {
			continue
		}
		// For one total, a buyer wants more of the base and a seller less: the reverse of a price.
		if best == nil || s.prefers(&l.total, &best.total) || s.byTotal && s.prefers(&best.base, &l.base) {
			best = l
		}
	}
	return best
}

func smallestBelowMinimum(lanes []lane) (smallest *lane) {
	for i := range lanes {
		if l := &lanes[i]; l.reached > 0 && l.belowMinimum() && (smallest == nil || l.base.compare(&smallest.base) < 0) {
			smallest = l
		}
	}
	return smallest
}

// belowMinimum judges a minimum in the quote asset by the total, not the value, so that a total of
// exactly the minimum is not refused for the rounding of its base amount.
func (l *lane) belowMinimum() bool {
	if l.minimum == (book.Minimum{}) {
		return false
	}
	base, total := widen(l.minimum.Base), widen(l.minimum.Quote).times(unit).times(l.factor)
	return l.base.compare(&base) < 0 || l.total.compare(&total) < 0
}

func (l *lane) leg() Leg {
	return Leg{
		Fill: Fill{
			Base:  Amount{l.base, book.Places},
			Total: Amount{l.total, totalPlaces},
			Fee:   Amount{l.value.times(l.rate), totalPlaces},
		},
		Source:     l.source,
		Maker:      l.maker,
		WorstPrice: amountOf(l.worst),
	}
}
