package book

import "unsafe"

// widest is the most levels in a leaf, and the most kids in a branch. Wider nodes copy more for each
// change; narrower ones allocate more often.
const widest = 12

// node is a persistent B+tree of levels, in ascending order of Price: a leaf's levels, or a
// branch's kids, none of which is empty. The zero node is an empty leaf.
//
// It is a slice of either sort in a third of the room that the two would take. Copying branches is
// most of what an update costs, and each is then one small allocation. Only this file knows.
type node struct {
	items  unsafe.Pointer // to the first Level at height 0, and else to the first node
	count  uint32
	height uint32
}

func leaf(levels []Level) node {
	if len(levels) == 0 {
		return node{}
	}
	return node{unsafe.Pointer(&levels[0]), uint32(len(levels)), 0}
}

func branch(kids []node) node {
	if len(kids) == 0 {
		return node{}
	}
	return node{unsafe.Pointer(&kids[0]), uint32(len(kids)), kids[0].height + 1}
}

// levels is for a leaf, and kids for a branch.
func (n node) levels() []Level { return unsafe.Slice((*Level)(n.items), n.count) }
func (n node) kids() []node    { return unsafe.Slice((*node)(n.items), n.count) }

// first returns the least level below a node that is not empty.
func (n node) first() *Level {
	items := n.items
	for range n.height {
		items = (*node)(items).items
	}
	return (*Level)(items)
}

func (n node) firstLeaf() []Level {
	for n.height > 0 {
		n = n.kids()[0]
	}
	return n.levels()
}

func (n node) lastPrice() Number {
	for n.height > 0 {
		n = n.kids()[n.count-1]
	}
	return n.levels()[n.count-1].Price
}

// leafAfter returns the leaf that follows the one holding price, or nil.
func (n node) leafAfter(price Number) []Level {
	var next node // the nearest subtree to the right of the way down
	for n.height > 0 {
		kids := n.kids()
		i := kidFor(kids, price)
		if n = kids[i]; i+1 < len(kids) {
			next = kids[i+1]
		}
	}
	return next.firstLeaf()
}

// kidFor returns the kid whose range holds price. It halves by arithmetic, since the processor
// cannot guess which way a price will go.
func kidFor(kids []node, price Number) (i int) {
	for left := len(kids); left > 1; {
		half := left / 2
		i += half & (price.below(kids[i+half].first().Price) - 1)
		left -= half
	}
	return i
}
