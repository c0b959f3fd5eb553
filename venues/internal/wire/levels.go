package wire

import (
	"errors"

	"github.com/aggregator/aggregator/book"
	"github.com/aggregator/aggregator/transport"
)

// ErrShape spoils a change whose levels are not laid out as the venue documents.
var ErrShape = errors.New("malformed levels")

// Levels adds [[price, quantity, …], …] to a side. Any other value spoils only the change, so it
// is safe to call before knowing whether the message is about a book at all.
func (s *Scanner) Levels(change *transport.Change, side book.Side) {
	if s.Peek() != '[' {
		change.Fail(ErrShape)
		return
	}
	for range s.Array() {
		if s.Peek() != '[' {
			change.Fail(ErrShape)
			continue
		}
		var price, quantity []byte
		for i := range s.Array() {
			switch i {
			case 0:
				price = s.Text()
			case 1:
				quantity = s.Text()
			}
		}
		change.Add(side, price, quantity)
	}
}
