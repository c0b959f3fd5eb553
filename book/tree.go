package book

import "slices"

// Wider nodes copy more for each change; narrower ones allocate more often.
const (
	leafSize = 16
	fanout   = 16
)

// node is a branch of a persistent B+tree of levels, in ascending order of Price. It holds either
// leaves or kids, and none of them is empty. An edit copies the paths to the leaves that it touches.
//
// Thin nodes are dropped when they empty, never merged: every slice is exactly as long as its
// content, so a thin node wastes nothing and is cheaper to copy.
type node struct {
	first  Number // the least price below
	leaves [][]Level
	kids   []*node
}

// set gives the node its children, of one sort or none.
func (n *node) set(leaves [][]Level, kids []*node) *node {
	switch {
	case len(leaves) > 0:
		n.first, n.leaves, n.kids = leaves[0][0].Price, leaves, nil
	case len(kids) > 0:
		n.first, n.leaves, n.kids = kids[0].first, nil, kids
	default:
		*n = node{}
	}
	return n
}

func (n *node) width() int { return len(n.leaves) + len(n.kids) }

func (n *node) firstOf(child int) Number {
	if n.kids != nil {
		return n.kids[child].first
	}
	return n.leaves[child][0].Price
}

// childFor returns the child whose range holds price.
func (n *node) childFor(price Number) int {
	low, high := 1, n.width()
	for low < high {
		if mid := (low + high) / 2; price.Less(n.firstOf(mid)) {
			high = mid
		} else {
			low = mid + 1
		}
	}
	return low - 1
}

// route returns the child that the first of changes belongs to, and how many of them go with it.
func (n *node) route(changes []Level) (child, count int) {
	child = n.childFor(changes[0].Price)
	if child+1 == n.width() {
		return child, len(changes)
	}
	next := n.firstOf(child + 1)
	for count < len(changes) && changes[count].Price.Less(next) {
		count++
	}
	return child, count
}

// applyAll makes changes below a root that is not shared yet, and returns by how many levels it grew.
// The changes ascend strictly, and a zero quantity deletes.
func (n *node) applyAll(changes []Level) (grown int) {
	if n.width() == 0 {
		n.set(appendMerged(nil, nil, changes, &grown), nil)
	} else {
		n.set(n.changed(changes, &grown))
	}
	for n.width() > fanout {
		n.set(nil, appendNodes(nil, n.leaves, n.kids))
	}
	for len(n.kids) == 1 {
		*n = *n.kids[0]
	}
	return grown
}

// changed returns the node's children once changes are made. There may be none, or too many.
func (n *node) changed(changes []Level, grown *int) (leaves [][]Level, kids []*node) {
	done := 0
	if n.kids == nil {
		leaves = make([][]Level, 0, len(n.leaves))
		for len(changes) > 0 {
			i, count := n.route(changes)
			leaves = appendMerged(append(leaves, n.leaves[done:i]...), n.leaves[i], changes[:count], grown)
			done, changes = i+1, changes[count:]
		}
		return append(leaves, n.leaves[done:]...), nil
	}
	kids = make([]*node, 0, len(n.kids))
	for len(changes) > 0 {
		i, count := n.route(changes)
		itsLeaves, itsKids := n.kids[i].changed(changes[:count], grown)
		kids = appendNodes(append(kids, n.kids[done:i]...), itsLeaves, itsKids)
		done, changes = i+1, changes[count:]
	}
	return nil, append(kids, n.kids[done:]...)
}

// appendMerged appends the leaves that replace leaf once changes are made to it.
func appendMerged(leaves [][]Level, leaf, changes []Level, grown *int) [][]Level {
	merged := make([]Level, 0, len(leaf)+len(changes))
	rest := leaf
	for _, change := range changes {
		i := 0
		for i < len(rest) && rest[i].Price.Less(change.Price) {
			i++
		}
		merged = append(merged, rest[:i]...)
		if i < len(rest) && rest[i].Price == change.Price {
			i++
		}
		rest = rest[i:]
		if !change.Quantity.IsZero() {
			merged = append(merged, change)
		}
	}
	merged = append(merged, rest...)
	*grown += len(merged) - len(leaf)

	if len(merged) > 0 && len(merged) <= leafSize && cap(merged) <= 2*leafSize {
		return append(leaves, merged)
	}
	// Each piece gets memory of its own, or one that survives would keep all the others alive.
	for piece := range slices.Chunk(merged, evenly(len(merged), leafSize)) {
		leaves = append(leaves, slices.Clone(piece))
	}
	return leaves
}

// appendNodes appends as many nodes as it takes to hold the children.
func appendNodes(nodes []*node, leaves [][]Level, kids []*node) []*node {
	width := len(leaves) + len(kids)
	if 0 < width && width <= fanout {
		return append(nodes, new(node).set(leaves, kids))
	}
	size := evenly(width, fanout)
	for piece := range slices.Chunk(leaves, size) {
		nodes = append(nodes, new(node).set(slices.Clone(piece), nil))
	}
	for piece := range slices.Chunk(kids, size) {
		nodes = append(nodes, new(node).set(nil, slices.Clone(piece)))
	}
	return nodes
}

// evenly returns the size that cuts total into the fewest, most equal pieces of at most limit.
func evenly(total, limit int) int {
	pieces := max(1, (total+limit-1)/limit)
	return max(1, (total+pieces-1)/pieces)
}

// dropLast takes the last count levels from a node that is not shared yet, and returns how many more
// are still to drop.
func (n *node) dropLast(count int) int {
	leaves, kids := slices.Clone(n.leaves), slices.Clone(n.kids)
	for last := len(leaves) - 1; last >= 0 && count > 0; last-- {
		keep := max(0, len(leaves[last])-count)
		count -= len(leaves[last]) - keep
		if leaves[last] = leaves[last][:keep]; keep == 0 {
			leaves = slices.Delete(leaves, last, last+1)
		}
	}
	for last := len(kids) - 1; last >= 0 && count > 0; last-- {
		kids[last] = new(*kids[last])
		if count = kids[last].dropLast(count); kids[last].width() == 0 {
			kids = slices.Delete(kids, last, last+1)
		}
	}
	n.set(leaves, kids)
	return count
}

func (n *node) firstLeaf() []Level {
	for n.kids != nil {
		n = n.kids[0]
	}
	return n.leaves[0]
}

func (n *node) lastPrice() Number {
	for n.kids != nil {
		n = n.kids[len(n.kids)-1]
	}
	leaf := n.leaves[len(n.leaves)-1]
	return leaf[len(leaf)-1].Price
}

// leafAfter returns the leaf that follows the one holding price, or nil.
func (n *node) leafAfter(price Number) []Level {
	i := n.childFor(price)
	if n.kids != nil {
		if leaf := n.kids[i].leafAfter(price); leaf != nil {
			return leaf
		}
	}
	switch {
	case i+1 == n.width():
		return nil
	case n.kids != nil:
		return n.kids[i+1].firstLeaf()
	default:
		return n.leaves[i+1]
	}
}
