package wire

import (
	"bytes"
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
	for more := s.enter('[', ']'); more; more = s.next(']') {
		switch {
		case s.tightLevels(change, side):
			s.skipMembers()
		case s.Peek() == '[':
			price, quantity := s.pair()
			change.Add(side, price, quantity)
		default:
			change.Fail(ErrShape)
			s.skip(0)
		}
	}
}

// pair returns the Text of an array's first two members, and skips the rest.
func (s *Scanner) pair() (first, second []byte) {
	if !s.enter('[', ']') {
		return nil, nil
	}
	if first = s.Text(); !s.next(']') {
		return first, nil
	}
	second = s.Text()
	s.skipMembers()
	return first, second
}

// skipMembers goes on from the end of a member to the end of its array.
func (s *Scanner) skipMembers() {
	for s.next(']') {
		s.skip(0)
	}
}

// tightLevels reads levels for as long as they are ["price","quantity"], with short numbers and no
// space. If there was one, it stands after the last quantity.
func (s *Scanner) tightLevels(change *transport.Change, side book.Side) (some bool) {
	for data := s.data[s.pos:]; bytes.HasPrefix(data, []byte(`["`)); data = data[3:] {
		price, length := shortNumber(data[2:])
		if data = data[2+length:]; length == 0 || !bytes.HasPrefix(data, []byte(`","`)) {
			break
		}
		quantity, length := shortNumber(data[3:])
		if data = data[3+length:]; length == 0 || data[0] != '"' {
			break
		}
		change.AddLevel(side, book.Level{Price: price, Quantity: quantity})
		if s.pos, some = len(s.data)-len(data)+1, true; !bytes.HasPrefix(data, []byte(`"],`)) {
			break
		}
	}
	return some
}
