package transport

import "github.com/aggregator/aggregator/book"

// Amend is Replace for a whole book that may be no newer than the last, such as one under the same
// stamp. It corrects a book that is being served, but leaves it as old as it was.
func (s *Subscription) Amend(c *Change) {
	if !s.live || s.slot.market.Reason != 0 {
		return
	}
	b := book.Book{}.Apply(c.Bids, c.Asks)
	if !s.sound(c, b) || b.Equal(s.book) {
		return
	}
	heard := s.market.Heard
	s.book, s.market = b, book.Serving(b)
	s.market.Heard, s.market.Changed = heard, s.conn.w.now
	s.market.Position, s.market.VenueTime = c.Position, c.Time
	s.offer()
}
