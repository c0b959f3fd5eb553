package wire

import "github.com/aggregator/aggregator/book"

// Guess reads a value on the guess that it is written as the venue usually writes it, which is several
// times as quick as finding out. A wrong guess has read nothing, and leaves the value to the Scanner.
type Guess struct {
	rest []byte // nil once the guess is wrong
}

// Guess begins a guess where the scanner stands.
func (s *Scanner) Guess() Guess { return Guess{s.data[s.pos:]} }

// Accept reports whether a guess was right. If so the scanner goes on from where it stopped.
func (s *Scanner) Accept(g Guess) bool {
	if g.rest == nil {
		return false
	}
	s.pos = len(s.data) - len(g.rest)
	return true
}

// Maybe reads the literal, if that is what follows.
func (g *Guess) Maybe(literal string) bool {
	if len(g.rest) < len(literal) || string(g.rest[:len(literal)]) != literal {
		return false
	}
	g.rest = g.rest[len(literal):]
	return true
}

// Expect reads the literal, or else the guess is wrong.
func (g *Guess) Expect(literal string) {
	if !g.Maybe(literal) {
		g.rest = nil
	}
}

// Text reads from within a string towards its end. Expect the quote next: an escape stops it short.
func (g *Guess) Text() (text []byte) {
	end := quoteOrEscape(g.rest, 0)
	text, g.rest = g.rest[:end], g.rest[end:]
	return text
}

// Number reads a decimal that needs no rounding, and returns it as it is written too.
func (g *Guess) Number() (n book.Number, text []byte) {
	n, length := shortNumber(g.rest)
	if length > 0 && endsBare[g.rest[length]] {
		text, g.rest = g.rest[:length], g.rest[length:]
		return n, text
	}
	if text = g.rest[:bareEnd(g.rest, 0)]; len(text) == 0 { // as after any wrong guess, where an error would be garbage
		g.rest = nil
		return book.Number{}, nil
	}
	n, err := book.Parse(text, book.Exact)
	if g.rest = g.rest[len(text):]; err != nil {
		g.rest = nil
	}
	return n, text
}
