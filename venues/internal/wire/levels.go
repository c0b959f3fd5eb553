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
		price, quantity := s.Pair()
		change.Add(side, price, quantity)
	}
}

// Pair returns the Text of an array's first two members, and skips the rest.
func (s *Scanner) Pair() (first, second []byte) {
	first, second, read := s.tightPair()
	if !read {
		if !s.enter('[', ']') {
			return nil, nil
		}
		if first = s.Text(); !s.next(']') {
			return first, nil
		}
		second = s.Text()
	}
	for s.next(']') {
		s.skip(0)
	}
	return first, second
}

// tightPair reads ["first","second" if that is how the array begins, with no space or escape.
func (s *Scanner) tightPair() (first, second []byte, ok bool) {
	data := s.data[s.pos:]
	if len(data) < 2 || string(data[:2]) != `["` {
		return nil, nil, false
	}
	between := quoteOrEscape(data, 2)
	end := quoteOrEscape(data, between+3)
	if end >= len(data) || string(data[between:between+3]) != `","` || data[end] != '"' {
		return nil, nil, false
	}
	s.pos += end + 1
	return data[2:between], data[between+3 : end], true
}
