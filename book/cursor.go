package book

// Cursor walks one side of a book, best price first, for callers that merge several sides.
// It allocates nothing, and a copy walks on by itself.
type Cursor struct {
	rest node
	leaf *leaf // nil at the end
	next uint8
	side Side
}

// Cursor returns a cursor that stands before a side's best level.
func (b Book) Cursor(side Side) Cursor {
	h := b.side(side)
	return Cursor{rest: h.rest, leaf: h.top, side: side}
}

// Next returns the next level, or false when there are no more.
func (c *Cursor) Next() (Level, bool) {
	if c.leaf == nil {
		return Level{}, false
	}
	level := c.leaf.at(int(c.next))
	if c.next++; c.next == c.leaf.count {
		c.leaf, c.next = c.rest.leafAfter(level.Price), 0
	}
	return Level{c.side.rank(level.Price), level.Quantity}, true
}
