package book

import (
	"iter"
	"slices"
)

// MaxLevels is the most that one side holds. Beyond it the worst levels go, and the edge moves in.
const MaxLevels = 1_000_000

// Side is one half of a book.
type Side uint8

// A taker sells to the bids and buys from the asks.
const (
	Bids Side = iota
	Asks
)

// rank maps a price to a key that ascends from best to worst, and a key back to its price.
func (s Side) rank(n Number) Number {
	flip := uint64(s) - 1 // all ones for Bids
	return Number{n.hi ^ flip, n.lo ^ flip}
}

// Level is a quantity of the base asset on offer at one price.
type Level struct{ Price, Quantity Number }

// Minimum is the smallest trade that a maker accepts, in either asset and before fees.
type Minimum struct{ Base, Quote Number }

// Book is an order book. The zero Book is empty, and complete at every price.
type Book struct {
	sides [2]half
	terms *terms
}

// half keeps its prices as ranks, so that one ascending tree serves bids and asks.
type half struct {
	root *node
	size int
	edge Number // the worst rank at which the side is complete; zero for no limit
}

type terms struct {
	maker    string
	minimums [2]Minimum
}

// Apply returns b with the changes made. A zero quantity deletes, the last change to a price wins,
// and changes beyond a side's edge are ignored. The changes come in any order, and Apply uses
// the two slices as scratch space.
func (b Book) Apply(bids, asks []Level) Book {
	b.sides[Bids].apply(Bids, bids)
	b.sides[Asks].apply(Asks, asks)
	return b
}

// Cut returns b with at most depth levels a side. A side that is full may go on where we cannot
// see, so its worst price becomes its edge.
func (b Book) Cut(depth int) Book {
	b.sides[Bids].cut(depth)
	b.sides[Asks].cut(depth)
	return b
}

// Slide is Apply and then Cut, for a venue that keeps a window of depth levels filled: it sends
// the levels that come into view, so the edge moves out as well as in.
func (b Book) Slide(bids, asks []Level, depth int) Book {
	b.sides[Bids].edge, b.sides[Asks].edge = Number{}, Number{}
	return b.Apply(bids, asks).Cut(depth)
}

func (h *half) apply(side Side, changes []Level) {
	changes = ranked(side, changes)
	for !h.edge.IsZero() && len(changes) > 0 && h.edge.Less(changes[len(changes)-1].Price) {
		changes = changes[:len(changes)-1]
	}
	if len(changes) == 0 {
		return
	}
	root, grown := applyAll(h.root, changes)
	h.root, h.size = root, h.size+grown
	if h.size > MaxLevels {
		h.cut(MaxLevels)
	}
}

// ranked rewrites changes in place: as ranks, ascending, and with only the last change to a price.
func ranked(side Side, changes []Level) []Level {
	ascending := true
	for i := range changes {
		changes[i].Price = side.rank(changes[i].Price)
		ascending = ascending && (i == 0 || changes[i-1].Price.Less(changes[i].Price))
	}
	if ascending {
		return changes
	}
	slices.SortStableFunc(changes, func(a, b Level) int { return a.Price.Compare(b.Price) })
	kept := changes[:0]
	for i, change := range changes {
		if i+1 == len(changes) || changes[i+1].Price != change.Price {
			kept = append(kept, change)
		}
	}
	return kept
}

func (h *half) cut(depth int) {
	if depth <= 0 || h.size < depth {
		return
	}
	if h.size > depth {
		h.root, _ = h.root.dropLast(h.size - depth)
		h.size = depth
	}
	h.edge = h.root.lastLevel().Price
}

// Len returns the number of levels on a side.
func (b Book) Len(side Side) int { return b.sides[side].size }

// Best returns the highest bid or the lowest ask, if the side has one.
func (b Book) Best(side Side) (Level, bool) {
	root := b.sides[side].root
	if root == nil {
		return Level{}, false
	}
	return Level{side.rank(root.first), root.firstLeaf()[0].Quantity}, true
}

// Edge returns the worst price at which a side is known to be complete, unless all of it is.
func (b Book) Edge(side Side) (price Number, limited bool) {
	edge := b.sides[side].edge
	if edge.IsZero() {
		return Number{}, false
	}
	return side.rank(edge), true
}

// Crossed reports whether the best bid reaches the best ask.
func (b Book) Crossed() bool {
	bids, asks := b.sides[Bids].root, b.sides[Asks].root
	return bids != nil && asks != nil && !Bids.rank(bids.first).Less(asks.first)
}

// Levels yields a side, best price first.
func (b Book) Levels(side Side) iter.Seq[Level] {
	return func(yield func(Level) bool) {
		for cursor := b.Cursor(side); ; {
			if level, ok := cursor.Next(); !ok || !yield(level) {
				return
			}
		}
	}
}

// Equal reports whether two books hold the same levels, edges and terms.
func (b Book) Equal(other Book) bool {
	if b.Maker() != other.Maker() {
		return false
	}
	for _, side := range []Side{Bids, Asks} {
		if b.Len(side) != other.Len(side) || b.sides[side].edge != other.sides[side].edge ||
			b.Minimum(side) != other.Minimum(side) {
			return false
		}
		theirs := other.Cursor(side)
		for level := range b.Levels(side) {
			if their, _ := theirs.Next(); their != level {
				return false
			}
		}
	}
	return true
}

// OfMaker returns b as the book of one market maker, with the least that it trades on each side.
func (b Book) OfMaker(name string, bids, asks Minimum) Book {
	b.terms = &terms{maker: name, minimums: [2]Minimum{bids, asks}}
	return b
}

// Maker names the market maker whose book this is. It is empty for an exchange.
func (b Book) Maker() string {
	if b.terms == nil {
		return ""
	}
	return b.terms.maker
}

// Minimum returns the smallest trade accepted against a side.
func (b Book) Minimum(side Side) Minimum {
	if b.terms == nil {
		return Minimum{}
	}
	return b.terms.minimums[side]
}
