package kraken

import (
	"bytes"
	"hash/crc32"
	"math/bits"
	"strconv"

	"github.com/aggregator/aggregator/book"
)

const summedLevels = 10

// places is how many decimals Kraken writes for a pair. The checksum covers trailing zeros, which
// a book does not keep, so they are learnt from the digits on the wire.
type places struct{ price, quantity int }

func (p *places) see(price, quantity []byte) {
	// The spelling of a delete's zero need not be that of a quantity.
	if len(bytes.TrimLeft(quantity, "0.")) > 0 {
		p.widen(places{decimals(price), decimals(quantity)})
	}
}

func (p *places) widen(other places) {
	p.price, p.quantity = max(p.price, other.price), max(p.quantity, other.quantity)
}

func decimals(number []byte) (count int) {
	for i, c := range number {
		switch c {
		case '.':
			count = len(number) - 1 - i
		case 'e', 'E':
			exponent, _ := strconv.Atoi(string(number[i+1:]))
			return min(max(0, count-(len(number)-i))-exponent, book.Places)
		}
	}
	return min(count, book.Places)
}

// checksum keeps the digits of the levels that it last summed: most messages change one or none.
type checksum struct {
	places places
	sides  [2]top
	spare  top
}

// top is the best levels of one side, with their digits end to end.
type top struct {
	levels [summedLevels]book.Level
	ends   [summedLevels + 1]uint16 // level i's digits are text[ends[i]:ends[i+1]]
	count  int
	text   []byte
}

func (c *checksum) reset(p places) {
	c.places = p
	for i := range c.sides {
		c.sides[i] = top{text: c.sides[i].text[:0]}
	}
}

// of returns Kraken's checksum of a book, whose last message showed at least these places.
func (c *checksum) of(b book.Book, seen places) uint32 {
	if seen.widen(c.places); seen != c.places {
		c.reset(seen)
	}
	c.refresh(b, book.Asks)
	c.refresh(b, book.Bids)
	return crc32.Update(crc32.ChecksumIEEE(c.sides[book.Asks].text), crc32.IEEETable, c.sides[book.Bids].text)
}

func (c *checksum) refresh(b book.Book, side book.Side) {
	old, next := &c.sides[side], &c.spare
	next.count = min(summedLevels, b.Len(side))
	cursor := b.Cursor(side)
	for i := range next.count {
		next.levels[i], _ = cursor.Next()
	}
	clear(next.levels[next.count:])
	if next.levels == old.levels {
		return
	}
	next.text = next.text[:0]
	from := 0 // both lists are in one order, so the search never goes back
	for i, level := range next.levels[:next.count] {
		found := from
		for found < old.count && old.levels[found] != level {
			found++
		}
		if found < old.count {
			next.text, from = append(next.text, old.text[old.ends[found]:old.ends[found+1]]...), found+1
		} else {
			next.text = appendDigits(appendDigits(next.text, level.Price, c.places.price), level.Quantity, c.places.quantity)
		}
		next.ends[i+1] = uint16(len(next.text))
	}
	*old, *next = *next, top{text: old.text}
}

// appendDigits writes n with so many places, and without its point and leading zeros.
func appendDigits(text []byte, n book.Number, places int) []byte {
	unit := uint64(1)
	for range book.Places - places {
		unit *= 10
	}
	if hi, lo := n.Units(); hi < unit {
		digits, _ := bits.Div64(hi, lo, unit)
		return strconv.AppendUint(text, digits, 10)
	}
	return n.Decimal().Shift(int32(places)).BigInt().Append(text, 10)
}
