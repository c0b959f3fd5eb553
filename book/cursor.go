package book

// Cursor walks one side of a book, best price first, for callers that merge several sides.
// It allocates nothing, and a copy walks on by itself.
type Cursor struct {
	root node
	leaf []Level
	next int
	side Side
}

// Cursor returns a cursor that stands before a side's best level.
func (b Book) Cursor(side Side) Cursor {
	root := b.side(side).root
	return Cursor{root: root, leaf: root.firstLeaf(), side: side}
}

// Next returns the next level, or false when there are no more.
func (c *Cursor) Next() (Level, bool) {
	if c.next == len(c.leaf) && !c.nextLeaf() {
		return Level{}, false
	}
	level := c.leaf[c.next]
	c.next++
	level.Price = c.side.rank(level.Price)
	return level, true
}

func (c *Cursor) nextLeaf() bool {
	if c.leaf != nil {
		c.leaf, c.next = c.root.leafAfter(c.leaf[0].Price), 0
	}
	return c.leaf != nil
}
