package pricing

import (
	"bytes"
	"encoding/binary"
	"math/big"
	"strconv"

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
func (a Amount) String() string {
	const group, groupDigits = 1e18, 18
	var digits [6*groupDigits + 1]byte // 320 bits make 97 digits
	start := len(digits)
	for !a.units.isZero() || len(digits)-start <= a.places {
		start -= groupDigits
		// The leading 1 keeps the zeros after it, and the next group overwrites it.
		strconv.AppendUint(digits[start-1:start-1], group+a.units.shrink(group), 10)
	}
	point := len(digits) - a.places
	for start < point-1 && digits[start] == '0' {
		start++
	}
	whole, fraction := digits[start:point], bytes.TrimRight(digits[point:], "0")
	if len(fraction) == 0 {
		return string(whole)
	}
	return string(whole) + "." + string(fraction)
}
