// Package wire reads and writes what the venues' protocols have in common.
package wire

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"iter"
	"math/bits"
	"time"
)

const maxNesting = 64

// Scanner reads JSON in one pass, without copying or allocating. Keys keep their case.
//
// It checks the structure, and leaves each bare value to whoever reads it: so one NaN costs its
// own book and not the whole message. After an error every method finds nothing.
type Scanner struct {
	data []byte
	pos  int
	err  error
}

// Scan returns a scanner that stands before the value in data.
func Scan(data []byte) Scanner { return Scanner{data: data} }

// Finish returns the first error, or one if anything follows the value that was read.
func (s *Scanner) Finish() error {
	if s.Peek(); s.pos < len(s.data) {
		s.fail("the end")
	}
	return s.err
}

// Peek returns the first byte of the next value, or zero at the end.
func (s *Scanner) Peek() byte {
	for ; s.pos < len(s.data); s.pos++ {
		if c := s.data[s.pos]; c > ' ' || !isSpace(c) {
			return c
		}
	}
	return 0
}

func isSpace(c byte) bool { return c == ' ' || c == '\n' || c == '\r' || c == '\t' }

// Object yields the keys of an object, each with the scanner standing before its value.
// A value that the loop's body does not read is skipped. The loop must run to its end.
func (s *Scanner) Object() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for more := s.enter('{', '}'); more; more = s.next('}') {
			key := s.key()
			before := s.pos
			if !yield(key) {
				return
			}
			if s.pos == before {
				s.Raw()
			}
		}
	}
}

// Array is like Object, and yields indexes.
func (s *Scanner) Array() iter.Seq[int] {
	return func(yield func(int) bool) {
		for i, more := 0, s.enter('[', ']'); more; i, more = i+1, s.next(']') {
			before := s.pos
			if !yield(i) {
				return
			}
			if s.pos == before {
				s.Raw()
			}
		}
	}
}

// Text returns a string's content, or any other value as it is written.
func (s *Scanner) Text() []byte {
	switch s.Peek() {
	case '"':
		return s.quoted()
	case '{', '[':
		return s.Raw()
	default:
		return s.bare()
	}
}

// Uint reads a whole number, bare or quoted.
func (s *Scanner) Uint() (n uint64, ok bool) {
	text := s.Text()
	for _, c := range text {
		if c-'0' > 9 {
			return 0, false
		}
		n = n*10 + uint64(c-'0')
	}
	return n, len(text) > 0 && len(text) < 20
}

// Time reads an RFC 3339 time. Anything else, and a venue's "never" of 1970 or 9999, is zero.
func (s *Scanner) Time() time.Time { return ParseTime(s.Text()) }

// ParseTime is Scanner.Time for text that was read earlier.
func ParseTime(text []byte) (t time.Time) {
	if len(text) == 0 || t.UnmarshalText(text) != nil || t.Unix() < minStamp || t.Unix() > maxStamp {
		return time.Time{}
	}
	return t
}

// UnixTime reads a count of units since 1970. Anything else, or a year beyond 2200, is zero.
func (s *Scanner) UnixTime(unit time.Duration) time.Time {
	n, _ := s.Uint()
	return UnixTime(n, unit)
}

// The stamps that are believed, in Unix seconds: 1971 to 2200.
const minStamp, maxStamp = 365 * 24 * 3600, 230 * 365 * 24 * 3600

// UnixTime is Scanner.UnixTime for a number that was read earlier.
func UnixTime(n uint64, unit time.Duration) time.Time {
	overflow, nanos := bits.Mul64(n, uint64(unit))
	if overflow != 0 || nanos < minStamp*1e9 || nanos > maxStamp*1e9 {
		return time.Time{}
	}
	return time.Unix(0, int64(nanos))
}

// Raw skips a value, and returns it as it is written.
func (s *Scanner) Raw() []byte {
	s.Peek()
	start := s.pos
	s.skip(0)
	if s.err != nil {
		return nil
	}
	return s.data[start:s.pos]
}

func (s *Scanner) skip(depth int) {
	switch c := s.Peek(); {
	case c == '"':
		s.quoted()
	case c != '{' && c != '[':
		s.bare()
	case depth == maxNesting:
		s.fail("less nesting")
	case c == '{':
		for more := s.enter('{', '}'); more; more = s.next('}') {
			s.key()
			s.skip(depth + 1)
		}
	default:
		for more := s.enter('[', ']'); more; more = s.next(']') {
			s.skip(depth + 1)
		}
	}
}

// enter consumes an opening bracket, and reports whether there is a first member.
func (s *Scanner) enter(opening, closing byte) bool {
	if s.Peek() != opening {
		s.fail(string(opening))
		return false
	}
	if s.pos++; s.Peek() == closing {
		s.pos++
		return false
	}
	return true
}

// next consumes what follows a member, and reports whether there is another.
func (s *Scanner) next(closing byte) bool {
	switch s.Peek() {
	case ',':
		s.pos++
		s.Peek()
		return true
	case closing:
		s.pos++
	default:
		s.fail("a comma or " + string(closing))
	}
	return false
}

func (s *Scanner) key() []byte {
	if data := s.data; s.pos < len(data) && data[s.pos] == '"' {
		start := s.pos + 1
		if end := quoteOrEscape(data, start); end+2 < len(data) && string(data[end:end+2]) == `":` && data[end+2] > ' ' {
			s.pos = end + 2
			return data[start:end]
		}
	}
	return s.spacedKey()
}

func (s *Scanner) spacedKey() []byte {
	if s.Peek() != '"' {
		s.fail("a key")
		return nil
	}
	key := s.quoted()
	if s.Peek() != ':' {
		s.fail("a colon")
		return nil
	}
	s.pos++
	s.Peek()
	return key
}

var endsBare = [256]bool{
	',': true, ':': true, '[': true, ']': true, '{': true, '}': true, '"': true,
	' ': true, '\n': true, '\r': true, '\t': true,
}

func (s *Scanner) bare() []byte {
	data, start := s.data, s.pos
	end := start
	for end < len(data) && !endsBare[data[end]] {
		end++
	}
	if end == start {
		s.fail("a value")
		return nil
	}
	s.pos = end
	return data[start:end]
}

// quoted reads the string at pos.
func (s *Scanner) quoted() []byte {
	data, start := s.data, s.pos+1
	end := quoteOrEscape(data, start)
	if end < len(data) && data[end] == '"' {
		s.pos = end + 1
		return data[start:end]
	}
	return s.finishQuoted(start, end)
}

// quoteOrEscape looks for a quote or a backslash eight bytes at a time. It stops at the first, or
// where fewer than eight bytes are left.
func quoteOrEscape(data []byte, at int) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for ; at+8 <= len(data); at += 8 {
		word := binary.LittleEndian.Uint64(data[at:])
		quotes, slashes := word^ones*'"', word^ones*'\\'
		if found := ((quotes-ones)&^quotes | (slashes-ones)&^slashes) & highs; found != 0 {
			return at + bits.TrailingZeros64(found)/8
		}
	}
	return at
}

// finishQuoted reads on from end, in a string that has an escape or is near the end of the data.
func (s *Scanner) finishQuoted(start, end int) []byte {
	escaped := false
	for ; end < len(s.data) && s.data[end] != '"'; end++ {
		if s.data[end] == '\\' {
			escaped = true
			end++
		}
	}
	if end >= len(s.data) {
		s.fail("a string with an end")
		return nil
	}
	if !escaped {
		s.pos = end + 1
		return s.data[start:end]
	}
	var text string
	if json.Unmarshal(s.data[start-1:end+1], &text) != nil {
		s.fail("a string with valid escapes")
		return nil
	}
	s.pos = end + 1
	return []byte(text)
}

func (s *Scanner) fail(wanted string) {
	if s.err == nil {
		s.err = fmt.Errorf("unreadable message: expected %s at byte %d", wanted, s.pos)
	}
	s.pos = len(s.data)
}
