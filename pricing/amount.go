package pricing

import (
	"bytes"
	"encoding/binary"
	"math/big"

	"github.com/shopspring/decimal"

	"github.com/aggregator/aggregator/book"
)

// Amount is an exact figure of an answer. It becomes a decimal or a string only when asked to,
// which is most of what an answer would otherwise cost. The zero Amount is 0.
type Amount struct {
	units  wide
	places int
}

func amountOf(n book.Number) Amount { return Amount{widen(n), book.Places} }

// Decimal returns a exactly.
func (a Amount) Decimal() decimal.Decimal {
	var raw [8 * words]byte
	for i, word := range a.units {
		binary.BigEndian.PutUint64(raw[8*(words-1-i):], word)
	}
	return decimal.NewFromBigInt(new(big.Int).SetBytes(raw[:]), int32(-a.places))
}

// String writes a with no exponent and no trailing zeros.
func (a Amount) String() string { return string(a.Append(make([]byte, 0, maxDigits))) }

const (
	groupDigits = 18
	maxDigits   = 6 * groupDigits // 320 bits make 97
)

var allZeros = [maxDigits]byte(bytes.Repeat([]byte("0"), maxDigits))

// Append appends what String writes.
func (a Amount) Append(text []byte) []byte {
	digits := allZeros
	point := maxDigits - a.places
	start, end := point-1, point
	for at := maxDigits; !a.units.isZero(); at -= groupDigits {
		rest := a.units.shrink(groupDigits)
		if rest == 0 {
			continue
		}
		// Most figures are a few digits among many zeros, which are quicker to skip than to write.
		last := at
		for ; rest%1e4 == 0; rest /= 1e4 {
			last -= 4
		}
		for ; rest%10 == 0; rest /= 10 {
			last--
		}
		first := last
		for ; rest > 0; rest /= 10 {
			first--
			digits[first] = byte('0' + rest%10)
		}
		start, end = min(start, first), max(end, last)
	}
	text = append(text, digits[start:point]...)
	if end > point {
		text = append(append(text, '.'), digits[point:end]...)
	}
	return text
}
